package containers

import (
	"archive/tar"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"cplt/classify/docker"
)

// The most that one container's mounts, or one build's context, may hold.
const (
	maxCopyBytes = 4 << 30
	maxCopyFiles = 500_000
)

// manifest is what a copy holds, by the path below its top. The top is "".
type manifest map[string]version

// version changes with an entry. A folder's never does, so that a container keeps the owner that it has set.
type version struct {
	kind    byte // As in a tar header.
	inode   uint64
	changed unix.Timespec
}

func (m manifest) folder() bool { return m[""].kind == tar.TypeDir }

// packer writes an archive of what the agent can read. It leaves out the rest, and all special files.
type packer struct {
	out   *tar.Writer
	judge docker.Judge
	view  view

	source, name string // Of the mount that is being packed.
	sent         manifest
	bytes, files int64
}

// pack archives a mount's source under a name, less what has been sent before.
func (p *packer) pack(source, name string, sent manifest) error {
	p.source, p.name, p.sent = p.view.resolve(source), name, sent
	if verdict := p.judge.Copy(p.source); !verdict.Passes() {
		return &failure{http.StatusForbidden, verdict.Explain()}
	}
	before, again := sent[""]
	if !p.view.exists(p.source) {
		if again {
			return nil
		}
		sent[""] = version{kind: tar.TypeDir}
		return p.out.WriteHeader(&tar.Header{
			Typeflag: tar.TypeDir, Name: name, Mode: 0o755, Uid: os.Getuid(), ModTime: time.Now(),
		})
	}
	dir, err := p.view.openParent(p.source)
	if err != nil {
		return &failure{http.StatusForbidden, fmt.Sprintf("%s cannot be read: %v", source, err)}
	}
	defer dir.Close()
	e, ok := readEntry(dir, path.Base(p.source))
	defer e.file.Close()
	if !ok || e.kind == tar.TypeSymlink {
		return &failure{
			http.StatusForbidden, source + " is not a file or a folder that can be read, and a mount is a copy",
		}
	} else if again && e.kind != before.kind {
		return &failure{
			http.StatusConflict, source + " has changed between a file and a folder: create the container anew",
		}
	}
	return p.add(e, "")
}

// entry is a file or a folder, which is open, or a symlink.
type entry struct {
	version
	header tar.Header
	file   *os.File
}

// readEntry reports false for a special file, and for one that cannot be read.
func readEntry(dir *os.File, name string) (e entry, ok bool) {
	var stat unix.Stat_t
	if unix.Fstatat(int(dir.Fd()), name, &stat, unix.AT_SYMLINK_NOFOLLOW) != nil {
		return e, false
	}
	switch kind := stat.Mode & unix.S_IFMT; kind {
	case unix.S_IFLNK:
		target := make([]byte, unix.PathMax)
		n, err := unix.Readlinkat(int(dir.Fd()), name, target)
		e.kind = tar.TypeSymlink
		e.header.Linkname = string(target[:max(n, 0)])
		ok = err == nil
	case unix.S_IFREG, unix.S_IFDIR:
		var err error
		e.file, err = openIn(dir, name, 0)
		if err != nil || unix.Fstat(int(e.file.Fd()), &stat) != nil || stat.Mode&unix.S_IFMT != kind {
			return e, false
		}
		if e.kind, ok = tar.TypeDir, permitted(e.file, 0o5); kind == unix.S_IFREG {
			e.kind = tar.TypeReg
			e.header.Size = stat.Size
			ok = permitted(e.file, 0o4)
		}
	}
	if e.kind != tar.TypeDir {
		e.inode, e.changed = stat.Ino, stat.Ctim
	}
	e.header.Typeflag = e.kind
	e.header.Mode = int64(stat.Mode & 0o1777)
	e.header.ModTime = time.Unix(stat.Mtim.Unix())
	e.header.Uid, e.header.Gid = int(stat.Uid), int(stat.Gid)
	return e, ok
}

// add archives an entry, and all below it.
func (p *packer) add(e entry, below string) (err error) {
	if p.bytes, p.files = p.bytes+e.header.Size, p.files+1; p.bytes > maxCopyBytes || p.files > maxCopyFiles {
		return &failure{http.StatusRequestEntityTooLarge,
			"mounts are copies, of at most 4 GiB and 500,000 files: mount a smaller folder"}
	}
	if p.sent[below] != e.version {
		e.header.Name, p.sent[below] = p.name+below, e.version
		if err = p.out.WriteHeader(&e.header); err == nil && e.kind == tar.TypeReg {
			_, err = io.CopyN(p.out, e.file, e.header.Size)
		}
	}
	if err != nil || e.kind != tar.TypeDir {
		return err
	}
	names, err := e.file.Readdirnames(-1)
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if err != nil || !p.judge.Copy(p.source+below+"/"+name).Passes() {
			continue
		}
		child, ok := readEntry(e.file, name)
		if ok {
			err = p.add(child, below+"/"+name)
		}
		child.file.Close()
	}
	return err
}
