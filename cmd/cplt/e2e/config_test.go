package e2e

import (
	"io"
	"strings"
	"testing"

	"github.com/creack/pty"

	"cplt/sandbox/sandboxtest"
)

func TestParallelConfigSetLosesNothing(t *testing.T) {
	w := sandboxtest.New(t)
	out := w.Sh(t, `
		for layer in global local repo; do
			for i in $(seq 20); do cplt config set --$layer deny.env ${layer}_$i & done
		done
		wait
		cplt config get deny.env
		git status --short --ignored
		stat -c %a ~/.config/cplt/config.toml ~/.config/cplt/local/*`)
	if strings.Count(out, "_") != 60 || !strings.HasSuffix(out, "]\n?? .cplt.toml\n600\n600\n") {
		t.Error(out)
	}
}

func TestConfigSetOnAFullDiskLosesNothing(t *testing.T) {
	w := sandboxtest.New(t)
	out := w.Sh(t, `
		cplt config set allow.ports 1
		(ulimit -f 0; trap '' XFSZ; cplt config set allow.ports 2 2>&1) || true
		cplt config get allow.ports
		ls -A ~/.config/cplt`)
	if !strings.Contains(out, "is unchanged") || !strings.HasSuffix(out, "[1]\nconfig.toml\n") {
		t.Error(out)
	}
}

func TestLaunchRewritesNoRecord(t *testing.T) {
	w := sandboxtest.New(t)
	w.Sh(t, `
		cplt config set --repo deny.env X
		records() { find ~/.config/cplt ~/.local/state/cplt/{rules,trees,heads} -type f -printf '%i %T@ %p\n' 2>/dev/null || true; }
		S true; before=$(records); S true
		test -n "$before"; test "$before" = "$(records)"`)
}

func TestTrustAcceptAsksOnTheTerminal(t *testing.T) {
	w := sandboxtest.New(t)
	w.Sh(t, `cplt config set --repo allow.ports 5432; cplt config set --repo allow.read ~/notes; git add .; git commit -qm c`)
	result := w.Try(t, "setsid -w cplt trust accept")
	if result.Code != 1 || !strings.Contains(result.Stderr, "--all") {
		t.Errorf("without a terminal: %+v", result)
	}
	for _, c := range []struct{ typed, want string }{
		{"\nn\n", "[]\n[]\n"},
		{"YES\nn\n", "[5432]\n[]\n"},
		{"y\n", "[5432]\n[~/notes]\n"},
	} {
		cmd := w.Command("cplt", "trust", "accept")
		terminal, err := pty.Start(cmd)
		if err != nil {
			t.Fatal(err)
		}
		_, _ = io.WriteString(terminal, c.typed)
		screen, _ := io.ReadAll(terminal)
		_ = cmd.Wait()
		terminal.Close()
		if got := w.Sh(t, "cplt config get allow.ports; cplt config get allow.read"); got != c.want {
			t.Errorf("after %q: %q\n%s", c.typed, got, screen)
		}
	}
}
