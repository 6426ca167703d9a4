package home

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"cplt/policy/safefile"
)

// foldIdle moves what the sessions beside the first have written into the first slot, which the caller holds.
// A slot that cannot be folded stays, for the next try.
func (s store) foldIdle() {
	for _, side := range s.slots() {
		if side == s.slot(1) {
			continue
		}
		if lock, err := lockFolder(string(side), syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
			if s.fold(side) == nil {
				_ = safefile.RemoveAll(string(side))
			}
			lock.Close()
		}
	}
}

func (s store) fold(side slot) error {
	first, theirs := s.slot(1), side.readState()
	root, err := openFolder(side.home())
	if err != nil {
		return err
	}
	theirs.removePlaced(root, nil)
	root.Close()
	// The side session changed its own copy of whatever was there when it began.
	began := safefile.ChangeTime(side.began())
	displace := func(path string) error {
		if name := path[len(first.home())+1:]; looksLikeWork(name) && safefile.ChangeTime(path).After(began) {
			return os.Rename(path, freeName(path))
		}
		return safefile.RemoveAll(path)
	}
	ours := first.readState()
	maps.Copy(ours.Reported, theirs.Reported)
	clear(ours.Indexes) // The side's index may be older than the host's.
	return errors.Join(
		foldTree(side.home(), first.home(), displace),
		foldTree(side.caches(), first.caches(), safefile.RemoveAll), first.writeState(ours),
	)
}

// foldTree applies an overlay's upper layer to the folder below it. displace makes room for a newer file.
func foldTree(upper, lower string, displace func(path string) error) error {
	from, err := os.Lstat(upper)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if from.IsDir() && !safefile.IsOpen(from) {
		_ = os.Chmod(upper, 0o700)
	}
	to, missing := os.Lstat(lower)
	if from.IsDir() && (missing != nil || to.IsDir()) {
		return foldFolder(upper, lower, displace)
	}
	if missing == nil {
		if err := displace(lower); err != nil {
			return err
		}
	}
	if from.Mode()&fs.ModeCharDevice != 0 { // An overlay marks what was removed so.
		return nil
	} else if from.IsDir() {
		return foldFolder(upper, lower, displace)
	}
	return os.Rename(upper, lower)
}

func foldFolder(upper, lower string, displace func(path string) error) error {
	if os.Mkdir(lower, 0o700) != nil {
		_ = os.Chmod(lower, 0o700)
	}
	// An opaque folder was removed and made anew.
	if size, _ := unix.Lgetxattr(upper, "user.overlay.opaque", nil); size > 0 {
		old, _ := os.ReadDir(lower)
		for _, entry := range old {
			if err := displace(filepath.Join(lower, entry.Name())); err != nil {
				return err
			}
		}
		_ = unix.Lremovexattr(upper, "user.overlay.opaque") // A second try must not displace what the first has moved.
	}
	entries, err := os.ReadDir(upper)
	for _, entry := range entries {
		err = errors.Join(
			err, foldTree(filepath.Join(upper, entry.Name()), filepath.Join(lower, entry.Name()), displace),
		)
	}
	return err
}
