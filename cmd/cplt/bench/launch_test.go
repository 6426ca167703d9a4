//go:build bench && linux

package bench

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"cplt/sandbox/sandboxtest"
	"cplt/sandbox/warden"
)

func timeLaunch(b *testing.B, w *sandboxtest.World, c contender) float64 {
	cmd := c.command(w, "/bin/true")
	elapsed, err := milliseconds(cmd)
	if err != nil {
		b.Fatalf("%s: %v", cmd, err)
	}
	// The kernel tears namespaces down after the exit, which must not be charged to the next contender.
	time.Sleep(30 * time.Millisecond)
	return elapsed
}

func launch(b *testing.B, w *sandboxtest.World, title string) {
	compare(title, "ms", 61, append([]contender{bubblewrap(b, w)}, sandboxes(b, w)...),
		func(c contender) float64 { return timeLaunch(b, w, c) })
}

func BenchmarkLaunch(b *testing.B) {
	w := sandboxtest.New(b)
	w.Sh(b, "echo K=made-up > .env")
	launch(b, w, "Launch to exit of /bin/true, small repository")
}

const toolCaches = `cd; echo registry=https://npm.test/ > .npmrc
mkdir -p .cache/go-build .cache/pip .cache/uv .cache/pre-commit go/pkg/mod go/bin .npm/_cacache .cargo/registry \
	.cargo/bin .rustup .m2/repository .gradle/caches/modules-2 .local/bin .local/share/pnpm/store .ssh .aws .config/gh`

func BenchmarkLaunchAgainstFirstRelease(b *testing.B) {
	compareReleases(b, "bare home", "")
	compareReleases(b, "home full of caches", toolCaches)
	if err := syscall.Mount("/etc/hosts", "/etc/hosts", "", syscall.MS_BIND, ""); err != nil {
		b.Skip("only root may make /etc look like a container's: ", err)
	}
	defer func() { _ = syscall.Unmount("/etc/hosts", 0) }()
	compareReleases(b, "bare home, with a mount in /etc", "")
}

// Where a home and a binary happen to lie moves a launch by some percent, so each release takes turns in several.
func compareReleases(b *testing.B, title, furnish string) {
	const copies, rounds = 8, 401
	releases := []contender{{name: "cplt-v1"}, {name: "cplt"}}
	worlds, turn := map[string][]*sandboxtest.World{}, 0
	for i := range copies * len(releases) {
		w, name := sandboxtest.New(b), releases[i%len(releases)].name
		w.Sh(b, `echo K=made-up > .env; cp "$(command -v `+name+`)" ~/../release; sync; `+furnish)
		w.Sh(b, "sleep 0.1; ~/../release exec -- /bin/true")
		worlds[name] = append(worlds[name], w)
	}
	compare("Launch to exit of /bin/true, "+title, "ms", rounds, releases, func(c contender) float64 {
		w := worlds[c.name][turn/len(releases)%copies]
		turn++
		return timeLaunch(b, w, contender{prefix: []string{filepath.Dir(w.Home) + "/release", "exec", "--"}})
	})
}

// fill commits 50,000 files in 2,550 folders, and leaves a secret file in 50 of them.
func fill(b *testing.B, w *sandboxtest.World) {
	for i := range 50_000 {
		path := filepath.Join(w.Dir, fmt.Sprintf("pkg%d/dir%d/file%d.txt", i/1000, i/20%50, i%20))
		if i%20 == 0 {
			_ = os.MkdirAll(filepath.Dir(path), 0o755)
		}
		if err := os.WriteFile(path, fmt.Appendln(nil, i%500), 0o644); err != nil {
			b.Fatal(err)
		}
	}
	w.Sh(b, `git add -A; git commit -qm files; echo K=made-up > .env; for d in pkg*/dir7; do echo K=made-up > $d/.env; done; sleep 1; git status >/dev/null`)
}

func BenchmarkLaunchLarge(b *testing.B) {
	w := sandboxtest.New(b)
	fill(b, w)
	launch(b, w, "Launch to exit of /bin/true, 50,000 files with nested secret files")
}

func BenchmarkShims(b *testing.B) {
	w := sandboxtest.New(b)
	probe := installProbe(b, w)
	for _, args := range [][]string{{"git", "--version"}, {"sh", "-c", "true"}} {
		medians := numbers(b, cplt.command(w,
			append([]string{probe, probeArg, "shim", sandboxtest.Need(b, args[0])}, args...)...))
		fmt.Printf("%s (median of %d)\n  %-11s %10.2f ms       1.00x\n  %-11s %10.2f ms     %6.2fx\n",
			strings.Join(args, " "), shimRounds, "real", medians[0], "shim", medians[1], medians[1]/medians[0])
	}
}

func BenchmarkIdleMemory(b *testing.B) {
	w := sandboxtest.New(b)
	idleMemory(b, w, "Idle memory, all processes (PSS)", "Pss")
	idleMemory(b, w, "Idle memory, all processes (private: written pages, which no file backs)", "Anonymous")
}

// idleMemory sums a field of smaps_rollup, a second into a session.
func idleMemory(b *testing.B, w *sandboxtest.World, title, field string) {
	compare(title, "MiB", 3, sandboxes(b, w), func(c contender) float64 {
		cmd := c.command(w, "/bin/sh", "-c", "echo up; exec cat")
		input, _ := cmd.StdinPipe()
		output, _ := cmd.StdoutPipe()
		if err := cmd.Start(); err != nil {
			b.Fatal(err)
		}
		_, _ = bufio.NewReader(output).ReadString('\n')
		time.Sleep(time.Second)
		total := 0.0
		for _, pid := range append(warden.Family{Root: cmd.Process.Pid}.Members(), cmd.Process.Pid) {
			rollup, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
			if err != nil {
				b.Skip("only root may read the memory of a sandbox's first process: ", err)
			}
			_, rest, _ := strings.Cut(string(rollup), "\n"+field+":")
			var kib float64
			_, _ = fmt.Sscan(rest, &kib)
			total += kib / 1024
		}
		input.Close()
		_ = cmd.Wait()
		return total
	})
}
