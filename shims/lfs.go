package shims

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"cplt/classify/git/gitline"
)

// supplyLFSHook gives a push the hook that git-lfs installs on first use, but cannot where
// hooks are protected. Without it the push would succeed, and leave the large files behind.
func (g guard) supplyLFSHook(line gitline.Line) error {
	paths := g.askGit(g.Cwd, line, "rev-parse", "--path-format=absolute",
		"--git-path", "hooks/pre-push", "--git-path", "lfs/objects")
	hook, objects, _ := strings.Cut(strings.TrimSuffix(paths, "\n"), "\n")
	if stored, _ := os.ReadDir(objects); len(stored) == 0 {
		return nil
	}
	_, noHook := os.Lstat(hook)
	if _, noLFS := exec.LookPath("git-lfs"); noHook == nil || noLFS != nil {
		return nil
	}
	dir, err := os.MkdirTemp("", "cplt-lfs-")
	if err != nil {
		return err
	}
	g.Args = append([]string{"-c", "core.hooksPath=" + dir}, g.Args...)
	return os.WriteFile(filepath.Join(dir, "pre-push"), []byte("#!/bin/sh\nexec git lfs pre-push \"$@\"\n"), 0o700)
}
