package warden

import (
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// lend returns a detached mount of a path of the host's. A warden that has entered its
// view has left those behind, so it borrows from a new one.
func (v *view) lend(m Mount, reply *Reply) error {
	tree, err := v.source(m)
	if err == nil {
		reply.attach(lentName, tree)
	}
	return err
}

// open adds a tree to the view of a running session.
// It is put together and covered out of sight, and then shown in one step.
func (v *view) open(o Opening, lent []int) error {
	v.lent = map[string]int{}
	for i, path := range o.Lent {
		v.lent[path] = lent[i]
	}
	defer func() {
		for _, fd := range v.lent {
			unix.Close(fd)
		}
		v.lent = nil
	}()
	for _, m := range o.Before {
		if err := v.add(m); err != nil {
			return err
		}
	}
	if len(o.Mounts) == 0 {
		return nil
	}
	top := o.Mounts[0]
	staged, err := v.stage(o)
	if err != nil {
		return err
	}
	defer unix.Close(staged)
	if top.Make {
		if err := v.makeLate(top); err != nil {
			return fmt.Errorf("making a place for %q: %w", top.Target, err)
		}
	}
	target, err := openPath(v.root, top.Target)
	if err != nil {
		return fmt.Errorf("opening %q in the sandbox: %w", top.Target, err)
	}
	defer unix.Close(target)
	return v.reveal(staged, target, o)
}

// stage mounts and covers the tree in the staging folder, under a root of its own, and returns its top.
func (v *view) stage(o Opening) (int, error) {
	root, err := v.staged("stage "+strconv.Itoa(len(v.stagedFDs)), func(name string) error {
		return unix.Mkdirat(v.staging, name, 0o700)
	})
	if err != nil {
		return 0, err
	}
	// What is shown now stays as it is meanwhile.
	shownRoot, beneath := v.root, v.beneath
	v.root, v.beneath = root, map[string]int{}
	defer func() {
		for path, fd := range v.beneath {
			beneath[path] = fd
		}
		v.root, v.beneath = shownRoot, beneath
	}()
	o.Mounts[0].Make = true
	for _, m := range o.Mounts {
		if err := v.add(m); err != nil {
			return 0, err
		}
	}
	if err := v.cover(o.Covers); err != nil {
		return 0, err
	}
	return openPath(root, o.Mounts[0].Target)
}

// reveal moves a staged tree into place, and the mounts that it would hide on top of it.
func (v *view) reveal(staged, target int, o Opening) error {
	const move = unix.MOVE_MOUNT_F_EMPTY_PATH | unix.MOVE_MOUNT_T_EMPTY_PATH
	path := o.Mounts[0].Target
	var paths descriptors
	defer paths.close()
	var moves [][2]int
	for _, kept := range o.Kept {
		from, err := openPath(v.root, kept)
		paths.open = append(paths.open, from)
		to, toErr := openPath(staged, kept[len(path):])
		paths.open = append(paths.open, to)
		if err = errors.Join(err, toErr); err != nil {
			return fmt.Errorf("keeping %q: %w", kept, err)
		}
		moves = append(moves, [2]int{from, to})
	}
	for _, m := range append([][2]int{{staged, target}}, moves...) {
		if err := unix.MoveMount(m[0], "", m[1], "", move); err != nil {
			return fmt.Errorf("showing %q: %w", path, err)
		}
	}
	// A program may have a folder open in what lay here, so its covers are kept up too.
	if !o.Replaces {
		return nil
	}
	below, err := unix.FcntlInt(uintptr(target), unix.F_DUPFD_CLOEXEC, 0)
	v.beneath[path] = below
	return err
}

// makeLate makes a mount point or a symlink where the agent may have been at work, so it follows no link.
// A mount point has no permissions, or it could be read as empty, or written in vain, until its mount is on.
func (v *view) makeLate(m Mount) error {
	dir, err := openPath(v.root, "/")
	names := strings.Split(m.Target[1:], "/")
	for i := 0; err == nil && i < len(names); i++ {
		name, last := names[i], i == len(names)-1
		err = inWritable(dir, func(dir int) error {
			switch {
			case !last:
				return unix.Mkdirat(dir, name, 0o700)
			case m.Dir || m.Kind == Empty:
				return unix.Mkdirat(dir, name, 0)
			case m.Kind == Symlink:
				return unix.Symlinkat(m.Source, dir, name)
			}
			return unix.Mknodat(dir, name, unix.S_IFREG, 0)
		})
		parent := dir
		if err == nil || errors.Is(err, unix.EEXIST) {
			dir, err = openPath(parent, "/"+name)
		}
		unix.Close(parent)
	}
	if err != nil {
		return err
	}
	defer unix.Close(dir)
	var stat unix.Stat_t
	if err := unix.Fstat(dir, &stat); err != nil {
		return err
	}
	kind := stat.Mode & unix.S_IFMT
	if (kind == unix.S_IFDIR) != (m.Dir || m.Kind == Empty) || (kind == unix.S_IFLNK) != (m.Kind == Symlink) {
		return errors.New("the session has put something else there. Have it remove " + filepath.Clean(m.Target))
	}
	return nil
}

// inWritable tries again through a writable copy of the mount, if that is one of the view's sealed folders.
func inWritable(dir int, change func(dir int) error) error {
	err := change(dir)
	var fs unix.Statfs_t
	if !errors.Is(err, unix.EROFS) || unix.Fstatfs(dir, &fs) != nil || fs.Type != unix.TMPFS_MAGIC {
		return err
	}
	tree, err := unix.OpenTree(dir, "", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_EMPTY_PATH)
	if err != nil {
		return err
	}
	defer unix.Close(tree)
	if err := setWritable(tree, true); err != nil {
		return err
	}
	return change(tree)
}
