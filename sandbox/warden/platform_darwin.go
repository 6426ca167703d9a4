package warden

import (
	"errors"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

const (
	receiveFlags = 0
	setTermios   = unix.TIOCSETA
)

// platform is empty, because sandbox-exec does the confining.
type platform struct{}

func namespaced() bool { return false }

func (platform) prepare() error {
	dir, err := os.Open("/dev/fd")
	if err != nil {
		return err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	for _, name := range names {
		if fd, _ := strconv.Atoi(name); fd > 2 {
			unix.CloseOnExec(fd)
		}
	}
	return err
}

func (platform) handleView(request, []int, *Reply) error       { return errors.ErrUnsupported }
func (platform) begin() error                                  { return nil }
func (platform) cover([]Mount) error                           { return nil }
func (platform) lockDown(Confinement, []uintptr, *Reply) error { return nil }
func (platform) abandon([]stub)                                {}
