package shims

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// cloneTree makes a copy that shares its blocks with the original. One call for a whole cache would
// hold up the file system, so it goes down to where the tree fans out.
func cloneTree(from, to string) error {
	const fanOut = 64
	entries, err := os.ReadDir(from)
	if err == nil {
		err = os.Mkdir(to, 0o700)
	}
	for i := 0; err == nil && i < len(entries); i++ {
		source := filepath.Join(from, entries[i].Name())
		target := filepath.Join(to, entries[i].Name())
		if entries[i].IsDir() && len(entries) < fanOut {
			err = cloneTree(source, target)
		} else {
			err = unix.Clonefile(source, target, unix.CLONE_NOFOLLOW)
		}
	}
	return err
}
