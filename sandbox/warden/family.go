package warden

import (
	"bytes"
	"os"
	"slices"
	"syscall"
)

// Family is the processes of a session that has no process namespace: those
// below Root, and daemons that have left it but keep the session's environment.
type Family struct {
	Root   int
	Marker string
}

// Members lists the family's processes, without Root.
func (f Family) Members() []int {
	parents := processParents()
	var members []int
	for pid := range parents {
		ancestor := parents[pid]
		for steps := len(parents); ancestor > 1 && ancestor != f.Root && steps > 0; steps-- {
			ancestor = parents[ancestor]
		}
		descends := ancestor == f.Root && f.Root > 1
		if pid != f.Root && pid != os.Getpid() && (descends || f.marks(pid)) {
			members = append(members, pid)
		}
	}
	return members
}

func (f Family) marks(pid int) bool {
	return f.Marker != "" && bytes.Contains(environmentOf(pid), []byte(f.Marker))
}

// Signal reaches every member, also those that are being started meanwhile.
func (f Family) Signal(signal syscall.Signal) {
	var reached []int
	for fresh := true; fresh; {
		fresh = false
		for _, pid := range f.Members() {
			if !slices.Contains(reached, pid) {
				_ = syscall.Kill(pid, signal)
				reached, fresh = append(reached, pid), signal != syscall.SIGCONT
			}
		}
	}
}
