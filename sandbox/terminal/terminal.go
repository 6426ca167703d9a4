// Package terminal joins the user's terminal to the one that a session gets
// for itself. Sharing the user's would let the agent signal the supervisor
// and read what is typed after it has been sent to the background.
package terminal

import (
	"errors"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"cplt/sandbox/warden"
)

// Relay carries keys in and output out.
type Relay struct {
	Replaced [3]bool // The standard descriptors that the session's terminal stands in for.
	State    warden.TerminalState

	output  *os.File
	master  *os.File
	drained chan struct{}
	overlay *overlay // Nil unless a screen is on offer.

	mutex   sync.Mutex
	keys    *os.File    // The user's terminal, opened anew so that a read can be cancelled.
	restore *term.State // Set while the user's terminal is raw.
	paused  bool
	guessed bool // State.Modes were read in the background, so they are the shell's line editor's.
	wasRaw  bool // Another session has made the terminal raw, and will restore it.

	relaying sync.WaitGroup // The goroutine that carries keys.
	sent     sentKeys

	interruptKey atomic.Bool
}

// Find returns nil when no standard descriptor is a terminal.
func Find() *Relay {
	r := &Relay{drained: make(chan struct{})}
	for fd, file := range []*os.File{os.Stdin, os.Stdout, os.Stderr} {
		if modes, err := unix.IoctlGetTermios(fd, getTermios); err == nil {
			r.Replaced[fd], r.State.Modes, r.output = true, *modes, file
		}
	}
	if r.output == nil {
		return nil
	}
	// In a pipeline the keys may be meant for a pager, so the agent gets only those that it reads itself.
	r.Replaced[0] = r.Interactive()
	if r.Replaced == [3]bool{} {
		return nil
	}
	if size, err := unix.IoctlGetWinsize(int(r.output.Fd()), unix.TIOCGWINSZ); err == nil {
		r.State.Size = *size
	}
	r.guessed = r.inBackground()
	return r
}

func (r *Relay) inBackground() bool {
	group, err := unix.IoctlGetInt(int(r.output.Fd()), unix.TIOCGPGRP)
	return err == nil && group != syscall.Getpgrp()
}

// SawInterrupt reports whether the last key that was relayed was Ctrl-C.
func (r *Relay) SawInterrupt() bool { return r.interruptKey.Load() }

// Interactive reports whether both input and output are the terminal.
func (r *Relay) Interactive() bool { return r != nil && r.Replaced[0] && r.Replaced[1] }

// Start relays until Close. It takes over the descriptor.
func (r *Relay) Start(master int) {
	_ = unix.SetNonblock(master, true)
	r.master = os.NewFile(uintptr(master), "terminal")
	waiting := !r.takeKeys()
	go func() {
		defer close(r.drained)
		defer r.overlay.hide()
		var output io.Writer = r.output
		if r.overlay != nil {
			output = r.overlay
		}
		if _, err := io.Copy(output, r.master); !errors.Is(err, syscall.EIO) {
			_, _ = io.Copy(io.Discard, r.master)
		}
	}()
	if waiting || !r.Interactive() {
		go r.awaitKeys()
	}
}

// awaitKeys polls, because no signal says that a running job came to the
// foreground, or that a program in a pipeline has begun or ceased to read keys.
func (r *Relay) awaitKeys() {
	ticker := time.NewTicker(50 * time.Millisecond)
	defer ticker.Stop()
	for !r.takeKeys() || !r.Interactive() {
		select {
		case <-ticker.C:
		case <-r.drained:
			return
		}
	}
}

// takeKeys makes the user's terminal raw and relays it, once the session may and wants to read it.
func (r *Relay) takeKeys() bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.restore != nil && !r.Interactive() && !r.wantsKeys() {
		r.releaseKeys()
	}
	if r.paused || r.restore != nil {
		return true
	}
	fd := int(r.output.Fd())
	modes, err := unix.IoctlGetTermios(fd, getTermios)
	if err != nil || r.inBackground() {
		return false
	}
	if r.guessed {
		r.adopt(*modes)
	}
	if !r.Interactive() && !r.wantsKeys() {
		return false
	}
	keys, err := reopen(fd)
	if err != nil {
		return false
	}
	r.keys = keys
	typed := r.typedAhead()
	r.restore, _ = term.MakeRaw(fd)
	r.wasRaw = modes.Oflag&unix.OPOST == 0 && modes.Lflag&(unix.ISIG|unix.ICANON|unix.ECHO) == 0
	r.relaying.Go(func() {
		r.send(typed)
		for buffer := make([]byte, 4096); ; {
			began := time.Now()
			n, err := keys.Read(buffer)
			if err != nil {
				r.overlay.hide()
				return
			}
			passed := buffer[:n]
			if r.overlay != nil {
				passed = r.overlay.read(passed, time.Since(began))
			}
			if len(passed) > 0 {
				r.interruptKey.Store(passed[len(passed)-1] == modes.Cc[unix.VINTR])
				r.send(passed)
			}
		}
	})
	return true
}

// adopt gives the session the modes of a foreground job, unless it has chosen its own.
func (r *Relay) adopt(modes unix.Termios) {
	control(r.master, func(fd int) {
		now, err := unix.IoctlGetTermios(fd, getTermios)
		if err == nil && now.Lflag == r.State.Modes.Lflag && now.Iflag == r.State.Modes.Iflag {
			_ = unix.IoctlSetTermios(fd, setTermios, &modes)
		}
	})
	r.State.Modes, r.guessed = modes, false
}

// typedAhead reads the whole lines that are waiting. Going raw would turn a waiting Ctrl-D into a NUL.
func (r *Relay) typedAhead() []byte {
	var typed []byte
	line := make([]byte, 4096)
	control(r.keys, func(fd int) {
		for r.State.Modes.Lflag&unix.ICANON != 0 {
			n, err := unix.Read(fd, line)
			if err != nil {
				return
			}
			typed = append(typed, line[:n]...)
			if n == 0 {
				typed = append(typed, r.State.Modes.Cc[unix.VEOF])
				return
			}
		}
	})
	return typed
}

// wantsKeys reports whether a program has turned off echo or line mode, or waits for a line.
func (r *Relay) wantsKeys() (wants bool) {
	control(r.master, func(fd int) {
		const cooked = unix.ICANON | unix.ECHO
		modes, err := unix.IoctlGetTermios(fd, getTermios)
		wants = err == nil && modes.Lflag&cooked != r.State.Modes.Lflag&cooked || hasReader(fd)
	})
	return wants
}

// Resize passes the size of the user's window on.
func (r *Relay) Resize() {
	if size, err := unix.IoctlGetWinsize(int(r.output.Fd()), unix.TIOCGWINSZ); err == nil {
		control(r.master, func(fd int) { _ = unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, size) })
	}
	if r.overlay != nil {
		r.overlay.change(false)
	}
}

// Pause hands the terminal back as it was.
func (r *Relay) Pause() {
	r.overlay.hide()
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.paused = true
	r.releaseKeys()
}

func (r *Relay) releaseKeys() {
	if r.restore == nil {
		return
	}
	r.keys.Close()
	if !r.wasRaw {
		_ = term.Restore(int(r.output.Fd()), r.restore)
	}
	r.restore = nil
}

// Resume undoes Pause.
func (r *Relay) Resume() {
	r.mutex.Lock()
	r.paused = false
	r.mutex.Unlock()
	r.Resize()
	if !r.takeKeys() && r.Interactive() { // In a pipeline, awaitKeys still runs.
		go r.awaitKeys()
	}
}

// Close shows the last output of a session that has ended, and gives back the keys that it left unread.
func (r *Relay) Close() {
	<-r.drained
	r.Pause()
	r.giveBack(r.unread())
	r.master.Close()
}

// control uses a file's descriptor without making it blocking, as Fd would.
func control(file *os.File, use func(fd int)) {
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { use(int(fd)) })
	}
}
