package warden

import (
	"encoding/binary"
	"errors"
	"os"
	"runtime"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"cplt/sandbox/warden/spawn"
)

func init() {
	if len(os.Args) == 1 && os.Args[0] == spawn.Role {
		new(warden).serve()
	}
}

type warden struct {
	platform
	agent    int                          // Its process id, and that of its group.
	leaving  sync.Mutex                   // Held for good by whoever ends the process.
	locked   chan func(*syscall.ProcAttr) // Runs a function on the confined thread, with what the agent inherits.
	marker   string
	stubs    []stub
	private  int // A descriptor of Command.Private, if above 0.
	terminal int // The session's end of its terminal, or 0.
}

// serve answers the supervisor's calls, and never returns.
func (w *warden) serve() {
	// What needs no policy is done while the supervisor resolves it.
	broken := w.prepare()
	calls := &conn{fd: spawn.CallsFD}
	var reply Reply
	for {
		r, err := receive[request](calls)
		if err != nil {
			w.leaving.Lock()
			w.signalAll(unix.SIGKILL)
			w.orphaned()
			syscall.Exit(1)
		}
		if err = broken; err == nil {
			err = w.handle(r, calls.fds, &reply)
		}
		if r.View != nil || !r.answered() {
			broken = err
		}
		if !r.answered() {
			continue
		}
		if err != nil {
			reply.Error = err.Error()
		}
		calls.fds = reply.fds
		_ = send(calls, reply) // The next read notices a dead supervisor.
		for _, fd := range reply.fds {
			unix.Close(fd)
		}
		reply = Reply{}
		if r.Begin && err == nil {
			broken = w.begin() // Only now can the supervisor serve the facade.
		}
		if r.Run != nil && err == nil {
			go w.reap()
			runtime.Gosched() // Or it would not start until Go finds that the next read blocks.
		}
	}
}

func (w *warden) handle(r request, fds []int, reply *Reply) error {
	switch {
	case r.Begin, r.Place != nil, r.View != nil, r.Lend != nil, r.Open != nil:
		return w.handleView(r, fds, reply)
	case r.Confine != nil:
		return w.confine(*r.Confine, reply)
	case r.Run != nil:
		return w.run(*r.Run, reply)
	case r.Socket != 0:
		fd, err := unix.Socket(r.Socket, unix.SOCK_STREAM, 0)
		if err == nil {
			reply.attach(socketName, fd)
		}
		return err
	case r.Signal != 0:
		return w.signal(r.Signal, r.Reach)
	}
	return w.cover(r.Covers)
}

func (w *warden) signal(signal syscall.Signal, reach Reach) error {
	switch {
	case w.agent == 0:
		return nil
	case reach == Agent:
		return unix.Kill(w.agent, signal)
	case reach == Everyone:
		w.signalAll(signal)
		return nil
	}
	if w.terminal != 0 {
		if group, err := unix.IoctlGetInt(w.terminal, unix.TIOCGPGRP); err == nil && group > 1 && group != w.agent {
			return errors.Join(unix.Kill(-group, signal), hangUp(w.agent, signal))
		}
	}
	return unix.Kill(-w.agent, signal)
}

func (w *warden) signalAll(signal syscall.Signal) {
	if namespaced() {
		_ = unix.Kill(-1, signal)
	} else {
		Family{Root: os.Getpid(), Marker: w.marker}.Signal(signal)
	}
}

// hangUp gives a shell the hang-up that its foreground job got, as a terminal would.
func hangUp(shell int, signal syscall.Signal) error {
	if signal != unix.SIGHUP {
		return nil
	}
	return unix.Kill(shell, signal)
}

// Stopped reports whether a status is that of a stopped process. On macOS, the method of that name leaves out SIGSTOP.
func Stopped(status syscall.WaitStatus) bool { return !status.Exited() && !status.Signaled() }

// reap collects orphans until the agent ends, then ends the rest.
func (w *warden) reap() {
	var status syscall.WaitStatus
	for {
		if pid, _ := syscall.Wait4(-1, &status, syscall.WUNTRACED, nil); pid != w.agent {
			continue
		}
		if !Stopped(status) {
			break
		}
		_ = report(status)
	}
	for {
		w.signalAll(unix.SIGKILL)
		if _, err := syscall.Wait4(-1, nil, 0, nil); errors.Is(err, unix.ECHILD) {
			break
		}
	}
	w.leaving.Lock()
	if report(status) != nil {
		w.orphaned()
	}
	syscall.Exit(0)
}

// orphaned does what a dead supervisor no longer can.
func (w *warden) orphaned() {
	if w.private > 0 {
		_ = unix.Fchmod(w.private, 0o700)
	}
	w.abandon(w.stubs)
}

func report(status syscall.WaitStatus) error {
	_, err := unix.Write(spawn.StatusFD, binary.NativeEndian.AppendUint32(nil, uint32(status)))
	return err
}
