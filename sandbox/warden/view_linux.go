package warden

import (
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"cplt/policy"
)

// view is the root of the sandbox. It starts empty, and gets only what is granted.
type view struct {
	covering
	root      int
	staging   int            // A file system beneath SessionDir, which no path reaches.
	stagedFDs map[string]int // What staging holds, by purpose.
	sealed    []int          // Made read-only once their mount points exist.
	entered   bool           // The host's paths are out of reach, and the agent may be at work.
	hostProc  bool

	observed bool // The root is the facade, which has every mount point already.
	facade   int
	lent     map[string]int // The sources of an Opening, by target.
}

// prepare mounts the new root over the old one, which absolute paths still reach.
func (v *view) prepare() (err error) {
	v.stagedFDs = map[string]int{}
	if v.facade = v.root; !v.observed {
		if v.root, err = newFilesystem("tmpfs", 0, "mode", "755"); err != nil {
			return err
		}
		v.sealed = append(v.sealed, v.root)
	}
	if err := unix.MoveMount(v.root, "", unix.AT_FDCWD, "/", unix.MOVE_MOUNT_F_EMPTY_PATH); err != nil {
		return fmt.Errorf("mounting the root: %w", err)
	}
	if v.staging, err = v.mountNew(SessionDir, "tmpfs", 0, "mode", "700"); err != nil {
		return err
	}
	// Read-only, since root could otherwise write the host's kernel settings.
	const procAttr = unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NOEXEC | unix.MOUNT_ATTR_NODEV
	if _, err = v.mountNew("/proc", "proc", procAttr); errors.Is(err, unix.EPERM) {
		v.hostProc = true
		err = v.add(Mount{Source: "/proc", Target: "/proc", Access: policy.Read, Dir: true, Make: true})
	}
	if err != nil {
		return err
	}
	dev, err := v.mountNew("/dev", "tmpfs", 0, "mode", "755")
	if err != nil {
		return err
	}
	v.sealed = append(v.sealed, dev)
	_, err = v.mountNew("/dev/pts", "devpts", unix.MOUNT_ATTR_NOEXEC, "ptmxmode", "666", "mode", "620")
	if err != nil {
		return err
	}
	mounts := []Mount{
		{Kind: Empty, Target: "/dev/shm", Access: policy.Write},
		{Kind: Empty, Target: "/tmp", Access: policy.Write},
		{Kind: Symlink, Target: "/dev/ptmx", Source: "pts/ptmx"},
		{Kind: Symlink, Target: "/dev/fd", Source: "/proc/self/fd"},
	}
	for fd, name := range []string{"stdin", "stdout", "stderr"} {
		mounts = append(mounts, Mount{
			Kind: Symlink, Target: "/dev/" + name, Source: "/proc/self/fd/" + strconv.Itoa(fd),
		})
	}
	for _, device := range policy.Devices {
		mounts = append(mounts, Mount{Source: device, Target: device, Access: policy.Read})
	}
	for _, m := range mounts {
		m.Make = true
		if err == nil {
			err = v.add(m)
		}
	}
	return err
}

// enter completes the view and leaves the host's file system behind.
func (v *view) enter(mounts []Mount) error {
	if err := v.add(mounts...); err != nil {
		return err
	}
	for _, fd := range v.sealed {
		err := unix.MountSetattr(fd, "", unix.AT_EMPTY_PATH, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
		if err != nil {
			return fmt.Errorf("sealing the view: %w", err)
		}
	}
	v.sealed, v.entered = nil, true
	if err := pivotTo(v.root); err != nil {
		return fmt.Errorf("entering the view: %w", err)
	}
	return nil
}

// pivotTo makes a mount the root, and detaches the old one.
func pivotTo(root int) error {
	if err := unix.Fchdir(root); err != nil {
		return err
	}
	if err := unix.PivotRoot(".", "."); err != nil {
		return err
	}
	if err := unix.Unmount(".", unix.MNT_DETACH); err != nil {
		return err
	}
	return unix.Chdir("/")
}

func (v *view) add(mounts ...Mount) error {
	for _, m := range mounts {
		if err := v.place(m); err != nil {
			return fmt.Errorf("mounting %q: %w", m.Target, err)
		}
	}
	return nil
}

func (v *view) place(m Mount) error {
	if m.Make {
		if err := v.makeTarget(m); err != nil || m.Kind == Symlink || m.Kind == Folder {
			return err
		}
	}
	target, err := openPath(v.root, m.Target)
	if err != nil {
		return err
	}
	defer unix.Close(target)
	return v.mountOn(target, m)
}

// makeTarget creates a mount point, a symlink or a file in one of the sandbox's own folders.
func (v *view) makeTarget(m Mount) error {
	if v.entered {
		return v.makeLate(m)
	}
	switch {
	case m.Dir || m.Kind == Empty:
		return v.makeDir(m.Target)
	case m.Kind == Symlink:
		return v.make(m.Target, func(name string) error { return unix.Symlinkat(m.Source, v.root, name) })
	}
	return v.make(m.Target, func(name string) error { return unix.Mknodat(v.root, name, unix.S_IFREG|0o444, 0) })
}

func (v *view) makeDir(path string) error {
	return v.make(path, func(name string) error { return unix.Mkdirat(v.root, name, 0o755) })
}

// make creates a path and the folders above it, unless it is there. To try at once would ask the facade anew.
func (v *view) make(path string, create func(name string) error) error {
	if path == "/" || unix.Fstatat(v.root, "."+path, new(unix.Stat_t), unix.AT_SYMLINK_NOFOLLOW) == nil {
		return nil
	}
	if err := v.makeDir(filepath.Dir(path)); err != nil {
		return err
	}
	return create(path[1:])
}

func (v *view) mountOn(target int, m Mount) error {
	tree, err := v.source(m)
	if err != nil {
		return err
	}
	err = unix.MoveMount(tree, "", target, "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
	if m.Kind == Empty && !m.Access.Has(policy.Write) && v.sealed != nil {
		v.sealed = append(v.sealed, tree)
	} else {
		unix.Close(tree)
	}
	return err
}

// source returns a detached mount of what m shows.
func (v *view) source(m Mount) (int, error) {
	switch {
	case m.Kind == Symlink:
		link, err := v.staged("link "+m.Source, func(name string) error {
			return unix.Symlinkat(m.Source, v.staging, name)
		})
		if err != nil {
			return 0, err
		}
		return cloneTree(link, unix.MOUNT_ATTR_RDONLY)
	case m.Kind == Empty && m.Access.Has(policy.Write):
		return newFilesystem("tmpfs", unix.MOUNT_ATTR_NODEV, "mode", "1777")
	case m.Kind == Empty && v.observed && m.Target != "":
		return v.closedFolder(m.Target)
	case m.Kind == Empty && v.sealed != nil:
		return newFilesystem("tmpfs", unix.MOUNT_ATTR_NODEV, "mode", "755")
	case m.Kind == Empty:
		return newFilesystem("tmpfs", unix.MOUNT_ATTR_RDONLY, "mode", "755")
	}
	if tree, ok := v.lent[m.Target]; ok {
		delete(v.lent, m.Target)
		return tree, nil
	}
	source, err := openPath(unix.AT_FDCWD, m.Source)
	if err != nil {
		return 0, err
	}
	defer unix.Close(source)
	attr := uint64(unix.MOUNT_ATTR_NOSUID)
	if !m.Access.Has(policy.Write) {
		attr |= unix.MOUNT_ATTR_RDONLY
	}
	if !m.Access.Has(policy.Load) && !strings.HasPrefix(m.Target, "/dev/") {
		attr |= unix.MOUNT_ATTR_NOEXEC
	}
	return cloneTree(source, attr)
}

func (v *view) mountNew(target, kind string, attr int, options ...string) (int, error) {
	if err := v.makeDir(target); err != nil {
		return 0, err
	}
	fd, err := newFilesystem(kind, attr, options...)
	if err != nil {
		return 0, err
	}
	return fd, unix.MoveMount(fd, "", v.root, target[1:], unix.MOVE_MOUNT_F_EMPTY_PATH)
}
