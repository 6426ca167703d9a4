//go:build bench && linux

package bench

import (
	"fmt"
	"testing"
	"time"

	"cplt/sandbox/sandboxtest"
)

// reporting is a whole session: baseline, launch and report.
var reporting = contender{"cplt", []string{"cplt", "exec", "--report", "--"}}

func silently(b *testing.B, w *sandboxtest.World, c contender, args ...string) float64 {
	cmd, start := c.command(w, args...), time.Now()
	if out, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return float64(time.Since(start)) / float64(time.Millisecond)
}

func BenchmarkSession(b *testing.B) {
	w := sandboxtest.New(b)
	fill(b, w)
	contenders := []contender{{name: "git status"}, reporting}
	compare("A whole session with its report, 50,000 files", "ms", 21, contenders, func(c contender) float64 {
		if c.prefix == nil {
			return silently(b, w, c, "git", "status")
		}
		return silently(b, w, c, "/bin/true")
	})
}

func BenchmarkSessionWorktrees(b *testing.B) {
	for _, count := range []int{3, 30} {
		w := sandboxtest.New(b)
		w.Sh(b, fmt.Sprintf(`echo .worktrees > .gitignore
			for d in $(seq 50); do mkdir $d; for f in $(seq 20); do echo $d $f > $d/$f; done; done
			git add -A; git commit -qm files
			for n in $(seq %d); do git worktree add -q .worktrees/$n; done; sleep 1`, count))
		title := fmt.Sprintf("A session that commits, with %d nested worktrees of 1,000 files", count)
		compare(title, "ms", 7, []contender{reporting}, func(c contender) float64 {
			return silently(b, w, c, "git", "commit", "--allow-empty", "-m", "more")
		})
	}
}

func BenchmarkSessionUntracked(b *testing.B) {
	w := sandboxtest.New(b)
	silently(b, w, reporting, "/bin/true")
	w.Sh(b, "for n in $(seq 16); do head -c 64M /dev/urandom > data$n; done; sync; sleep 1")
	first := silently(b, w, reporting, "/bin/true")
	second := silently(b, w, reporting, "/bin/true")
	fmt.Printf("A session with 1 GiB untracked (one run each)\n  first %10.2f ms\n  next  %10.2f ms\n", first, second)
}
