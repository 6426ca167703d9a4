package inbox

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"

	"cplt/classify"
	"cplt/classify/git/gitline"
	"cplt/classify/shell"
	"cplt/policy"
	"cplt/policy/display"
	"cplt/policy/snapshot/ipc"
	"cplt/report/event"
)

// handle acts on a message and returns its answer, if it has one.
func (in *Inbox) handle(m ipc.Message) string {
	switch {
	case m.Op == ipc.Snapshot:
		if err := in.snapshot(); err != nil {
			return err.Error()
		}
	case len(m.Words) == 0:
	case m.Op == ipc.Request && len(m.Words) == 3:
		return in.request(m.Words[0], m.Words[1], m.Words[2])
	case m.Op == ipc.Answer:
		return in.answer(m.Words[0])
	case m.Op == ipc.Browse && in.hooks.Browse != nil:
		if err := in.hooks.Browse(m.Words[0]); err != nil {
			return err.Error()
		}
	case m.Op == ipc.Track && in.hooks.SaveTracking != nil:
		for pairs := m.Words[1:]; len(pairs) >= 2; pairs = pairs[2:] {
			if err := in.hooks.SaveTracking(m.Dir, pairs[0], m.Words[0], pairs[1]); err != nil {
				return err.Error()
			}
		}
	case m.Op == ipc.Ran:
		in.ran(m.Dir, m.Words)
	case m.Op == ipc.Event:
		var sent event.Event
		if json.Unmarshal([]byte(m.Words[0]), &sent) != nil || !sent.Kind.FromShim() {
			return ""
		}
		return in.judged(m.Dir, sent)
	}
	return ""
}

// judged records a shim's verdict, and answers a refusal.
func (in *Inbox) judged(dir string, sent event.Event) string {
	verdict := vet(in.rules.Now(), sent.Verdict)
	if !verdict.Passes() && in.rules.LetsPast(verdict) {
		in.record(dir, sent.Kind, classify.Allow(verdict.Subject), sent.Detail)
		return ipc.LetPast
	}
	verdict = in.rules.Number(verdict)
	in.record(dir, sent.Kind, verdict, sent.Detail)
	if verdict.Passes() {
		return ""
	}
	if verdict.Fix == "" {
		verdict.Number = 0
	}
	return fmt.Sprint(in.refusals.Count(verdict), verdict.Number)
}

func (in *Inbox) ran(dir string, argv []string) {
	subject := argv[0]
	if subject == "git" {
		subject = gitline.Parse(argv[1:]).Subject()
	}
	in.record(dir, event.Command, classify.Allow(subject), display.Shell(argv...))
	if !ipc.IsShell(argv[0]) {
		return
	}
	// In audit mode the shell does not wait while its script is read. A fault in the parser must not end the session.
	defer func() {
		if recover() != nil {
			in.record(dir, event.Risk,
				shell.Risk(policy.Audit, shell.Command{Argv: argv, Unread: true}), display.Shell(argv...))
		}
	}()
	hasShim := func(name string) bool { return slices.Contains(in.linked, name) }
	if mode := in.rules.Now().Guards.Shell; mode == policy.Audit {
		for _, risk := range shell.Risks(mode, shell.Command{Argv: argv, Dir: dir}, hasShim) {
			if line := display.Shell(risk.Argv...); risk.CleansUp() {
				in.record(risk.Dir, event.Command, classify.Allow(line), line)
			} else {
				in.record(risk.Dir, event.Risk, risk.Verdict, line)
			}
		}
	}
}

func (in *Inbox) record(dir string, kind event.Kind, verdict classify.Verdict, detail string) {
	e := event.Event{Kind: kind, Verdict: verdict, Detail: detail}
	if repo := policy.RepoAt(in.rules.Now().Repos, filepath.Clean(dir)); repo != nil {
		e.Repo = repo.Root
	}
	if in.hooks.Record != nil {
		in.hooks.Record(e)
	}
}
