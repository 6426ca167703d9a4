// Package early is the shims' fast path: git's local commands, and shells that
// are only logged. It runs from init, and Go initialises packages in
// import-path order once their imports are ready, so it gets ahead of the rest
// of cplt only while it imports nothing that waits for unicode, as strings does.
package early

import (
	"os"
	"path"
	"slices"
	"syscall"

	"cplt/classify/git/gitline"
	"cplt/policy/snapshot/ipc"
	"cplt/policy/snapshot/lite"
)

// Call is one run of a shim.
type Call struct {
	ipc.Session // Dir is empty when none was found.
	Tool        string
	Args        []string
	Cwd         string
	name        string // argv[0]

	// Behind is the real git, if the call was meant for it and met the shim that is mounted over it.
	// Git itself calls that way, so such a call is neither logged nor judged as a push.
	Behind string
}

// Current is this run, if cplt was started as a shim that the fast path left to package shims.
var Current *Call

func init() {
	c := newCall(os.Args)
	if c == nil {
		return
	}
	Current = c
	switch {
	case c.Dir == "":
	case c.Tool == "git":
		line := gitline.Parse(c.Args)
		if c.Behind == "" && (!line.Local() || line.Command == "init") || c.MustAnnounce(line) {
			return
		}
		if c.Behind == "" {
			c.Log(line.Dir(c.Cwd))
		}
		c.Exec(syscall.Environ())
	case ipc.IsShell(c.Tool) && !c.ShellWaits:
		c.Log(c.Cwd)
		c.Exec(syscall.Environ())
	}
}

// newCall returns nil when cplt runs as itself.
func newCall(argv []string) *Call {
	if len(argv) == 0 {
		return nil
	}
	c := &Call{Tool: toolName(argv), Args: argv[1:], name: argv[0], Behind: ipc.GitBehind(ipc.ExecPath())}
	if c.Behind != "" {
		c.Tool, c.name = "git", "git"
		if command, dashed := lite.CutPrefix(path.Base(argv[0]), "git-"); dashed {
			c.Args = append([]string{command}, c.Args...)
		}
	}
	if c.Tool == "" {
		return nil
	}
	c.Session, _ = ipc.Locate()
	c.Cwd = ipc.Cwd()
	return c
}

// toolName is the program that cplt stands in for, or "".
func toolName(argv []string) string {
	// A caller may pass any argv[0], as login does with "-bash".
	for _, file := range []string{ipc.ExecPath(), argv[0]} {
		name, _ := lite.CutPrefix(path.Base(file), "-")
		if ipc.IsShell(name) || slices.Contains(ipc.Tools, name) || slices.Contains(ipc.CacheTools, name) {
			return name
		}
	}
	return ""
}

// Log reports the command. It runs whether or not the supervisor hears of it.
func (c *Call) Log(dir string) {
	_ = c.Tell(ipc.Message{Op: ipc.Ran, Dir: dir, Words: append([]string{c.Tool}, c.Args...)})
}

// MustAnnounce reports whether the supervisor has to arrange the covers before this git runs.
func (c *Call) MustAnnounce(line gitline.Line) bool {
	use := line.Use()
	return use > gitline.Reads || use == gitline.Reads && syscall.Access(c.Dir+"/"+ipc.ReadsWait, 0) == nil
}
