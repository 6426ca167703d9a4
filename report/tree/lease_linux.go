package tree

import (
	"os"

	"golang.org/x/sys/unix"
)

// takeLease fails for another user's file, and for one that is open for writing.
func takeLease(file *os.File) error {
	_, err := unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	return err
}

func endLease(file *os.File) { _, _ = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_UNLCK) }

// leaseIsWanted reports whether a writer waits for a file that is still open.
func leaseIsWanted(file *os.File) (wanted bool) {
	if conn, err := file.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) {
			lease, err := unix.FcntlInt(fd, unix.F_GETLEASE, 0)
			wanted = err == nil && lease == unix.F_UNLCK
		})
	}
	return wanted
}
