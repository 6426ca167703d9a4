package warden

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"
)

// openPath opens an absolute path below a root without following any symlink.
// A symlink in the last place is itself what is opened.
func openPath(root int, path string) (int, error) {
	if root != unix.AT_FDCWD {
		path = "." + path
	}
	return unix.Openat2(root, path, &unix.OpenHow{
		Flags: unix.O_PATH | unix.O_NOFOLLOW | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS,
	})
}

// cloneTree returns a detached copy of the mounts at fd, with attr added to each.
func cloneTree(fd int, attr uint64) (int, error) {
	tree, err := unix.OpenTree(fd, "",
		unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE|unix.AT_EMPTY_PATH|unix.AT_SYMLINK_NOFOLLOW)
	if err != nil || attr == 0 {
		return tree, err
	}
	return tree, unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: attr})
}

func bindTo(source, target int) error {
	tree, err := cloneTree(source, 0)
	if err != nil {
		return err
	}
	return attach(tree, target)
}

// attach mounts a detached mount, and closes it.
func attach(tree, target int) error {
	defer unix.Close(tree)
	return unix.MoveMount(tree, "", target, "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
}

// newFilesystem returns a detached mount. Its options come in pairs of name and value, which a flag leaves empty.
func newFilesystem(kind string, attr int, options ...string) (int, error) {
	context, err := unix.Fsopen(kind, unix.FSOPEN_CLOEXEC)
	if err != nil {
		return 0, fmt.Errorf("mounting %s: %w", kind, err)
	}
	defer unix.Close(context)
	for ; len(options) > 0; options = options[2:] {
		if options[1] == "" {
			err = errors.Join(err, unix.FsconfigSetFlag(context, options[0]))
		} else {
			err = errors.Join(err, unix.FsconfigSetString(context, options[0], options[1]))
		}
	}
	fd := 0
	if err = errors.Join(err, unix.FsconfigCreate(context)); err == nil {
		fd, err = unix.Fsmount(context, unix.FSMOUNT_CLOEXEC, attr|unix.MOUNT_ATTR_NOSUID)
	}
	if err != nil {
		return 0, fmt.Errorf("mounting %s: %w", kind, err)
	}
	return fd, nil
}
