package tree

import (
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// inWritableParent is inParent, and opens a read-only folder for the moment.
func inWritableParent(path string, do func(dir int, name string) error) error {
	return inParent(path, func(dir int, name string) error {
		err := do(dir, name)
		if !errors.Is(err, unix.EACCES) {
			return err
		}
		self, statErr := statAt(dir, ".")
		if statErr != nil || unix.Fchmod(dir, self.Perm()|0o700) != nil {
			return err
		}
		return errors.Join(do(dir, name), unix.Fchmod(dir, self.Perm()))
	})
}

// makeFolders is os.MkdirAll, but stops at a symlink.
func makeFolders(path string) error {
	if stat, _ := lstat(path); stat.isDir() || path == "/" {
		return nil
	}
	if err := makeFolders(filepath.Dir(path)); err != nil {
		return err
	}
	return inWritableParent(path, func(dir int, name string) error { return unix.Mkdirat(dir, name, 0o777) })
}

func chmod(path string, perm uint32) error {
	file, err := open(path, unix.O_NONBLOCK)
	if errors.Is(err, os.ErrPermission) {
		return inParent(path, func(dir int, name string) error {
			return unix.Fchmodat(dir, name, perm, unix.AT_SYMLINK_NOFOLLOW)
		})
	} else if err != nil {
		return err
	}
	defer file.Close()
	return unix.Fchmod(int(file.Fd()), perm)
}

// cause words an error for a list that already names the path.
func cause(err error) string {
	switch errno, ok := errors.AsType[unix.Errno](err); {
	case !ok:
		return err.Error()
	case errno == unix.ELOOP || errno == unix.EEXIST || errno == unix.ENOTDIR || errno == unix.EISDIR:
		return "something else is in its place"
	default:
		return errno.Error()
	}
}
