package inbox

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"cplt/classify"
	"cplt/classify/git"
	"cplt/classify/git/gitline"
	"cplt/classify/npm"
	"cplt/classify/shell"
	"cplt/policy"
	"cplt/policy/plain"
	"cplt/policy/snapshot"
	"cplt/policy/snapshot/channel"
	"cplt/report/event"
)

// handle acts on a message and returns its answer, if it has one.
func (in *Inbox) handle(m channel.Message) string {
	switch {
	case slices.Contains([]channel.Op{channel.BeforeGit, channel.BeforeMerge, channel.BeforeUnstage, channel.AfterGit}, m.Op):
		if in.hooks.AroundGit != nil && in.hooks.AroundGit(m.Op, m.Dir) {
			return "follow up"
		}
	case m.Op == channel.Snapshot:
		if err := snapshot.Write(in.hostDir, in.policy); err != nil {
			return err.Error()
		}
	case len(m.Words) == 0:
	case m.Op == channel.Track && in.hooks.SaveTracking != nil:
		for pairs := m.Words[1:]; len(pairs) >= 2; pairs = pairs[2:] {
			if err := in.hooks.SaveTracking(m.Dir, pairs[0], m.Words[0], pairs[1]); err != nil {
				return err.Error()
			}
		}
	case m.Op == channel.Ran:
		in.ran(m.Dir, m.Words)
	case m.Op == channel.Event:
		var sent event.Event
		if json.Unmarshal([]byte(m.Words[0]), &sent) != nil || !sent.Kind.FromShim() {
			return ""
		}
		if !isGuardFix(sent.Fix) {
			sent.Fix = ""
		}
		in.record(m.Dir, sent.Kind, sent.Verdict, sent.Detail)
		if !sent.Passes() {
			return strconv.Itoa(in.refusals.Count(sent.Verdict))
		}
	}
	return ""
}

// isGuardFix reports whether a fix is one command that changes only a guard. The report offers it in cplt's own voice.
func isGuardFix(fix string) bool {
	words, err := git.SplitWords(fix)
	if err != nil || plain.Shell(words...) != fix {
		return false
	}
	setting, isSet := strings.CutPrefix(fix, "cplt config set --local ")
	section, _, _ := strings.Cut(setting, ".")
	setsGuard := isSet && slices.Contains([]string{"gh_guard", "git_guard", "shell_guard"}, section)
	links := len(words) == 3 && strings.HasPrefix(fix, "cplt link ")
	return setsGuard || links || fix == npm.ScriptsFix
}

func (in *Inbox) ran(dir string, argv []string) {
	subject := argv[0]
	if subject == "git" {
		subject = gitline.Parse(argv[1:]).Subject()
	}
	in.record(dir, event.Command, classify.Allow(subject), plain.Shell(argv...))
	if !channel.IsShell(argv[0]) {
		return
	}
	// In audit mode the shell does not wait while its script is read. A fault in the parser must not end the session.
	defer func() {
		if recover() != nil {
			in.record(dir, event.Risk, shell.Risk(policy.Audit, shell.Command{Argv: argv, Unread: true}), plain.Shell(argv...))
		}
	}()
	hasShim := func(name string) bool { return slices.Contains(in.linked, name) }
	if mode := in.policy.Guards.Shell; mode == policy.Audit {
		for _, risk := range shell.Risks(mode, shell.Command{Argv: argv, Dir: dir}, hasShim) {
			in.record(risk.Dir, event.Risk, risk.Verdict, plain.Shell(risk.Argv...))
		}
	}
}

func (in *Inbox) record(dir string, kind event.Kind, verdict classify.Verdict, detail string) {
	e := event.Event{Kind: kind, Verdict: verdict, Detail: detail}
	if repo := policy.RepoAt(in.policy.Repos, filepath.Clean(dir)); repo != nil {
		e.Repo = repo.Root
	}
	if in.hooks.Record != nil {
		in.hooks.Record(e)
	}
}
