package sandboxtest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// World is a throwaway home with sibling clones ~/src/A and ~/src/B of
// github.com/o/a and o/b. Each has main, a branch feat, and a README.md.
// Their origins are the bare repositories o/a.git and o/b.git under Hub.
type World struct {
	Home string
	Hub  string
	Dir  string // Where commands start: A.
	Env  []string
}

//nolint:lll // A script.
const fixture = `
mkdir -p "$HOME/src" "$HUB/o"
printf '[user]\n\tname = Test User\n\temail = test@example.com\n[init]\n\tdefaultBranch = main\n' > "$HOME/.gitconfig"
for pair in A:a B:b; do
	name=${pair#*:} dir=$HOME/src/${pair%:*}
	git init -q "$dir" && cd "$dir" && rm .git/hooks/*
	echo "# $name" > README.md
	git add README.md && git commit -qm init && git branch feat
	git clone -q --bare --no-hardlinks --template= . "$HUB/o/$name.git"
	mkdir -p .git/refs/remotes/origin && cp .git/refs/heads/* .git/refs/remotes/origin
	echo 'ref: refs/remotes/origin/main' > .git/refs/remotes/origin/HEAD
	printf '[remote "origin"]\n\turl = https://github.com/o/%s.git\n\tfetch = +refs/heads/*:refs/remotes/origin/*\n[branch "main"]\n\tremote = origin\n\tmerge = refs/heads/main\n' $name >> .git/config
done`

// Create builds a world in an empty folder.
func Create(root string) (*World, error) {
	root, err := filepath.EvalSymlinks(root)
	if err != nil {
		return nil, err
	}
	w := &World{Home: filepath.Join(root, "home"), Hub: filepath.Join(root, "hub"), Dir: root}
	w.Env = []string{
		"HOME=" + w.Home, "HUB=" + w.Hub, "USER=tester", "SHELL=/bin/bash", "LANG=C.UTF-8", "TERM=xterm",
		"GIT_CONFIG_NOSYSTEM=1", "PATH=" + toolPath(),
	}
	if out, err := w.Command("sh", "-ec", fixture).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("building the fixture: %w\n%s", err, out)
	}
	w.Dir = filepath.Join(w.Home, "src", "A")
	return w, nil
}

// toolPath is cplt, then the caller's PATH less what lies in the real home.
func toolPath() string {
	dirs := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool {
		return !filepath.IsAbs(dir) || strings.HasPrefix(dir, os.Getenv("HOME")+"/")
	})
	return strings.Join(append([]string{filepath.Dir(Binary())}, dirs...), ":")
}

// New builds a world that lasts as long as the test.
func New(t testing.TB) *World {
	t.Helper()
	root, err := os.MkdirTemp("", "cplt-")
	if err != nil {
		t.Fatal(err)
	}
	// Go's module cache is read-only, which RemoveAll cannot handle.
	t.Cleanup(func() { _ = exec.Command("sh", "-c", `chmod -R u+rwx "$0"; rm -rf "$0"`, root).Run() })
	w, err := Create(root)
	if err != nil {
		t.Fatal(err)
	}
	return w
}

// Command prepares a program to run in the world. "cplt" is the built binary.
func (w *World) Command(name string, args ...string) *exec.Cmd {
	if name == "cplt" {
		name = Binary()
	}
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env = w.Dir, w.Env
	return cmd
}

// Result is how a script ended.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// prelude defines S, the short form of cplt exec, for scripts.
const prelude = "S() { cplt exec -- \"$@\"; }\n"

// Try runs a bash script on the host side, stopping at its first failure.
func (w *World) Try(t testing.TB, script string) Result {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd := w.Command("bash", "-ec", prelude+script)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		t.Fatal(err)
	}
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), Code: cmd.ProcessState.ExitCode()}
}

// Sh is Try for a script that must succeed. It returns the standard output.
func (w *World) Sh(t testing.TB, script string) string {
	t.Helper()
	result := w.Try(t, script)
	if result.Code != 0 {
		t.Fatalf("exit %d from:\n%s\nstdout:\n%s\nstderr:\n%s", result.Code, script, result.Stdout, result.Stderr)
	}
	return result.Stdout
}
