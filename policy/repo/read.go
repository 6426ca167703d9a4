package repo

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"
)

// ReadFile reads a regular file of at most limit bytes. It follows no symlink
// in the last component and never waits on a FIFO.
func ReadFile(path string, limit int64) ([]byte, error) {
	file, size, err := openRegular(path, limit)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data := make([]byte, size)
	_, err = io.ReadFull(file, data)
	return data, err
}

func openRegular(path string, limit int64) (*os.File, int64, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	switch {
	case err != nil:
	case !info.Mode().IsRegular():
		err = &fs.PathError{Op: "read", Path: path, Err: errors.New("not a regular file")}
	case info.Size() > limit:
		err = &fs.PathError{Op: "read", Path: path, Err: fmt.Errorf("larger than the limit of %d KiB", limit>>10)}
	default:
		return file, info.Size(), nil
	}
	file.Close()
	return nil, 0, err
}

func readLine(path string) (string, error) {
	data, err := ReadFile(path, 8<<10)
	return strings.TrimRight(string(data), "\r\n"), err
}
