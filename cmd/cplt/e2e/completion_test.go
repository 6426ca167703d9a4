package e2e

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"cplt/sandbox/sandboxtest"
)

// TestCompletion presses Tab in each real shell, and reads the line that results.
func TestCompletion(t *testing.T) {
	lines := [][2]string{
		{"ini", "init"},
		{"init --me", "init --merge"},
		{"--agent ope", "--agent opencode"},
		{"--preset=str", "--preset=strict"},
		{"--agent copilot conf", "--agent copilot config"},
		{"config set --local sandbox.allow_doc", "config set --local sandbox.allow_docker"},
		{"config set git_guard.mode wa", "config set git_guard.mode warn"},
		{"trust accept allow_jv", "trust accept allow_jvm_attach"},
		{"completion z", "completion zsh"},
		{"--allow-read READ", "--allow-read README.md"},
		{"--allow-read ~/src/B/READ", "--allow-read HOME/src/B/README.md"},
		{"exec -- cat READ", "exec -- cat README.md"},
	}
	// The function takes the place of cplt on the prompt, while completion runs the program.
	const record = `cplt() { echo "$*" >> ~/lines; }`
	for shell, start := range map[string][]string{
		"bash": {"--norc", `eval "$(cplt completion bash)"; ` + record},
		"zsh":  {"-f", "mkdir ~/f; cplt completion zsh > ~/f/_cplt; fpath+=(~/f); autoload compinit; compinit -u; " + record},
		"fish": {"--no-config", `cplt completion fish | source; function cplt; echo "$argv" >> ~/lines; end`},
	} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			world := sandboxtest.New(t)
			cmd := world.Command(sandboxtest.Need(t, shell), start[0], "-i")
			terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 200})
			if err != nil {
				t.Fatal(err)
			}
			defer terminal.Close()
			defer time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() }).Stop()
			input, want := start[1]+"\n", ""
			for _, line := range lines {
				input = input + "cplt " + line[0] + "\t\n"
				want = want + strings.Replace(line[1], "HOME", world.Home, 1) + "\n"
			}
			if _, err := io.Copy(terminal, strings.NewReader(input+"exit\n")); err != nil {
				t.Fatal(err)
			}
			var screen bytes.Buffer
			_, _ = io.Copy(&screen, terminal) // The end of a terminal is an error on Linux.
			_ = cmd.Wait()
			if got, _ := os.ReadFile(filepath.Join(world.Home, "lines")); string(got) != want {
				t.Errorf("got:\n%s\nwant:\n%s\nscreen: %q", got, want, screen.String())
			}
		})
	}
}
