package warden

import (
	"errors"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// mountOverlays mounts each overlay over its upper folder, among the host's paths.
// It returns why any could not be had. That folder then stays as it is: private and cold.
func mountOverlays(overlays []Overlay) (failures error) {
	for _, o := range overlays {
		if len(o.Lower) == 0 {
			continue
		}
		if err := mountOverlay(o); err != nil && len(o.Else) > 0 {
			failures = errors.Join(failures, mountOverlays(o.Else))
		} else if failures == nil {
			failures = err
		}
	}
	return failures
}

// mountOverlay takes open folders to lay below the others.
func mountOverlay(o Overlay, bottom ...int) error {
	if o.ReadOnly {
		return mountReadOnly(o.Lower[len(o.Lower)-1], o.Upper)
	}
	if err := os.MkdirAll(o.Work, 0o700); err != nil {
		return err
	}
	paths := descriptors{bottom: bottom}
	defer paths.close()
	// Without volatile, the session's end would wait until the whole disk is synced.
	tree, err := paths.overlay(o.Lower, 0, "upperdir", paths.of(o.Upper), "workdir", paths.of(o.Work), "volatile", "")
	if err != nil {
		return err
	}
	return attach(tree, paths.open[0])
}

func mountReadOnly(source, target string) error {
	var paths descriptors
	defer paths.close()
	paths.of(source)
	if paths.of(target); paths.err != nil {
		return paths.err
	}
	tree, err := cloneTree(paths.open[0], unix.MOUNT_ATTR_RDONLY)
	if err != nil {
		return err
	}
	return attach(tree, paths.open[1])
}

// descriptors name folders in an overlay's options, where a path may be neither long nor hold a colon.
type descriptors struct {
	open   []int
	bottom []int // The caller's.
	err    error
}

func (d *descriptors) of(path string) string {
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{
		Flags: unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS,
	})
	d.open, d.err = append(d.open, fd), errors.Join(d.err, err)
	return "/proc/self/fd/" + strconv.Itoa(fd)
}

// overlay returns a detached overlay.
func (d *descriptors) overlay(lower []string, attr int, options ...string) (int, error) {
	names := make([]string, len(lower))
	for i, path := range lower {
		names[i] = d.of(path)
	}
	for _, fd := range d.bottom {
		names = append(names, "/proc/self/fd/"+strconv.Itoa(fd))
	}
	if d.err != nil {
		return 0, d.err
	}
	// With an index, the kernel would refuse a layer that has changed or that another session uses.
	options = append(options, "lowerdir", strings.Join(names, ":"), "userxattr", "", "index", "off", "xino", "off")
	return newFilesystem("overlay", attr|unix.MOUNT_ATTR_NODEV, options...)
}

func (d *descriptors) close() {
	for _, fd := range d.open {
		unix.Close(fd)
	}
}
