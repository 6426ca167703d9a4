package report

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"
)

// largeFiles come to more than a launch copies before the agent starts.
const largeFiles = `for n in 1 2 3 4 5 6; do echo $n > data$n; truncate -s $((17000000 + n)) data$n; done
	ln data6 twin; sleep 0.05`

func TestUndoBringsBackWhatIsCopiedWhileTheAgentRuns(t *testing.T) {
	w := newWorld(t, largeFiles)
	before := w.snapshot()
	// The last in the queue are changed first.
	r := w.session(`printf x 1<> data6; touch data5; echo more >> data5; : > data4; rm data3; mv data2 moved; echo new > data2`)
	wantChanges(t, r, before, w.snapshot())
	w.undoTo(before)
}

func TestALaunchDoesNotWaitForLargeCopies(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has leases")
	}
	w := newWorld(t, "truncate -s 1G data; sleep 0.05")
	s := w.begin(true)
	copies, _ := filepath.Glob(filepath.Join(s.store.Cache, "*-*"))
	if r := w.end(s); len(copies) > 0 || len(statuses(r)) > 0 {
		t.Errorf("copies at launch: %v; changes: %v", copies, statuses(r))
	}
}

func TestAFolderIsReadAgainThoughItsTimesAreSetBack(t *testing.T) {
	w := newWorld(t, "for n in $(seq 40); do mkdir d$n; echo $n > d$n/f; done; touch -d 2020-01-01 d*")
	time.Sleep(50 * time.Millisecond)
	w.session("true")
	if kept, _ := filepath.Glob(filepath.Join(w.policy.Dirs.State, "copies/*.listings")); len(kept) != 1 {
		t.Fatalf("listings kept: %v", kept)
	}
	check(t, os.WriteFile(filepath.Join(w.policy.Dirs.Project, "d1/mine"), nil, 0o644))
	before := w.snapshot()
	r := w.session("echo new > d2/new; rm d3/f; touch -d 2020-01-01 d*")
	wantChanges(t, r, before, w.snapshot())
	w.undoTo(before)
}
