//go:build bench && linux

// Package bench measures cplt beside bare bubblewrap and other sandboxes.
// Contenders take turns, so that a busy machine slows them alike.
package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"cplt/sandbox/sandboxtest"
)

// probeArg makes the test binary play a client, inside a sandbox or out.
const probeArg = "probe"

func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == probeArg {
		if err := probe(os.Args[2], os.Args[3:]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	sandboxtest.PlainEtc = true
	sandboxtest.Main(m)
}

// contender wraps a command. The first of a comparison is the yardstick.
type contender struct {
	name   string
	prefix []string
}

var outside = contender{name: "outside"}

func (c contender) command(w *sandboxtest.World, args ...string) *exec.Cmd {
	words := append(slices.Clone(c.prefix), args...)
	return w.Command(words[0], words[1:]...)
}

func bubblewrap(b *testing.B, w *sandboxtest.World) contender {
	return contender{"bubblewrap", []string{
		sandboxtest.Need(b, "bwrap"), "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp",
		"--bind", w.Dir, w.Dir, "--unshare-all", "--die-with-parent", "--",
	}}
}

// serverPort is the one port on the host that each sandbox is let through to.
const serverPort = "18080"

var cplt = contender{"cplt", []string{"cplt", "--allow-localhost", serverPort, "exec", "--"}}

// sandboxes returns cplt, and the peers that npm has installed under $CPLT_BENCH_PEERS.
func sandboxes(b *testing.B, w *sandboxtest.World) []contender {
	all := []contender{cplt}
	modules := filepath.Join(os.Getenv("CPLT_BENCH_PEERS"), "node_modules")
	if codex, _ := filepath.Glob(modules + "/@openai/codex-linux-*/vendor/*/*/codex"); len(codex) > 0 {
		w.Sh(b, "mkdir -p ~/.codex; cat > ~/.codex/config.toml <<'EOF'"+codexConfig+"EOF")
		all = append(all, contender{"codex", []string{codex[0], "sandbox", "-P", "bench", "--"}})
	}
	if srt, err := exec.LookPath(modules + "/.bin/srt"); err == nil {
		w.Sh(b, "echo '"+srtConfig+"' > ~/srt.json")
		all = append(all, contender{"srt", []string{srt, "-s", w.Home + "/srt.json", "--"}})
	}
	return all
}

const codexConfig = `
check_for_update_on_startup = false
default_permissions = "bench"
analytics.enabled = false
features.network_proxy = true
[permissions.bench]
extends = ":workspace"
filesystem = { "~/.ssh" = "deny", ":workspace_roots" = { ".env" = "deny" } }
network = { enabled = true, domains = { "127.0.0.1" = "allow" } }
`

const srtConfig = `{"network":{"allowedDomains":["127.0.0.1:` + serverPort + `"],"deniedDomains":[]},` +
	`"filesystem":{"denyRead":["~/.ssh",".env"],"allowWrite":[".","/tmp"],"denyWrite":[".env"]}}`

// compare prints each contender's median, and its ratio to the first's.
func compare(title, unit string, rounds int, contenders []contender, measure func(contender) float64) {
	samples := make([][]float64, len(contenders))
	for round := -1; round < rounds; round++ { // The first round warms up.
		for i, c := range contenders {
			if value := measure(c); round >= 0 {
				samples[i] = append(samples[i], value)
			}
		}
	}
	fmt.Printf("%s (median of %d)\n", title, rounds)
	for i, c := range contenders {
		fmt.Printf("  %-11s %10.2f %-6s %6.2fx\n", c.name,
			median(samples[i]), unit, median(samples[i])/median(samples[0]))
	}
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// milliseconds times a command from its start to its exit.
func milliseconds(cmd *exec.Cmd) (float64, error) {
	cmd.Stderr = os.Stderr
	start := time.Now()
	err := cmd.Run()
	return float64(time.Since(start)) / float64(time.Millisecond), err
}

// installProbe puts this binary where every sandbox may run it.
func installProbe(b *testing.B, w *sandboxtest.World) string {
	self, _ := os.Executable()
	w.Sh(b, "cp "+self+" probe; echo /probe >> .git/info/exclude")
	return w.Dir + "/probe"
}

// numbers runs a probe and returns what it measured.
func numbers(b *testing.B, cmd *exec.Cmd) []float64 {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		b.Fatalf("%s: %v\n%s", cmd, err, stderr.String())
	}
	var values []float64
	for field := range strings.FieldsSeq(string(out)) {
		var value float64
		_, _ = fmt.Sscan(field, &value)
		values = append(values, value)
	}
	return values
}
