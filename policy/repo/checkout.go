// Package repo answers questions about a git checkout from outside the
// sandbox, where everything in it is untrusted input.
package repo

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"cplt/policy"
)

// ErrNotCheckout means that a folder is not in a git working tree.
var ErrNotCheckout = errors.New("not a git checkout")

// Find returns the innermost checkout that holds dir.
func Find(dir string) (policy.Checkout, error) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return policy.Checkout{}, err
	}
	for {
		checkout, err := At(dir)
		if !errors.Is(err, ErrNotCheckout) || dir == "/" {
			return checkout, err
		}
		dir = filepath.Dir(dir)
	}
}

// At returns the checkout whose top level is root, a path with symlinks resolved.
func At(root string) (policy.Checkout, error) {
	gitDir := filepath.Join(root, ".git")
	if link, err := readLine(gitDir); err == nil {
		gitDir = anchor(root, strings.TrimPrefix(link, "gitdir: "))
	} else if errors.Is(err, fs.ErrNotExist) {
		return policy.Checkout{}, ErrNotCheckout
	}
	gitDir, err := filepath.EvalSymlinks(gitDir)
	if err == nil {
		_, err = os.Lstat(filepath.Join(gitDir, "HEAD"))
	}
	if err != nil {
		return policy.Checkout{}, ErrNotCheckout
	}
	checkout := policy.Checkout{Root: root, GitDir: gitDir, CommonDir: gitDir}
	// Only a linked worktree has a common folder, and always two levels up.
	// Anything else in commondir was planted, and is not followed.
	if parent := filepath.Dir(gitDir); filepath.Base(parent) == "worktrees" {
		if _, err := os.Lstat(filepath.Join(gitDir, "commondir")); err == nil {
			checkout.CommonDir = filepath.Dir(parent)
		}
	}
	return checkout, nil
}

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

func anchor(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}
