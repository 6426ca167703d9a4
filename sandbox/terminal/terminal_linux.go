package terminal

import (
	"errors"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

const getTermios, setTermios = unix.TCGETS, unix.TCSETS

// reopen opens a descriptor's terminal anew. It prefers /dev/tty, since a user who came by su may not open the
// device itself.
func reopen(fd int) (*os.File, error) {
	path := "/dev/tty"
	if _, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP); err != nil {
		path = "/proc/self/fd/" + strconv.Itoa(fd)
	}
	return os.OpenFile(path, os.O_RDONLY|unix.O_NOCTTY|unix.O_NONBLOCK, 0)
}

// withSlave opens the session's end of a terminal for a moment. Holding it would keep the master from seeing the end.
func withSlave(master int, use func(fd int)) {
	const flags = unix.O_RDONLY | unix.O_NOCTTY | unix.O_NONBLOCK | unix.O_CLOEXEC
	if fd, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(master), unix.TIOCGPTPEER, flags); errno == 0 {
		use(int(fd))
		unix.Close(int(fd))
	}
}

// hasReader reports whether a program waits in read. It holds the terminal's read lock, which even an empty read needs.
func hasReader(master int) (waits bool) {
	withSlave(master, func(fd int) {
		_, err := unix.Read(fd, nil)
		waits = errors.Is(err, unix.EAGAIN)
	})
	return waits
}

// queuedInput takes what waits to be read from a terminal, a line that is not finished included.
func queuedInput(master int) (input []byte) {
	withSlave(master, func(fd int) {
		modes, err := unix.IoctlGetTermios(fd, getTermios)
		if err != nil {
			return
		}
		// Polling has the kernel process keys that were only just written, under the old modes.
		_, _ = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
		modes.Lflag &^= unix.ICANON
		_ = unix.IoctlSetTermios(fd, setTermios, modes)
		buffer := make([]byte, queueSize)
		n, _ := unix.Read(fd, buffer)
		input = buffer[:max(n, 0)]
	})
	return input
}
