package tree

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"cplt/policy/safefile"
)

// Path is a file's name, which JSON must carry whole even when it is not UTF-8.
type Path string

// MarshalText quotes a name that is not UTF-8, or that starts with a quote.
func (p Path) MarshalText() ([]byte, error) {
	if utf8.ValidString(string(p)) && !strings.HasPrefix(string(p), `"`) {
		return []byte(p), nil
	}
	return strconv.AppendQuote(nil, string(p)), nil
}

// UnmarshalText reverses MarshalText.
func (p *Path) UnmarshalText(text []byte) (err error) {
	name := string(text)
	if strings.HasPrefix(name, `"`) {
		name, err = strconv.Unquote(name)
	}
	*p = Path(name)
	return err
}

// Stat identifies one state of a file, and is zero for a missing one. No
// write leaves it alone, since only the kernel sets the change time.
type Stat struct {
	Mode  uint32 `json:"mode"`
	Size  int64  `json:"size"`
	Mtime int64  `json:"mtime"`
	Ctime int64  `json:"ctime"`
	Inode uint64 `json:"inode"`
}

// Exists reports whether there is a file.
func (s Stat) Exists() bool { return s.Mode != 0 }

// IsLink reports whether the file is a symlink.
func (s Stat) IsLink() bool { return s.Mode&unix.S_IFMT == unix.S_IFLNK }

// Perm returns the permission bits.
func (s Stat) Perm() uint32 { return s.Mode &^ unix.S_IFMT }

func (s Stat) isDir() bool      { return s.Mode&unix.S_IFMT == unix.S_IFDIR }
func (s Stat) hasContent() bool { return s.Mode&unix.S_IFMT == unix.S_IFREG || s.IsLink() }

func statAt(dir int, name string) (Stat, error) {
	var st unix.Stat_t
	if err := unix.Fstatat(dir, name, &st, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return Stat{}, err
	}
	mode := uint32(st.Mode) //nolint:unconvert // It has 16 bits on macOS.
	return Stat{Mode: mode, Size: st.Size, Mtime: st.Mtim.Nano(), Ctime: st.Ctim.Nano(), Inode: st.Ino}, nil
}

// open opens a path that has no symlink in any part, and waits on no FIFO.
// Every read and write in a tree goes through it.
func open(path string, flags int) (*os.File, error) {
	fd, err := openWithoutLinks(path, flags|unix.O_CLOEXEC)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(fd), path), nil
}

func openDir(path string) (*os.File, error) { return open(path, unix.O_DIRECTORY) }

// gone reports whether an error means that the path leads to no file, or only through a symlink.
func gone(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP)
}

func inParent(path string, do func(dir int, name string) error) error {
	dir, err := openDir(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	return do(int(dir.Fd()), filepath.Base(path))
}

func lstat(path string) (stat Stat, err error) {
	err = inParent(path, func(dir int, name string) error {
		stat, err = statAt(dir, name)
		return err
	})
	if gone(err) {
		return Stat{}, nil
	}
	return stat, err
}

func openRegular(path string) (*os.File, error) {
	file, err := open(path, unix.O_NONBLOCK|unix.O_NOCTTY)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		file.Close()
		return nil, &fs.PathError{Op: "read", Path: path, Err: errors.New("not a regular file")}
	}
	return file, nil
}

// content opens a file's bytes, or a symlink's target.
func content(path string, stat Stat) (io.ReadCloser, error) {
	if !stat.IsLink() {
		return openRegular(path)
	}
	target := make([]byte, unix.PathMax)
	err := inParent(path, func(dir int, name string) error {
		n, err := unix.Readlinkat(dir, name, target)
		target = target[:max(n, 0)]
		return err
	})
	return io.NopCloser(bytes.NewReader(target)), err
}

func readContent(path string, stat Stat) ([]byte, error) {
	r, err := content(path, stat)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	data := make([]byte, stat.Size)
	_, err = io.ReadFull(r, data)
	return data, err
}

// copyOut copies a file of a tree to a new private file.
func copyOut(to, path string, stat Stat) error {
	r, err := content(path, stat)
	if err != nil {
		return err
	}
	defer r.Close()
	return writeCopy(to, r, stat.Size)
}

// writeCopy writes exactly size bytes, or leaves no file.
func writeCopy(to string, r io.Reader, size int64) error {
	file, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.CopyN(file, r, size)
	if err = errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(to)
	}
	return err
}

// holds reports whether a file of a tree starts with the stat.Size bytes of want.
func holds(path string, stat Stat, want io.Reader) bool {
	r, err := content(path, stat)
	if err != nil {
		return false
	}
	defer r.Close()
	return safefile.SameStart(r, want, stat.Size)
}

// holdsCopy is holds for a private copy.
func holdsCopy(path string, stat Stat, private string) bool {
	want, err := os.Open(private)
	if err != nil {
		return false
	}
	defer want.Close()
	return holds(path, stat, want)
}
