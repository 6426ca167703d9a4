package warden

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"cplt/policy"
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

// addLayered shows a folder of the host's, read-only, below the files and whiteouts in another.
func (v *view) addLayered(m Mount) error {
	if mounted, err := v.layer(m.Source, m.Target); mounted {
		return err
	}
	// The kernel refuses an overlay on a folder with mounts in it, as a container's /etc has.
	if err := v.place(Mount{Source: m.Target, Target: m.Target, Access: policy.Read}); err != nil {
		return err
	}
	return filepath.WalkDir(m.Source, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == m.Source {
			return err
		}
		cover := Mount{Source: path, Target: m.Target + path[len(m.Source):], Access: policy.Read}
		if entry.IsDir() {
			// Only an overlay can add a file, and a folder further down may take one.
			if mounted, err := v.layer(path, cover.Target); mounted {
				return cmp.Or(err, fs.SkipDir)
			}
			return nil
		}
		target, err := openPath(v.root, cover.Target)
		if isGone(err) {
			return nil
		} else if err != nil {
			return err
		}
		defer unix.Close(target)
		switch {
		case entry.Type().IsRegular():
		case isDir(cover.Target):
			return coverEmpty(target)
		default:
			cover.Kind, cover.Source = Symlink, "/nonexistent"
		}
		return v.mountOn(target, cover)
	})
}

// coverEmpty closes a folder that the facade does not know of.
func coverEmpty(target int) error {
	tree, err := newFilesystem("tmpfs", unix.MOUNT_ATTR_RDONLY, "mode", "755")
	if err != nil {
		return err
	}
	return attach(tree, target)
}

// layer mounts a read-only overlay of top on a folder of the host's, if the kernel will make one.
func (v *view) layer(top, folder string) (made bool, err error) {
	var paths descriptors
	defer paths.close()
	tree, err := paths.overlay([]string{top, folder}, unix.MOUNT_ATTR_RDONLY|unix.MOUNT_ATTR_NOEXEC)
	if err != nil {
		return false, nil
	}
	defer unix.Close(tree)
	return true, unix.MoveMount(tree, "", v.root, folder[1:], unix.MOVE_MOUNT_F_EMPTY_PATH)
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

func isDir(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}
