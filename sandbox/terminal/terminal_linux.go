package terminal

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

const getTermios, setTermios = unix.TCGETS, unix.TCSETS

// reopen prefers /dev/tty, which a user who came by su may open and the device itself not.
func reopen(fd int) (*os.File, error) {
	path := "/dev/tty"
	if _, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP); err != nil {
		path = "/proc/self/fd/" + strconv.Itoa(fd)
	}
	return os.OpenFile(path, os.O_RDONLY|unix.O_NOCTTY|unix.O_NONBLOCK, 0)
}
