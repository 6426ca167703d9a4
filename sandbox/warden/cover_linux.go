package warden

import (
	"errors"
	"fmt"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"
)

// covering is what the warden knows of the covers that it has mounted.
type covering struct {
	layers  map[uint64]layer // By mount id.
	beneath map[string]int   // The folders under the covers that can be lifted, by path.
}

type layer struct {
	Mount
	below uint64 // The id of the mount that it lies on.
	inode uint64 // Of the host's file beneath them all.
}

// cover hides and protects paths within the grants, and takes covers off. It is called
// again whenever the host replaces a covered file, because that drops the mount on it.
func (v *view) cover(covers []Mount) (failures error) {
	if v.layers == nil {
		v.covering = covering{map[uint64]layer{}, map[string]int{}}
	}
	for _, m := range covers {
		failures = errors.Join(failures, v.coverOne(m))
	}
	return failures
}

// coverOne mounts one cover. It also mounts it beneath each cover on a folder above, so that lifting that one lays
// nothing bare.
func (v *view) coverOne(m Mount) error {
	from, path := v.root, m.Target
	var err error
	if m.Kind == Pin {
		from, err = v.secondMount(m.Source)
		path = m.Target[len(m.Source):]
	}
	if err == nil {
		err = v.coverAt(from, path, m)
	}
	for dir := filepath.Dir(m.Target); m.Kind != Pin && dir != "/" &&
		(err == nil || isGone(err)); dir = filepath.Dir(dir) {
		if fd, ok := v.beneath[dir]; ok {
			err = v.coverAt(fd, m.Target[len(dir):], m)
		}
	}
	if err != nil && !isGone(err) {
		return fmt.Errorf("protecting %q: %w", m.Target, err)
	}
	return nil
}

// isGone reports whether an error says that a path is gone, or that a folder on the way has become something else.
func isGone(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP)
}

func (v *view) coverAt(from int, path string, m Mount) error {
	target, top, err := openTop(from, path)
	if err != nil {
		return err
	}
	defer unix.Close(target)
	mounted := top.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0
	switch {
	case m.Kind == Writable:
		return setWritable(target, !m.Off)
	case m.Off && m.Inode != 0 && v.layers[top.Mnt_id].inode != m.Inode:
		return nil
	case m.Off && mounted:
		if fd, ok := v.beneath[m.Target]; ok {
			unix.Close(fd)
			delete(v.beneath, m.Target)
		}
		if err := unmount(target); err != nil {
			return err
		}
		return v.coverAt(from, path, m) // There may be more below.
	case m.Off, mounted && (m.Kind == Pin || v.layers[top.Mnt_id].Mount == m):
		return nil
	case mounted && v.layers[top.Mnt_id].Target == m.Target && v.layers[v.layers[top.Mnt_id].below].Mount == m:
		return unmount(target)
	}
	if err := v.mountCover(target, top, m); err != nil {
		return err
	}
	if m.Lifts {
		if old, ok := v.beneath[m.Target]; ok {
			unix.Close(old)
		}
		if v.beneath[m.Target], err = unix.FcntlInt(uintptr(target), unix.F_DUPFD_CLOEXEC, 0); err != nil {
			return err
		}
	}
	return nil
}

func (v *view) mountCover(target int, top unix.Statx_t, m Mount) (err error) {
	var tree int
	switch {
	case m.Kind == Pin:
		return bindTo(target, target)
	case m.Kind == ReadOnly:
		tree, err = cloneTree(target, unix.MOUNT_ATTR_RDONLY)
	case m.Kind == Symlink && top.Mode&unix.S_IFMT == unix.S_IFDIR: // Only a folder can cover a folder.
		if tree, err = v.source(Mount{Kind: Empty, Target: m.Target}); err != nil {
			tree, err = v.source(Mount{Kind: Empty}) // It has only now become a folder, so the facade lacks it.
		}
	default:
		tree, err = v.source(m)
	}
	if err != nil {
		return err
	}
	defer unix.Close(tree)
	var made unix.Statx_t
	if err := unix.Statx(tree, "", unix.AT_EMPTY_PATH|unix.AT_SYMLINK_NOFOLLOW, unix.STATX_MNT_ID, &made); err != nil {
		return err
	}
	inode := top.Ino
	if lower, ours := v.layers[top.Mnt_id]; ours && top.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0 {
		inode = lower.inode
	}
	v.layers[made.Mnt_id] = layer{m, top.Mnt_id, inode}
	return unix.MoveMount(tree, "", target, "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
}

// openTop opens whatever is uppermost at a path.
func openTop(from int, path string) (fd int, stat unix.Statx_t, err error) {
	if fd, err = openPath(from, path); err != nil {
		return 0, stat, err
	}
	err = unix.Statx(fd, "", unix.AT_EMPTY_PATH|unix.AT_SYMLINK_NOFOLLOW,
		unix.STATX_TYPE|unix.STATX_INO|unix.STATX_MNT_ID, &stat)
	if err != nil {
		unix.Close(fd)
	}
	return fd, stat, err
}

// unmount detaches a mount by its descriptor, since no path may lead to it.
func unmount(fd int) error { return unix.Unmount("/proc/self/fd/"+strconv.Itoa(fd), unix.MNT_DETACH) }

// setWritable makes a mount writable or read-only. It stays writable while a file in it is open for writing, and
// the next call tries again.
func setWritable(fd int, writable bool) error {
	attr := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}
	if writable {
		attr = unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_RDONLY}
	}
	// EPERM: the host's own mount is read-only.
	err := unix.MountSetattr(fd, "", unix.AT_EMPTY_PATH, &attr)
	if !errors.Is(err, unix.EBUSY) && !errors.Is(err, unix.EPERM) {
		return err
	}
	return nil
}

// secondMount returns a second mount of a tree, kept in the staging folder. The kernel will
// not rename a folder that is a mount point anywhere in the namespace, so
// pinning one there leaves the visible tree in one piece, and files can still
// be renamed and linked across it.
func (v *view) secondMount(tree string) (int, error) {
	return v.staged("tree "+tree, func(name string) error {
		if err := unix.Mkdirat(v.staging, name, 0o700); err != nil {
			return err
		}
		source, err := openPath(v.root, tree)
		if err != nil {
			return err
		}
		defer unix.Close(source)
		target, err := openPath(v.staging, "/"+name)
		if err != nil {
			return err
		}
		defer unix.Close(target)
		// The mounts in the tree get second mounts of their own, but the kernel will not leave out the host's.
		alone, err := unix.OpenTree(source, "", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_EMPTY_PATH)
		if err != nil {
			return bindTo(source, target)
		}
		return attach(alone, target)
	})
}

// staged opens something in the staging folder, and makes it on first use.
func (v *view) staged(purpose string, create func(name string) error) (int, error) {
	if fd, ok := v.stagedFDs[purpose]; ok {
		return fd, nil
	}
	name := strconv.Itoa(len(v.stagedFDs))
	if err := create(name); err != nil {
		return 0, err
	}
	fd, err := openPath(v.staging, "/"+name)
	if err == nil {
		v.stagedFDs[purpose] = fd
	}
	return fd, err
}
