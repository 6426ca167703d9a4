package warden

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

// confine locks down this thread, which is to start the agent in a process group of its own. The warden leads the
// session, so that the group is not orphaned and Ctrl-Z can stop it.
func (w *warden) confine(c Confinement, reply *Reply) error {
	w.marker = c.Marker
	// Once the supervisor is dead, no path may lead anywhere: it serves the view's root.
	w.private, _ = unix.Open(c.Private, unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	for _, path := range c.Stubs {
		if dir, err := unix.Open(filepath.Dir(path), unix.O_DIRECTORY|unix.O_CLOEXEC, 0); err == nil {
			w.stubs = append(w.stubs, stub{dir, filepath.Base(path)})
		}
	}
	if err := w.cover(c.Covers); err != nil {
		return err
	}
	attr := &syscall.ProcAttr{Files: []uintptr{0, 1, 2}, Sys: &syscall.SysProcAttr{Setpgid: true}}
	if c.OnTerminal != [3]bool{} {
		if err := w.openTerminal(c.Terminal, reply); err != nil {
			return fmt.Errorf("opening a terminal: %w", err)
		}
		attr.Sys.Foreground, attr.Sys.Ctty = true, w.terminal
		for fd, replaced := range c.OnTerminal {
			if replaced {
				attr.Files[fd] = uintptr(w.terminal)
			}
		}
	}
	w.inherited = attr
	return w.lockDown(c, attr.Files, reply)
}

func (w *warden) run(c Command, reply *Reply) error {
	attr := w.inherited
	if attr == nil {
		return errors.New("the agent has not been confined")
	}
	attr.Dir, attr.Env = c.Dir, c.Env
	if reply.FD(Notifications) < 0 {
		attr.Env = append(attr.Env, c.ProxyOnly...)
	}
	if err := os.Chdir(c.Dir); err != nil {
		return err
	}
	for _, pair := range c.Env {
		if search, ok := strings.CutPrefix(pair, "PATH="); ok {
			_ = os.Setenv("PATH", search)
		}
	}
	path, err := exec.LookPath(c.Path)
	if err == nil || errors.Is(err, exec.ErrDot) {
		w.agent, err = syscall.ForkExec(path, c.Args, attr)
	}
	if errors.Is(err, unix.ENOEXEC) { // A script with no "#!" line, as in execvp.
		w.agent, err = syscall.ForkExec("/bin/sh", append([]string{"sh", path}, c.Args[1:]...), attr)
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, fs.ErrNotExist):
		reply.ExitCode = 127
		return fmt.Errorf("%q was not found in the sandbox: install it, or open its folder with --allow-exec", c.Path)
	}
	reply.ExitCode = 126
	return fmt.Errorf("%q cannot be run in the sandbox (%w): cplt check path says why", c.Path, err)
}

func (w *warden) openTerminal(state TerminalState, reply *Reply) error {
	master, slave, err := pty.Open()
	if err != nil {
		return err
	}
	defer master.Close()
	defer slave.Close()
	theirs, err := unix.FcntlInt(master.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return err
	}
	reply.attach(TerminalMaster, theirs)
	if w.terminal, err = unix.FcntlInt(slave.Fd(), unix.F_DUPFD_CLOEXEC, 0); err != nil {
		return err
	}
	return errors.Join(
		unix.IoctlSetTermios(w.terminal, setTermios, &state.Modes),
		unix.IoctlSetWinsize(w.terminal, unix.TIOCSWINSZ, &state.Size),
		unix.IoctlSetInt(w.terminal, unix.TIOCSCTTY, 0),
	)
}
