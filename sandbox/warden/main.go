package warden

import (
	"encoding/binary"
	"errors"
	"os"
	"os/signal"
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
	agent     int        // Its process id, and that of its group.
	leaving   sync.Mutex // Held for good by whoever ends the process.
	calls     conn
	inherited *syscall.ProcAttr // What the agent starts with, once it is confined.
	confined  Reply             // What came of confining it, which Run's reply tells.
	marker    string
	stubs     []stub
	private   int // A descriptor of Confinement.Private, if above 0.
	terminal  int // The session's end of its terminal, or 0.
}

// serve answers the supervisor's calls, and never returns.
func (w *warden) serve() {
	w.calls.fd = spawn.CallsFD
	failure := w.prepare()
	launched := make(chan error)
	go func() {
		// Never unlocked: the agent's restrictions bind this thread, which ends with the goroutine.
		runtime.LockOSThread()
		launched <- w.launch(failure)
	}()
	err := <-launched
	if err == nil {
		// Only now, or the agent would inherit it.
		signal.Ignore(unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGABRT, unix.SIGPIPE, unix.SIGTTOU)
	}
	if w.send(w.confined, err); err == nil {
		go w.reap()
		runtime.Gosched() // Or it would not start until Go finds that the next read blocks.
	}
	for {
		_ = w.answer(w.receive())
	}
}

// launch takes requests until it has started the agent. Once a step has failed, it takes no other.
func (w *warden) launch(failure error) error {
	for {
		switch r := w.receive(); {
		case r.Run != nil && failure != nil:
			return failure
		case r.Run != nil:
			return w.run(*r.Run, &w.confined)
		case failure != nil && (r.Place != nil || r.Confine != nil): // These get no reply.
		case failure != nil:
			w.send(Reply{}, failure)
		case r.Place != nil:
			failure = w.handleView(r, nil, nil)
		case r.Confine != nil:
			failure = w.confine(*r.Confine, &w.confined)
		case r.View != nil:
			failure = w.answer(r)
		case r.Begin:
			_ = w.answer(r)
			failure = w.begin() // Only now can the supervisor serve the facade.
		default:
			_ = w.answer(r)
		}
	}
}

// receive ends the session if the supervisor is gone.
func (w *warden) receive() request {
	w.calls.fds = nil
	r, err := receive[request](&w.calls)
	if err != nil {
		w.leaving.Lock()
		w.signalAll(unix.SIGKILL)
		w.orphaned()
		syscall.Exit(1)
	}
	return r
}

func (w *warden) answer(r request) error {
	var reply Reply
	err := w.handle(r, w.calls.fds, &reply)
	w.send(reply, err)
	return err
}

func (w *warden) send(reply Reply, err error) {
	if err != nil {
		reply.Error = err.Error()
	}
	w.calls.fds = reply.fds
	_ = send(&w.calls, reply) // The next read notices a dead supervisor.
	for _, fd := range reply.fds {
		unix.Close(fd)
	}
}

func (w *warden) handle(r request, fds []int, reply *Reply) error {
	switch {
	case r.Begin, r.View != nil, r.Lend != nil, r.Open != nil:
		return w.handleView(r, fds, reply)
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
