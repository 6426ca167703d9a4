package warden

import (
	"errors"
	"fmt"
	"strconv"

	"golang.org/x/sys/unix"
)

// cover hides and protects paths within the grants. It is called again
// whenever the host replaces one, because that drops the mount on it.
func (v *view) cover(covers []Mount) error {
	var failures error
	for _, m := range covers {
		err := v.coverOne(m)
		// ENOTDIR and ELOOP: a folder on the way has become something else, so the target is gone too.
		if err != nil && !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.ENOTDIR) && !errors.Is(err, unix.ELOOP) {
			failures = errors.Join(failures, fmt.Errorf("protecting %q: %w", m.Target, err))
		}
	}
	return failures
}

func (v *view) coverOne(m Mount) (err error) {
	from, path := v.root, m.Target
	if m.Kind == Pin {
		if from, err = v.understudy(m.Source); err != nil {
			return err
		}
		path = m.Target[len(m.Source):]
	}
	target, err := openPath(from, path)
	if err != nil {
		return err
	}
	defer unix.Close(target)
	var stat unix.Statx_t
	if err := unix.Statx(target, "", unix.AT_EMPTY_PATH|unix.AT_SYMLINK_NOFOLLOW, 0, &stat); err != nil {
		return err
	}
	switch {
	case stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0 && !m.Again:
		return nil
	case m.Kind == Symlink && stat.Mode&unix.S_IFMT == unix.S_IFDIR: // Only a folder can cover a folder.
		return v.mountOn(target, Mount{Kind: Empty, Target: m.Target})
	case m.Kind != Pin:
		return v.mountOn(target, m)
	}
	return bindTo(target, target)
}

// understudy returns a second mount of a tree, kept backstage. The kernel will
// not rename a folder that is a mount point anywhere in the namespace, so
// pinning one there leaves the visible tree in one piece, and files can still
// be renamed and linked across it.
func (v *view) understudy(tree string) (int, error) {
	return v.prop("tree "+tree, func(name string) error {
		if err := unix.Mkdirat(v.backstage, name, 0o700); err != nil {
			return err
		}
		source, err := openPath(v.root, tree)
		if err != nil {
			return err
		}
		defer unix.Close(source)
		target, err := openPath(v.backstage, "/"+name)
		if err != nil {
			return err
		}
		defer unix.Close(target)
		return bindTo(source, target)
	})
}

// prop opens something backstage, and makes it on first use.
func (v *view) prop(purpose string, create func(name string) error) (int, error) {
	if fd, ok := v.props[purpose]; ok {
		return fd, nil
	}
	name := strconv.Itoa(len(v.props))
	if err := create(name); err != nil {
		return 0, err
	}
	fd, err := openPath(v.backstage, "/"+name)
	if err == nil {
		v.props[purpose] = fd
	}
	return fd, err
}
