package home

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"cplt/policy/safefile"
)

// lockFolder makes a folder if need be, and takes a lock on it.
func lockFolder(dir string, how int) (*os.File, error) {
	for {
		file, err := os.Open(dir)
		if errors.Is(err, fs.ErrNotExist) {
			if err = os.MkdirAll(dir, 0o700); err == nil {
				continue
			}
		}
		if err != nil {
			return nil, err
		}
		if err := syscall.Flock(int(file.Fd()), how); err != nil {
			file.Close()
			return nil, err
		}
		// Whoever had the lock may have removed the folder.
		held, _ := file.Stat()
		if named, err := os.Stat(dir); err == nil && os.SameFile(held, named) {
			return file, nil
		}
		file.Close()
	}
}

// openFolder opens a folder that a session may have replaced or locked up, and makes it if need be.
func openFolder(dir string) (*os.Root, error) {
	parent, err := os.OpenRoot(filepath.Dir(dir))
	if err != nil {
		return nil, err
	}
	defer parent.Close()
	name := filepath.Base(dir)
	if info, err := parent.Lstat(name); err != nil || !info.IsDir() {
		_ = parent.Remove(name)
		_ = parent.Mkdir(name, 0o700) // OpenRoot says what is wrong.
	} else if !safefile.IsOpen(info) {
		_ = parent.Chmod(name, 0o700)
	}
	return parent.OpenRoot(name)
}

// diskUse adds up the space that a tree takes.
func diskUse(path string) (total int64) {
	_ = filepath.WalkDir(path, func(path string, _ fs.DirEntry, _ error) error {
		var stat unix.Stat_t
		if unix.Lstat(path, &stat) == nil {
			total += stat.Blocks * 512
		}
		return nil
	})
	return total
}
