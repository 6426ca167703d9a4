// Package repo answers questions about a git checkout from outside the
// sandbox, where everything in it is untrusted input.
package repo

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"cplt/policy"
	"cplt/policy/symlinks"
)

// errNotCheckout means that a folder is not in a git working tree.
var errNotCheckout = errors.New("not a git checkout")

// Find returns the innermost checkout that holds dir.
func Find(dir string) (policy.Checkout, error) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return policy.Checkout{}, err
	}
	for {
		checkout, err := At(dir)
		if !errors.Is(err, errNotCheckout) || dir == "/" {
			return checkout, err
		}
		dir = filepath.Dir(dir)
	}
}

// At returns the checkout whose top level is root, a path with symlinks resolved.
func At(root string) (policy.Checkout, error) {
	gitDir := filepath.Join(root, ".git")
	if link, err := readLine(gitDir); err == nil {
		gitDir = symlinks.Join(root, strings.TrimPrefix(link, "gitdir: "))
	} else if errors.Is(err, fs.ErrNotExist) {
		return policy.Checkout{}, errNotCheckout
	}
	gitDir, err := filepath.EvalSymlinks(gitDir)
	if err == nil {
		_, err = os.Lstat(filepath.Join(gitDir, "HEAD"))
	}
	if err != nil {
		return policy.Checkout{}, errNotCheckout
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
