//go:build stress && linux

package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"cplt/sandbox/sandboxtest"
)

// busyAgent gives the supervisor something to carry back, disarm and end. It takes no lock of the host's itself.
const busyAgent = `
setsid sleep 1000 &
git config branch.$0.remote origin; git config branch.$0.merge refs/heads/main
echo $0 >> README.md
git status --porcelain >/dev/null
echo "#!/bin/sh" > nested/$0; mkdir -p nested/$0.d/.git/objects; printf '[core]\nfsmonitor = planted\n' > nested/$0.d/.git/config
sleep 0.03`

var victims = []string{"supervisor", "warden", "agent"}

func TestStressKills(t *testing.T) {
	for isolation, kills := range map[string]int{"namespaces": scaled(200), "landlock": scaled(60)} {
		t.Run(isolation, func(t *testing.T) {
			w := stressWorld(t)
			w.Sh(t, "mkdir nested; cplt config set sandbox.isolation "+isolation+" --force; S true")
			script := "export GIT_OPTIONAL_LOCKS=0" + busyAgent
			if isolation == "landlock" { // There git config locks the host's own file.
				script = strings.ReplaceAll(script, "git config", ":")
			}
			// A span is about as long as its victim lives: it shrinks at a miss, and creeps up at a hit.
			spans := []time.Duration{time.Second, time.Second, time.Second}
			random := rand.New(rand.NewPCG(1, 2))
			for n, runs := 0, 0; n < kills; runs++ {
				depth := n % len(victims)
				moment := time.Duration(random.Float64() * float64(spans[depth]))
				if !killDuring(t, w, script, fmt.Sprint("b", runs), depth, moment) {
					spans[depth] = max(moment, spans[depth]/2)
					continue
				}
				spans[depth] += spans[depth] / 20
				// Now and then the next victim is the launch that is clearing up.
				if n++; random.IntN(4) == 0 && n < kills {
					continue
				}
				noRace(t, w.Try(t, "cplt report >/dev/null").Stderr)
				w.Sh(t, "S true")
				when := fmt.Sprintf("after kill %d, of the %s at %v of %v", n, victims[depth], moment, spans[depth])
				expectTidy(t, w, when)
				armed := w.Sh(t, `find nested -name config -exec grep -l planted {} + || true; cplt report --list >/dev/null; rm -rf nested/*`)
				if armed != "" {
					t.Fatalf("%s, still armed:\n%s", when, armed)
				}
			}
		})
	}
}

// killDuring runs a session, and reports whether the victim lived long enough to be killed.
// It returns once no process of the session is left.
func killDuring(
	t *testing.T, w *sandboxtest.World, script, name string, depth int, moment time.Duration,
) (killed bool) {
	t.Helper()
	var stderr strings.Builder
	cmd := w.Command("cplt", "exec", "--report", "--", "bash", "-c", script, name)
	cmd.Stderr = &stderr // Every process of the session holds it, and Wait waits for them all.
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	victim := descendant(cmd.Process, depth)
	for ; victim == nil && len(ended) == 0; victim = descendant(cmd.Process, depth) {
		time.Sleep(time.Millisecond)
	}
	time.Sleep(moment)
	killed = victim != nil && victim.Kill() == nil
	select {
	case err := <-ended:
		if err != nil && !killed {
			t.Fatalf("a session that was left alone failed: %v\n%s", err, &stderr)
		}
	case <-time.After(time.Minute):
		t.Fatalf("a process is left after the %s was killed at %v", victims[depth], moment)
	}
	noRace(t, stderr.String())
	return killed
}

// descendant returns the supervisor, its warden or the warden's agent.
func descendant(process *os.Process, depth int) *os.Process {
	for _, prefix := range []string{"cplt-warden", "bash"}[:depth] {
		if process = childNamed(process.Pid, prefix); process == nil {
			break
		}
	}
	return process
}

func childNamed(parent int, prefix string) *os.Process {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", parent))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			pid, _ := strconv.Atoi(child)
			process, _ := os.FindProcess(pid) // A handle, so that a reused number is not hit.
			if line, _ := os.ReadFile("/proc/" + child + "/cmdline"); strings.HasPrefix(string(line), prefix) {
				return process
			}
		}
	}
	return nil
}

func TestStressKilledCommands(t *testing.T) {
	w := stressWorld(t)
	w.Sh(t, `printf '[propose.allow]\nports = [8443]\n' > .cplt.toml; git add .cplt.toml; git commit -qm c; cplt config set allow.ports 1`)
	random := rand.New(rand.NewPCG(3, 4))
	for _, line := range []string{
		"config set allow.ports %d", "config set --local allow.ports %d", "trust accept --all", "check",
	} {
		span := time.Hour
		for n := range scaled(50) {
			w.Try(t, "cplt trust revoke --all")
			cmd := w.Command("cplt", strings.Fields(strings.ReplaceAll(line, "%d", fmt.Sprint(2000+n)))...)
			began := time.Now()
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			timer := time.AfterFunc(time.Duration(random.Float64()*float64(span)), func() { _ = cmd.Process.Kill() })
			if err := cmd.Wait(); timer.Stop() {
				if span = time.Since(began); err != nil {
					t.Fatalf("cplt %s: %v", line, err)
				}
			}
			w.Sh(t, "cplt config validate; cplt trust show; cplt config get allow.ports | grep -w 1")
		}
		w.Sh(t, "cplt "+strings.ReplaceAll(line, "%d", "2")+"; S true")
		expectTidy(t, w, "after kills of cplt "+line)
	}
}
