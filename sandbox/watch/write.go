package watch

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"cplt/policy"
	"cplt/policy/safefile"
)

// within works on a path in a writable tree, where no symlink of the agent's can lead out of that tree.
func (s *scope) within(path string, work func(root *os.Root, name string) error) error {
	tree, ok := writableTree(s.Files, path)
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
// Old and new are first padded to one length with blank lines, so a full disk or a kill leaves one of them whole.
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
	blank := func(length int64) []byte { return bytes.Repeat([]byte{'\n'}, int(max(length, 0))) }
	growth := int64(len(content)) - info.Size()
	if _, err := file.WriteAt(blank(growth), info.Size()); err != nil {
		return errors.Join(err, file.Truncate(info.Size()))
	}
	if _, err := file.WriteAt(slices.Concat(content, blank(min(-growth, maxCopy))), 0); err != nil {
		return err
	}
	return file.Truncate(int64(len(content)))
}

// writableTree returns the outermost writable grant that holds path.
func writableTree(f policy.Files, path string) (string, bool) {
	i := slices.IndexFunc(f.Grants, func(g policy.Grant) bool { return g.Writable() && policy.Within(path, g.Path) })
	if i < 0 {
		return "", false
	}
	return f.Grants[i].Path, true
}

// replaceBelow replaces a file that no symlink of the agent's can place outside dir.
func replaceBelow(dir, name string, content []byte) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	return replaceIn(root, name, content, 0o600)
}

// swapIn replaces a file at the top of dir, and returns what it held at that moment.
func swapIn(dir, name string, content []byte) (displaced []byte, err error) {
	draft := name + "." + rand.Text()
	defer os.Remove(filepath.Join(dir, draft))
	if err = replaceBelow(dir, draft, content); err == nil {
		err = safefile.Swap(filepath.Join(dir, draft), filepath.Join(dir, name))
	}
	if err != nil {
		return nil, err
	}
	return readBelow(dir, draft)
}

// readBelow reads a file that no symlink of the agent's can place outside dir.
func readBelow(dir, name string) ([]byte, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return safefile.ReadWith(root.OpenFile, name, maxCopy)
}

// overwriteBelow writes a file in place, and lets no symlink of the agent's lead it out of dir.
func overwriteBelow(dir, name string, content []byte) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|syscall.O_NONBLOCK, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}
