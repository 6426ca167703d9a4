package report

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"cplt/classify"
	"cplt/report/event"
)

// BenchmarkBaselineAndReport gives the cost of a session with ten changed files in units of one git status.
func BenchmarkBaselineAndReport(b *testing.B) {
	for _, c := range []struct {
		name  string
		files int
		setup string
	}{
		{"50000 files", 50_000, "git repack -adq"},
		{"50000 files, loose objects", 50_000, ""},
		{"50000 files, text=auto", 50_000, "git repack -adq; echo '* text=auto' > .gitattributes"},
	} {
		b.Run(c.name, func(b *testing.B) {
			w := newWorld(b, "git config gc.auto 0")
			for i := range c.files {
				dir := filepath.Join(w.Dir, fmt.Sprintf("module%d/package%d", i/1000, i/20))
				check(b, os.MkdirAll(dir, 0o755))
				check(b, os.WriteFile(fmt.Sprintf("%s/file%d.go", dir, i), fmt.Appendln(nil, "package", i), 0o644))
			}
			w.sh(settled + c.setup)
			var ours, git time.Duration
			timed := func(total *time.Duration, do func()) {
				start := time.Now()
				do()
				*total += time.Since(start)
			}
			for b.Loop() {
				var s *Session
				timed(&git, func() { check(b, w.Command("git", "status").Run()) })
				timed(&ours, func() { s = w.begin(true) })
				w.sh("echo x | tee -a module1/package50/file100?.go")
				timed(&ours, func() {
					check(b, s.End(0))
					render(b, s.Report().short80)
				})
				w.sh("git checkout -q .")
			}
			b.ReportMetric(float64(ours)/float64(git), "x-git-status")
			b.ReportMetric(float64(ours.Milliseconds())/float64(b.N), "ms/session")
		})
	}
}

func BenchmarkPlainSession(b *testing.B) {
	w := newWorld(b, "")
	for b.Loop() {
		check(b, w.begin(false).End(0))
	}
}

func BenchmarkRecord(b *testing.B) {
	s := newWorld(b, "").begin(false)
	for b.Loop() {
		s.Record(event.Event{
			Kind: event.Command, Verdict: classify.Allow("git status"),
			Detail: "git -c core.quotepath=false status --porcelain",
		})
	}
}
