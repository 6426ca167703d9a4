package e2e

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	"cplt/sandbox/sandboxtest"
)

var goldenDir = flag.String("write-profiles", "", "write the golden macOS profiles to this folder")

// The golden profiles are made on Linux, less the lines that depend on the machine.
func TestGoldenMacProfiles(t *testing.T) {
	if runtime.GOOS != "linux" {
		return
	}
	t.Parallel()
	// Among them are the rules on the folders that the world's home lies in.
	ofThisMachine := regexp.MustCompile(`"/run/|"/etc/|"\^/var|"\^/tmp`)
	w := sandboxtest.New(t)
	w.Sh(t, `mkdir conf; echo K=1 > .env; printf '[deny]\npaths = ["conf/*.yaml"]\n' > .cplt.toml; S true`)
	w.Sh(t,
		`mkdir keys; echo '-----BEGIN PRIVATE KEY-----' > keys/a.key; git config --global include.path .gitconfig-work
		git config --file ~/.gitconfig-work github.token ghp_MadeUpSecret000000000000000000000001`)
	w.Sh(t, `mkdir -p ~/.cache/opencode ~/Library; cd ~/Library
		mkdir -p Caches/{copilot/pkg,go-build,Homebrew,ms-playwright/chromium-1200} Keychains "Application Support/fnm" Java/JavaVirtualMachines pnpm`)
	for _, preset := range []string{"strict", "standard", "permissive", "full-trust"} {
		got := w.Sh(t, "PATH=/usr/bin:/bin "+sandboxtest.Binary()+
			" --agent opencode --proxy-port 4000 --preset "+preset+" --print-profile=macos")
		got = strings.NewReplacer(w.Home, "/Users/me", regexp.QuoteMeta(w.Home), "/Users/me").Replace(got)
		got = regexp.MustCompile(`(homes|conversations)/\w+`).ReplaceAllString(got, "$1/KEY")
		got = strings.Join(slices.DeleteFunc(strings.SplitAfter(got, "\n"), ofThisMachine.MatchString), "")
		if *goldenDir != "" {
			_ = os.WriteFile(filepath.Join(*goldenDir, preset+".sb"), []byte(got), 0o644)
		} else if want, _ := os.ReadFile(sandboxtest.Testdata("profiles", preset+".sb")); got != string(want) {
			t.Errorf("if this is intended, run the test with -write-profiles $PWD/testdata/profiles:\n%s",
				udiff.Unified(preset, "now", string(want), got))
		}
	}
}
