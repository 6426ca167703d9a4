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

func stampAt(dir int, name string) stamp { return statAt(dir, name).stamp }

// stat is a stamp with its file's type.
type stat struct {
	stamp
	format uint32 // Such as unix.S_IFDIR, and 0 where there is no file.
}

func statOf(path string) stat { return statAt(unix.AT_FDCWD, path) }

func statAt(dir int, name string) stat {
	var s unix.Stat_t
	if unix.Fstatat(dir, name, &s, unix.AT_SYMLINK_NOFOLLOW) != nil {
		return stat{}
	}
	mode := uint32(s.Mode) //nolint:unconvert // It has 16 bits on macOS.
	return stat{stamp{s.Ino, s.Ctim.Nano(), s.Size}, mode & unix.S_IFMT}
}

// identity stays with a file when it is moved. An inode alone is given out again.
type identity struct {
	inode uint64
	born  int64
}

func identityOf(path string) identity {
	born, _, _ := repo.BirthAt(unix.AT_FDCWD, path)
	return identity{stampOf(path).Inode, born}
}
