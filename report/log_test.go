package report

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"cplt/classify"
	"cplt/report/event"
	"cplt/sandbox/sandboxtest"
)

func refusal(kind event.Kind, subject, rule string) event.Event {
	return event.Event{
		Kind: kind, Verdict: classify.Verdict{Decision: classify.Refused, Subject: subject, Rule: rule, Reason: "No."},
	}
}

func TestManyEventsAreAllLogged(t *testing.T) {
	w := newWorld(t, "")
	s := w.begin(false)
	var senders sync.WaitGroup
	for sender := range 4 {
		senders.Go(func() {
			for i := range 25_000 {
				s.Record(event.Event{
					Kind: event.Command, Verdict: classify.Allow("git show"),
					Detail: fmt.Sprint("git show ", sender, i),
				})
			}
		})
	}
	senders.Wait()
	wantText(t, render(t, w.end(s).short80), "git show ×100000")
	log, err := os.ReadFile(w.archive.logPath(s.ID))
	check(t, err)
	if lines, groups := strings.Count(string(log), "\n"), len(s.log.tally.groups); lines != 100_002 || groups != 1 {
		t.Errorf("%d lines, and %d groups in memory", lines, groups)
	}
}

func TestFloodHidesNoRefusal(t *testing.T) {
	w := newWorld(t, "")
	s := w.begin(false)
	s.log.spent[[2]bool{true, true}] = logBudget + 1
	s.log.spent[[2]bool{false, true}] = logBudget + 1
	const flood = 4 * groupsPerKind
	for i := range flood {
		s.Record(refusal(event.Command, fmt.Sprint("noise", i), fmt.Sprint("forged", i%1000)))
		s.Record(refusal(event.Connection, fmt.Sprintf("n%d.test:443", i), "allowlist"))
	}
	s.Record(refusal(event.Connection, "paste.test:443", "blocklist"))
	s.Record(refusal(event.Push, "push main", "git_guard"))
	log, err := os.ReadFile(w.archive.logPath(s.ID))
	check(t, err)
	wantText(t, string(log), "paste.test", "push main")
	if lines := strings.Count(string(log), "\n"); lines > flood*3/4 {
		t.Errorf("%d lines past the budget", lines)
	}
	text := render(t, w.end(s).short80)
	wantText(t, text, "paste.test", "push main")
	if lines := strings.Count(text, "\n"); lines > 30 {
		t.Errorf("the report has %d lines", lines)
	}
	if got := w.archive.List()[0].Refusals; got != 2*flood+2 {
		t.Errorf("%d refusals are counted", got)
	}
}

func TestAgentTextStaysText(t *testing.T) {
	w := newWorld(t, "")
	s := w.begin(true)
	const hostile = "<script>`\x1b[2J\n# @team"
	e := refusal(event.Command, hostile, hostile)
	e.Reason = hostile
	e.Fix = "cplt version; forged"
	e.Detail = "curl https://me:hush@x.test"
	s.Record(e)
	s.Record(event.Event{Kind: event.Created, Verdict: classify.Allow("issue"), URL: "javascript:x"})
	check(t, os.WriteFile(filepath.Join(w.Dir, hostile), []byte(hostile), 0o644))
	r := w.end(s)
	wantNoText(t, everyLayout(t, r)+w.sh("cat ~/state/sessions/*.jsonl"), "\x1b", "\n# @", "forged", "hush")
	wantNoText(t, render(t, r.HTML), "<script", `href="javascript`)
	wantText(t, render(t, r.Markdown), "`` <script>`\\x1b[2J\\n# @team ``", "`@team`")
}

func TestFailingLogStillReports(t *testing.T) {
	w := newWorld(t, "")
	s := w.begin(false)
	s.log.file.Close()
	s.Record(refusal(event.Command, "gh pr merge", "gh_guard"))
	if s.End(0) == nil {
		t.Error("no error")
	}
	wantText(t, render(t, s.Report().short80), "gh pr merge", "could not be saved whole")
}

func TestKilledSession(t *testing.T) {
	w := newWorld(t, sample+settled+"echo mine > u")
	s := w.begin(true)
	s.Record(refusal(event.Command, "npm publish", "npm_guard"))
	w.sh("rm u; echo x >> g")
	close(s.done)
	s.background.Wait()
	_, _ = s.log.file.WriteString(`{"time":"20`)
	s.log.file.Close()
	time.Sleep(heartbeat + 50*time.Millisecond)
	w.sh("echo later >> src/f")
	r, err := w.archive.Open("")
	check(t, err)
	wantText(t, render(t, r.full80), "killed", "npm publish", "D u", "M src/f after the kill")
	_, err = w.undo()
	check(t, err)
	w.sh("grep -q mine u; git diff --quiet g; grep -q later src/f")
}

func TestPrune(t *testing.T) {
	w := newWorld(t, "")
	old := w.session("")
	large := w.session("")
	running := w.begin(false)
	last := w.session("")
	w.sh(fmt.Sprintf(`cd ~/state; mkdir -p quarantine/old quarantine/new; touch -t 202001010000 quarantine/old sessions/%s.jsonl sessions/%s.jsonl`,
		old.ID, running.ID))
	wantLeft := func(want ...string) {
		t.Helper()
		w.archive.prune()
		if ids, folders := w.archive.ids(); !slices.Equal(ids, want) || len(folders) != len(want)-1 {
			t.Fatalf("left are %q and %v, want %q", ids, folders, want)
		}
	}
	wantLeft(last.ID, running.ID, large.ID)
	sparse := filepath.Join(w.archive.dataDir(last.ID), "changes.json")
	check(t, os.Truncate(sparse, keepBytes))
	wantLeft(last.ID, running.ID)
	w.sh("cd ~/state/quarantine; test -e new; test ! -e old")
}

// The fixture was written by the first release, and must never be regenerated.
func TestVersion1Opens(t *testing.T) {
	w := newWorld(t, "cp -R "+sandboxtest.Testdata("report", "v1")+` ~/state
		for f in $(find ~/state -name '*.json*'); do sed "s|/project|$PWD|g" $f > ~/t; mv ~/t $f; done
		umask 022; printf 'new\n' > f`)
	r, err := w.archive.Open("")
	check(t, err)
	wantText(t, everyLayout(t, r), "shell exited with 3", "M f +1 -1", "gh pr merge", "-old")
	_, err = w.undo()
	check(t, err)
	w.sh("grep -q old f")
}
