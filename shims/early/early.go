// Package early is the shims' fast path: git's local commands, and shells that
// are only logged. It runs from init, and Go initialises packages in
// import-path order once their imports are ready, so it gets ahead of the rest
// of cplt only while it imports nothing that waits for time or unicode, as os and strings do.
package early

import (
	"path"
	"slices"
	"syscall"

	"cplt/classify/git/gitline"
	"cplt/policy/snapshot/channel"
	"cplt/policy/snapshot/lite"
)

// Call is one run of a shim.
type Call struct {
	channel.Session // Dir is empty when none was found.
	Tool            string
	Args            []string
	Cwd             string
	name            string // argv[0]
}

// Current is this run, if cplt was started as a shim that the fast path left to package shims.
var Current *Call

func init() {
	argv := channel.Args()
	tool := toolName(argv)
	if tool == "" {
		return
	}
	session, found := channel.Locate()
	cwd := channel.Cwd()
	c := &Call{Session: session, Tool: tool, Args: argv[1:], name: argv[0], Cwd: cwd}
	Current = c
	switch {
	case !found:
	case tool == "git":
		if line := gitline.Parse(c.Args); line.Local() && !line.Sweeps() && (!c.BeforeGit || !line.Merges() && !line.Unstages()) && line.Command != "init" {
			c.log(line.Dir(cwd))
			c.AwaitTree(line)
			c.Exec(syscall.Environ())
		}
	case channel.IsShell(tool) && !c.ShellWaits:
		c.log(cwd)
		c.Exec(syscall.Environ())
	}
}

// toolName is the program that cplt stands in for, or "" when it runs as itself.
func toolName(argv []string) string {
	if len(argv) == 0 {
		return ""
	}
	// A caller may pass any argv[0], as login does with "-bash".
	for _, file := range []string{channel.ExecPath(), argv[0]} {
		name, _ := lite.CutPrefix(path.Base(file), "-")
		if channel.IsShell(name) || slices.Contains(channel.Tools, name) {
			return name
		}
	}
	return ""
}

// log reports the command. It runs whether or not the supervisor hears of it.
func (c *Call) log(dir string) {
	_ = c.Tell(channel.Message{Op: channel.Ran, Dir: dir, Words: append([]string{c.Tool}, c.Args...)})
}

// AwaitTree lets the supervisor put protected files in order before git looks at them.
func (c *Call) AwaitTree(line gitline.Line) {
	if c.BeforeGit && line.ReadsTree() {
		_, _ = c.Ask(channel.Message{Op: channel.BeforeGit})
	}
}
