package safefile

import (
	"io/fs"
	"os"
	"path/filepath"
)

// Replace gives a private file new content in one step, so that a reader sees the old or the new.
// It does not wait for the disk, and is for a file with one writer in a folder that no session can change.
func Replace(path string, content []byte) error {
	draft := path + ".new"
	if err := os.WriteFile(draft, content, 0o600); err != nil {
		_ = os.Remove(draft)
		return err
	}
	return os.Rename(draft, path)
}

// MakeFolders makes folders and those above them, in the place of any symlink or file that is in their way.
// A folder that is there is opened to its owner.
func MakeFolders(root *os.Root, names ...string) error {
	made := map[string]bool{".": true}
	for _, name := range names {
		if err := makeFolder(root, name, made); err != nil {
			return err
		}
	}
	return nil
}

func makeFolder(root *os.Root, name string, made map[string]bool) error {
	if made[name] {
		return nil
	}
	if err := makeFolder(root, filepath.Dir(name), made); err != nil {
		return err
	}
	made[name] = true
	switch info, err := root.Lstat(name); {
	case err != nil:
	case !info.IsDir():
		_ = root.Remove(name) // Mkdir says what is wrong.
	case !IsOpen(info):
		return root.Chmod(name, 0o700)
	default:
		return nil
	}
	return root.Mkdir(name, 0o700)
}

// IsOpen reports whether a folder's owner may list and change it.
func IsOpen(info fs.FileInfo) bool { return info.Mode().Perm()&0o700 == 0o700 }

// RemoveAll is os.RemoveAll that also removes read-only folders, as Go's module cache has.
func RemoveAll(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	_ = filepath.WalkDir(path, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(path)
}
