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
const triedVar = "__CPLT_TRIED"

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
	if list := strings.Split(os.Getenv(triedVar), ":"); len(list) > 1 && list[0] == strconv.Itoa(os.Getpid()) {
		return list[1:]
	}
	return nil
}

// Exec replaces the shim with the real program.
func (c *Call) Exec(env []string) {
	path := c.Real()
	if path == "" {
		Exit(127, "cplt: "+c.Tool+": command not found\n")
	}
	name := os.Args[0]
	if !channel.IsShell(c.Tool) {
		// A tool may look for its own files from argv[0].
		if strings.Contains(name, "/") {
			name = path
		}
		if path != "/usr/bin/"+c.Tool {
			env = SetEnv(env, triedVar, strings.Join(slices.Concat([]string{strconv.Itoa(os.Getpid()), path}, tried()), ":"))
		}
	}
	err := syscall.Exec(path, append([]string{name}, c.Args...), env)
	Exit(126, "cplt: "+path+": "+err.Error()+"\n")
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
