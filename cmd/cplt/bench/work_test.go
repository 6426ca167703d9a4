//go:build bench && linux

package bench

import (
	"testing"

	"cplt/sandbox/sandboxtest"
)

// work times a command within a running session, as an agent meets it.
func work(b *testing.B, w *sandboxtest.World, title string, rounds int, prepare string, args ...string) {
	probe := installProbe(b, w)
	compare(title, "ms", rounds, []contender{outside, cplt}, func(c contender) float64 {
		return numbers(b, c.command(w, append([]string{probe, probeArg, "time", prepare}, args...)...))[0]
	})
}

func BenchmarkGitStatus(b *testing.B) {
	w := sandboxtest.New(b)
	fill(b, w)
	work(b, w, "git status, 50,000 files, each below a folder that holds a secret file",
		21, "sleep 0.7; git status", "git", "status")
	w.Sh(b, "rm pkg*/dir7/.env")
	work(b, w, "git status, 50,000 files, one secret file", 21, "sleep 0.7; git status", "git", "status")
}

func BenchmarkGoBuild(b *testing.B) {
	sandboxtest.Need(b, "go")
	w := sandboxtest.New(b)
	w.Sh(b, webServer)
	work(b, w, "go build of a web server, empty cache", 5, "go clean -cache", "go", "build", "-o", "server")
}

func BenchmarkNpmCI(b *testing.B) {
	sandboxtest.Need(b, "npm")
	w := sandboxtest.New(b)
	w.Sh(b, packages+"; npm install --offline --no-audit ./packs/*.tgz")
	work(b, w, "npm ci, 200 packages and 10,000 files", 9,
		"rm -rf node_modules; sleep 0.3", "npm", "ci", "--offline", "--no-audit")
}
