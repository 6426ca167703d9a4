package sandbox

import (
	"os"
	"os/signal"
	"syscall"
	"time"

	"cplt/sandbox/terminal"
	"cplt/sandbox/warden"
)

// hangUpGrace is how long a session may outlive its terminal.
const hangUpGrace = 2 * time.Second

// signalRelay makes the session behave as one job of the user's shell.
type signalRelay struct {
	tty         *terminal.Relay // Nil without a terminal.
	caught      chan os.Signal
	interrupted bool // SIGINT killed the agent.
}

func catchSignals(tty *terminal.Relay) *signalRelay {
	r := &signalRelay{tty: tty, caught: make(chan os.Signal, 16)}
	relayed := []os.Signal{
		syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM,
		syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGALRM,
	}
	if tty != nil {
		relayed = append(relayed, syscall.SIGWINCH)
	}
	// A raw terminal sends Ctrl-Z as a byte. Catching it anyway would cost us its default action, which suspend needs.
	if !tty.Interactive() {
		relayed = append(relayed, syscall.SIGTSTP)
	}
	for _, s := range relayed {
		if !signal.Ignored(s) { // As under nohup, which the agent inherits.
			signal.Notify(r.caught, s)
		}
	}
	return r
}

// relayUntilExit returns the agent's exit status, as a shell would give it.
// Signals stay caught afterwards, so that a second Ctrl-C cannot cut the clean-up short.
func (r *signalRelay) relayUntilExit(w *warden.Client) int {
	go r.relay(w)
	for {
		switch status := w.Wait(); {
		case status.Signaled():
			r.interrupted = status.Signal() == syscall.SIGINT
			return 128 + int(status.Signal())
		case !warden.Stopped(status):
			return status.ExitStatus()
		case r.tty.Interactive():
			// The whole job stops, as it would have had the terminal not been raw.
			r.suspend(w, 0, syscall.SIGTSTP)
		}
	}
}

// interrupt has SIGINT kill cplt too, or its whole job if the raw terminal kept a Ctrl-C from that.
func (r *signalRelay) interrupt() {
	target := os.Getpid()
	if r.tty != nil && r.tty.SawInterrupt() {
		target = 0
	}
	signal.Reset(syscall.SIGINT)
	_ = syscall.Kill(target, syscall.SIGINT)
	time.Sleep(200 * time.Millisecond) // Another thread may take the signal.
}

func (r *signalRelay) relay(w *warden.Client) {
	for caught := range r.caught {
		switch s := caught.(syscall.Signal); s {
		case syscall.SIGWINCH:
			r.tty.Resize()
		case syscall.SIGTSTP:
			r.suspend(w, os.Getpid(), syscall.SIGSTOP)
		case syscall.SIGINT, syscall.SIGQUIT:
			w.Signal(s, warden.Foreground)
		case syscall.SIGHUP:
			w.Signal(s, warden.Foreground)
			if r.tty != nil {
				time.AfterFunc(hangUpGrace, w.Kill)
			}
		default:
			w.Signal(s, warden.Agent)
		}
	}
}

// suspend stops every process of the sandbox first, so that none runs while the watch cannot.
func (r *signalRelay) suspend(w *warden.Client, pid int, stop syscall.Signal) {
	continued := make(chan os.Signal, 1)
	signal.Notify(continued, syscall.SIGCONT)
	defer signal.Stop(continued)
	w.Signal(syscall.SIGSTOP, warden.Everyone)
	if r.tty != nil {
		r.tty.Pause()
		defer r.tty.Resume()
	}
	_ = syscall.Kill(pid, stop)
	// Another thread may take the signal a moment later, and a job with no shell above it is not stopped at all.
	select {
	case <-continued:
	case <-time.After(200 * time.Millisecond):
	}
	w.Signal(syscall.SIGCONT, warden.Everyone)
}
