// Package safefile reads, replaces and removes files that a session may have tampered with. It never
// waits on a FIFO, and reads no more than it is told.
package safefile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Opener opens a file by name, as os.OpenFile and os.Root's OpenFile do.
type Opener func(name string, flag int, mode fs.FileMode) (*os.File, error)

// NoFollow is the Opener that follows no symlink in a path's last component.
func NoFollow(path string, flag int, mode fs.FileMode) (*os.File, error) {
	return os.OpenFile(path, flag|syscall.O_NOFOLLOW, mode)
}

// Read reads a regular file of at most limit bytes. It follows no symlink in the last component.
func Read(path string, limit int64) ([]byte, error) { return ReadWith(NoFollow, path, limit) }

// ReadWith is Read for a file that open finds.
func ReadWith(open Opener, name string, limit int64) ([]byte, error) {
	file, info, err := OpenWith(open, name, limit)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data := make([]byte, info.Size())
	_, err = io.ReadFull(file, data)
	return data, err
}

// OpenWith opens a regular file of at most limit bytes for reading.
func OpenWith(open Opener, name string, limit int64) (*os.File, fs.FileInfo, error) {
	file, err := open(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	switch {
	case err != nil:
	case !info.Mode().IsRegular():
		err = &fs.PathError{Op: "read", Path: name, Err: errors.New("not a regular file")}
	case info.Size() > limit:
		err = &fs.PathError{Op: "read", Path: name, Err: fmt.Errorf("larger than the limit of %d KiB", limit>>10)}
	default:
		return file, info, nil
	}
	file.Close()
	return nil, nil, err
}

// Exists reports whether anything is at a path, if only a dangling symlink.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// ChangeTime returns a path's ctime, which no session can set, or the zero time if nothing is there.
func ChangeTime(path string) time.Time {
	var stat unix.Stat_t
	if unix.Lstat(path, &stat) != nil {
		return time.Time{}
	}
	return time.Unix(stat.Ctim.Unix())
}
