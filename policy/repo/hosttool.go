package repo

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"

	"cplt/policy"
	"cplt/policy/symlinks"
)

var distrusted atomic.Pointer[func(path string) bool]

// Distrust tells HostTool which paths a session could write, this one or an earlier one.
func Distrust(written func(path string) bool) { distrusted.Store(&written) }

// Distrusted reports whether a session could write a path.
func Distrusted(path string) bool {
	known := distrusted.Load()
	return known != nil && (*known)(path)
}

var systemPath = []string{"/usr/local/bin", "/opt/homebrew/bin", "/usr/bin", "/bin"}

// HostTool finds a program that cplt may run outside the sandbox: the first on the
// user's PATH that no session could have written, nor any link that leads to it.
func HostTool(name string, writable ...string) (string, error) {
	written := func(path string) bool {
		if slices.ContainsFunc(writable, func(tree string) bool { return tree != "" && policy.Within(path, tree) }) {
			return true
		}
		return !policy.Within(path, "/usr/bin") && !policy.Within(path, "/bin") && Distrusted(path)
	}
	for _, dir := range searchOrder() {
		path := filepath.Join(dir, name)
		if _, err := exec.LookPath(path); err != nil {
			continue
		}
		way := symlinks.Of(path)
		planted := written(way.Path) ||
			slices.ContainsFunc(way.Links, func(l policy.Link) bool { return written(l.Path) })
		if !planted && filepath.Base(way.Path) != "cplt" {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s is not installed where no agent can write: install it, or add its folder to PATH", name)
}

// searchOrder is the user's PATH, then the system's folders. A version manager's
// shims come last, since they let a file in the current folder choose the program.
func searchOrder() []string {
	var dirs, shims []string
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		switch {
		case !filepath.IsAbs(dir):
		case filepath.Base(dir) == "shims":
			shims = append(shims, dir)
		default:
			dirs = append(dirs, dir)
		}
	}
	return slices.Concat(dirs, systemPath, shims)
}
