package warden

import (
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// Family is the processes of a session that has no process namespace: those below Root or in its
// POSIX session, and daemons that have left both but bear the session's marker, with their children.
type Family struct {
	Root   int
	Marker string // A variable with its value. On macOS the profile names it too.
}

// Members lists the family's processes, without Root.
func (f Family) Members() []int {
	parents := processParents()
	known := map[int]bool{0: false, 1: false, os.Getpid(): false}
	if f.Root > 1 {
		known[f.Root] = true
	}
	var belongs func(pid int) bool
	belongs = func(pid int) bool {
		if _, seen := known[pid]; !seen {
			known[pid] = false // A reused process id could make a loop.
			known[pid] = belongs(parents[pid]) || f.inSession(pid) || f.Marker != "" && isMarked(pid, f.Marker)
		}
		return known[pid]
	}
	var members []int
	for pid := range parents {
		if pid != f.Root && belongs(pid) {
			members = append(members, pid)
		}
	}
	return members
}

func (f Family) inSession(pid int) bool {
	session, err := unix.Getsid(pid)
	return err == nil && session == f.Root && f.Root > 1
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
