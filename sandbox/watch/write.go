package watch

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// within works on a path in a writable tree, where no symlink of the agent's can lead out of that tree.
func (j *journal) within(path string, work func(root *os.Root, name string) error) error {
	tree, ok := j.writableTree(path)
	if !ok || tree == path {
		return fmt.Errorf("%s is outside the writable trees", path)
	}
	root, err := os.OpenRoot(tree)
	if err != nil {
		return err
	}
	defer root.Close()
	name := path[len(tree)+1:]
	if err = work(root, name); errors.Is(err, fs.ErrPermission) && root.Chmod(filepath.Dir(name), 0o755) == nil {
		err = work(root, name)
	}
	return err
}

// replaceIn swaps a file for a new one in one step.
func replaceIn(root *os.Root, name string, content []byte, mode fs.FileMode) error {
	draft := name + "." + rand.Text()
	err := root.WriteFile(draft, content, mode)
	if err == nil {
		err = root.Rename(draft, name)
	}
	if err != nil {
		_ = root.Remove(draft)
	}
	return err
}

// overwrite changes a file in place, since replacing it would drop every session's mount on it.
// The new end is written first, so a full disk leaves the old content whole.
func overwrite(path string, content []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	shared := min(info.Size(), int64(len(content)))
	if _, err := file.WriteAt(content[shared:], shared); err != nil {
		return errors.Join(err, file.Truncate(info.Size()))
	}
	if _, err := file.WriteAt(content[:shared], 0); err != nil {
		return err
	}
	return file.Truncate(int64(len(content)))
}
