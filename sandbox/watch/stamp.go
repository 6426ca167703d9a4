package watch

import "golang.org/x/sys/unix"

// stamp changes whenever a file or a folder's entries do.
type stamp struct {
	Inode       uint64
	Ctime, Size int64
}

func stampOf(path string) stamp { return stampAt(unix.AT_FDCWD, path) }

func stampAt(dir int, name string) stamp {
	var stat unix.Stat_t
	if unix.Fstatat(dir, name, &stat, unix.AT_SYMLINK_NOFOLLOW) != nil {
		return stamp{}
	}
	return stamp{stat.Ino, stat.Ctim.Nano(), stat.Size}
}

// exists follows no symlink.
func exists(path string) bool { return stampOf(path) != stamp{} }
