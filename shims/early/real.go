package early

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"cplt/policy/snapshot/channel"
)

// triedVar lists a process id and the programs that it has been through. A
// version manager's own shim may hand the call back to the first on PATH.
const (
	triedVar = "__CPLT_TRIED"
	childOf  = "child-of-"
)

// Real returns the program that the shim stands in for, or "". It is the next
// one on PATH, so a version manager's choice holds.
func (c *Call) Real() string {
	dirs := strings.Split(os.Getenv("PATH"), ":")
	if own := slices.Index(dirs, c.Dir+"/"+channel.BinDir); own >= 0 {
		dirs = slices.Concat(dirs[own+1:], dirs[:own])
	}
	self, _ := os.Stat(c.Dir + "/" + channel.Binary)
	for _, dir := range append(dirs, channel.UsualPlaces...) {
		path := dir + "/" + c.Tool
		if dir == "" || slices.Contains(tried(), path) {
			continue
		}
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 && !os.SameFile(info, self) {
			return path
		}
	}
	return ""
}

func tried() []string {
	list := strings.Split(os.Getenv(triedVar), ":")
	if list[0] != "" && (list[0] == strconv.Itoa(os.Getpid()) || list[0] == childOf+strconv.Itoa(os.Getppid())) {
		return list[1:]
	}
	return nil
}

// Program is the real program, ready to run.
type Program struct {
	Path      string
	Argv, Env []string
}

// Prepare finds the real program, to run in this process or as its only child.
func (c *Call) Prepare(env []string, asChild bool) Program {
	path := c.Real()
	if path == "" {
		Exit(127, "cplt: "+c.Tool+": command not found\n")
	}
	program := Program{path, append([]string{os.Args[0]}, c.Args...), env}
	if channel.IsShell(c.Tool) {
		return program
	}
	if strings.Contains(os.Args[0], "/") {
		program.Argv[0] = path // A tool may look for its own files from there.
	}
	if path != "/usr/bin/"+c.Tool {
		process := strconv.Itoa(os.Getpid())
		if asChild {
			process = childOf + process
		}
		program.Env = SetEnv(env, triedVar, strings.Join(append([]string{process, path}, tried()...), ":"))
	}
	return program
}

// Exec replaces the shim with the real program.
func (c *Call) Exec(env []string) {
	program := c.Prepare(env, false)
	err := syscall.Exec(program.Path, program.Argv, program.Env)
	Exit(126, "cplt: "+program.Path+": "+err.Error()+"\n")
}

// UnsetEnv returns env without a variable.
func UnsetEnv(env []string, name string) []string {
	return slices.DeleteFunc(env, func(pair string) bool { return strings.HasPrefix(pair, name+"=") })
}

// SetEnv returns env with a variable set.
func SetEnv(env []string, name, value string) []string {
	return append(UnsetEnv(env, name), name+"="+value)
}

// Exit ends the shim with a message on standard error.
func Exit(status int, message string) {
	_, _ = os.Stderr.WriteString(message)
	os.Exit(status)
}
