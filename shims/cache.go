package shims

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"cplt/policy/snapshot"
	"cplt/shims/early"
)

// maxCopied bounds a cache that has to be copied byte by byte. A larger one starts cold.
const maxCopied = 1 << 30

// cloneCaches gives the session's home a copy of the host's caches for a tool, where no overlay can show them.
// It runs inside the sandbox, so nothing that a session has left in the home can lead it astray.
func cloneCaches(call *early.Call) {
	for _, clone := range snapshot.ReadClones(call.Dir) {
		if slices.Contains(clone.Tools, call.Tool) {
			_ = cloneOnce(clone.From, clone.To) // The tool then fetches what it lacks.
		}
	}
}

// cloneOnce has the copy appear whole, while other calls wait for it.
func cloneOnce(from, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	parent, err := os.Open(filepath.Dir(to))
	if err != nil {
		return err
	}
	defer parent.Close()
	if err := syscall.Flock(int(parent.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	if _, err := os.Lstat(to); err == nil {
		return nil
	}
	draft := to + ".cplt-draft"
	for _, fill := range []func(from, to string) error{cloneTree, copyTree} {
		_ = os.RemoveAll(draft)
		if fill(from, draft) == nil {
			return os.Rename(draft, to)
		}
	}
	_ = os.RemoveAll(draft)
	return os.Mkdir(to, 0o700)
}

func copyTree(from, to string) error {
	var size int64
	err := filepath.WalkDir(from, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if info, err := entry.Info(); err == nil {
			size += info.Size()
		}
		if size > maxCopied {
			return syscall.EFBIG
		}
		return nil
	})
	if err != nil {
		return err
	}
	return os.CopyFS(to, os.DirFS(from))
}
