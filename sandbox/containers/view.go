package containers

import (
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cplt/policy/safefile"
)

// view reads files as the sandbox sees them. It is the supervisor's path to the sandbox's "/".
type view string

// resolve follows symlinks within the view. The agent can change them afterwards, so openParent follows none.
func (v view) resolve(name string) string {
	at, left := "/", strings.Split(name, "/")
	for links := 0; len(left) > 0; {
		next := path.Join(at, left[0])
		left = left[1:]
		target, err := os.Readlink(string(v) + next)
		if err != nil || links == 40 {
			at = next
			continue
		}
		if links++; path.IsAbs(target) {
			at = "/"
		}
		left = append(strings.Split(target, "/"), left...)
	}
	return at
}

func (v view) exists(resolved string) bool {
	return safefile.Exists(string(v) + resolved)
}

// openParent opens the folder that holds a path. It follows no symlink, and no name may be spelled
// otherwise than on the disk, since a Mac would open a denied folder by its name in another case.
func (v view) openParent(resolved string) (*os.File, error) {
	dir, err := os.Open(string(v) + "/")
	names := strings.Split(resolved[1:], "/")
	for i := 0; err == nil; i++ {
		if !permitted(dir, 0o1) || v == "" && !lists(dir, names[i]) {
			dir.Close()
			return nil, unix.EACCES
		} else if i == len(names)-1 {
			return dir, nil
		}
		parent := dir
		dir, err = openIn(parent, names[i], unix.O_DIRECTORY)
		parent.Close()
	}
	return nil, err
}

func openIn(dir *os.File, name string, flags int) (*os.File, error) {
	flags |= unix.O_RDONLY | unix.O_CLOEXEC | unix.O_NOFOLLOW | unix.O_NONBLOCK | unix.O_NOCTTY
	fd, err := unix.Openat(int(dir.Fd()), name, flags, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), name), nil
}

func lists(dir *os.File, name string) bool {
	names, _ := dir.Readdirnames(-1)
	return slices.Contains(names, name)
}

// permitted applies the mode bits that a supervisor who is root would pass over, and its agent would not.
func permitted(file *os.File, want uint32) bool {
	var stat unix.Stat_t
	switch {
	case os.Geteuid() != 0:
		return true
	case unix.Fstat(int(file.Fd()), &stat) != nil:
		return false
	case stat.Uid == 0:
		want <<= 6
	case int(stat.Gid) == os.Getegid():
		want <<= 3
	}
	return uint32(stat.Mode)&want == want //nolint:unconvert // It is narrower on macOS.
}
