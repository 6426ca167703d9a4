package watch

import (
	"golang.org/x/sys/unix"

	"cplt/policy/repo"
)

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

// identity stays with a file when it is moved. An inode alone is given out again.
type identity struct {
	inode uint64
	born  int64
}

func identityOf(path string) identity {
	born, _, _ := repo.BirthAt(unix.AT_FDCWD, path)
	return identity{stampOf(path).Inode, born}
}
