// Package spawn runs this binary again as a warden. A launch does that before Go has set up most other
// packages, so this one imports nothing outside the core of the standard library.
package spawn

import (
	"os"
	"syscall"
)

// How a warden is called, and the descriptors that it starts with.
const (
	Role     = "cplt-warden"
	CallsFD  = 3
	StatusFD = 4
)

// Process is a warden that has been started.
type Process struct {
	Pid    int
	Calls  int // A socket.
	Status *os.File
}

// Plain starts a warden in this process's namespaces.
func Plain() (Process, error) { return start(syscall.SysProcAttr{}) }

func start(attr syscall.SysProcAttr, env ...string) (Process, error) {
	self, err := Self()
	if err != nil {
		return Process{}, err
	}
	calls, err := socketPair()
	if err != nil {
		return Process{}, err
	}
	defer syscall.Close(calls[1])
	status, statusEnd, err := os.Pipe()
	if err != nil {
		return Process{}, err
	}
	defer statusEnd.Close()
	attr.Setsid = true
	pid, err := syscall.ForkExec(self, []string{Role}, &syscall.ProcAttr{
		Env:   append(env, "GOMAXPROCS=1"), // Fewer threads to start.
		Files: []uintptr{0, 1, 2, CallsFD: uintptr(calls[1]), StatusFD: statusEnd.Fd()},
		Sys:   &attr,
	})
	if err != nil {
		syscall.Close(calls[0])
		status.Close()
		return Process{}, err
	}
	return Process{Pid: pid, Calls: calls[0], Status: status}, nil
}

func socketPair() ([2]int, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(pair[0])
		syscall.CloseOnExec(pair[1])
	}
	return pair, err
}
