package terminal

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

const getTermios, setTermios = unix.TIOCGETA, unix.TIOCSETA

// reopen opens a descriptor's terminal anew, by its device, because kqueue cannot wait on /dev/tty.
func reopen(fd int) (*os.File, error) {
	var own, other unix.Stat_t
	if err := unix.Fstat(fd, &own); err != nil {
		return nil, err
	}
	devices, _ := filepath.Glob("/dev/ttys*")
	for _, device := range devices {
		if unix.Stat(device, &other) == nil && other.Rdev == own.Rdev {
			return os.OpenFile(device, os.O_RDONLY|unix.O_NOCTTY|unix.O_NONBLOCK, 0)
		}
	}
	return nil, os.ErrNotExist
}

// hasReader reports false, since macOS does not tell whether a program waits in read.
func hasReader(int) bool { return false }

// queuedInput returns nothing, since macOS discards a terminal's input when its last user closes it.
func queuedInput(int) []byte { return nil }
