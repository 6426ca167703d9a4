package tree

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Plan is what an undo would do to one tree.
type Plan struct {
	*Changes
	Steps       []Step
	Left        []Left
	LeftFolders []Left // Known only after Undo.
	folders     []FolderChange
}

// Step puts one file back.
type Step struct {
	*Change
	now Stat
}

// Left is a path that undo leaves alone.
type Left struct {
	Path Path
	Why  string
}

const editedSince = "edited since"

// Plan looks at the files as they are now, and changes nothing.
func (c *Changes) Plan() *Plan {
	p := &Plan{Changes: c}
	for _, f := range c.Files {
		now, err := c.fileAt(f.Path)
		switch {
		case err != nil:
			p.Left = append(p.Left, Left{f.Path, cause(err)})
		case c.matches(before, f, f.Before, now):
		case f.Beside:
			p.Left = append(p.Left, Left{f.Path, "the session's git did not change it"})
		case f.Hidden:
			p.Left = append(p.Left, Left{f.Path, "it was hidden from the agent, so the change is yours"})
		case f.Later || !c.matches(after, f, f.After, now):
			p.Left = append(p.Left, Left{f.Path, editedSince})
		case f.Older:
			p.Left = append(p.Left, Left{f.Path, "it was moved here from a place that was not examined"})
		case f.Before.Exists() && !f.Before.Kept:
			p.Left = append(p.Left, Left{f.Path, "there is no copy from launch"})
		default:
			p.Steps = append(p.Steps, Step{f, now})
		}
	}
	for _, folder := range c.Folders {
		now, _ := lstat(c.abs(folder.Path))
		if now.isDir() == (folder.After != nil) && (folder.After == nil || now.Perm() == *folder.After) {
			p.folders = append(p.folders, folder)
		}
	}
	return p
}

// FolderSteps is the number of folders that the plan would make, remove or give their old permissions.
func (p *Plan) FolderSteps() int { return len(p.folders) }

func (c *Changes) fileAt(path Path) (Stat, error) {
	now, err := lstat(c.abs(path))
	if now.isDir() {
		return Stat{}, nil
	}
	return now, err
}

func (c *Changes) matches(side string, f *Change, state State, now Stat) bool {
	return now == state.Stat || now.Mode == state.Mode && now.Size == state.Size &&
		state.Kept && holdsCopy(c.abs(f.Path), now, c.copyOf(side, f))
}

// Undo carries out the plans. First it saves all that they will overwrite, as
// the changes of a session in dir, so that the undo can be undone in turn.
// After an error nothing has changed. What cannot be put back moves from a plan's Steps to its Left.
func Undo(plans []*Plan, dir string) error {
	reverse := make([]*Changes, len(plans))
	for i, p := range plans {
		var err error
		if reverse[i], err = p.prepare(dir); err != nil {
			return err
		}
	}
	if err := save(dir, reverse); err != nil {
		return err
	}
	for i, p := range plans {
		p.apply()
		done := map[Path]bool{}
		for _, step := range p.Steps {
			done[step.Path] = true
		}
		reverse[i].Files = slices.DeleteFunc(reverse[i].Files, func(f *Change) bool { return !done[f.Path] })
	}
	_ = save(dir, reverse) // The first list serves as well: it only names a few files too many.
	return nil
}

func (p *Plan) prepare(dir string) (*Changes, error) {
	reverse := &Changes{Root: p.Root, Folder: p.Folder, dir: filepath.Join(dir, p.Folder)}
	if err := reverse.makeSides(); err != nil {
		return nil, err
	}
	// The user may have edited a file while the question waited.
	p.try(func(step Step) error {
		if now, _ := p.fileAt(step.Path); now != step.now {
			return errors.New(editedSince)
		}
		return nil
	})
	for _, step := range p.Steps {
		f := &Change{
			ID: step.ID, Path: step.Path, Before: State{step.now, step.now.hasContent()},
			After: step.Before, Ignored: step.Ignored, Withheld: step.Withheld,
		}
		if f.Before.Kept {
			if err := rescue(reverse.copyOf(before, f), p.abs(f.Path), step.now); err != nil {
				return nil, fmt.Errorf("keeping a copy of %s: %w", p.abs(f.Path), err)
			}
		}
		if f.After.Kept {
			if err := linkOrCopy(p.copyOf(before, step.Change), reverse.copyOf(after, f), f.After.Stat); err != nil {
				return nil, err
			}
		}
		reverse.Files = append(reverse.Files, f)
	}
	for _, folder := range p.folders {
		reverse.Folders = append(reverse.Folders, FolderChange{folder.Path, folder.After, folder.Before})
	}
	reverse.countLines()
	return reverse, nil
}

// rescue keeps a file that is about to go, even a huge one or one that its owner may not read.
func rescue(to, path string, stat Stat) error {
	link := func(dir int, name string) error { return unix.Linkat(dir, name, unix.AT_FDCWD, to, 0) }
	if stat.Size > diffLimit && stat.Perm()&0o400 != 0 && inParent(path, link) == nil {
		return nil
	}
	err := copyOut(to, path, stat)
	if errors.Is(err, os.ErrPermission) && chmod(path, stat.Perm()|0o400) == nil {
		err = errors.Join(copyOut(to, path, stat), chmod(path, stat.Perm()))
	}
	return err
}

// try keeps the steps for which do works.
func (p *Plan) try(do func(Step) error) {
	p.Steps = slices.DeleteFunc(p.Steps, func(step Step) bool {
		err := do(step)
		if err != nil {
			p.Left = append(p.Left, Left{step.Path, cause(err)})
		}
		return err != nil
	})
}

// apply removes before it makes, since a file and a folder may have swapped places.
func (p *Plan) apply() {
	p.try(func(step Step) error {
		if step.Before.Exists() {
			return nil
		}
		return inWritableParent(p.abs(step.Path), func(dir int, name string) error {
			return unix.Unlinkat(dir, name, 0)
		})
	})
	for _, folder := range slices.Backward(p.folders) {
		if folder.Before == nil {
			err := inWritableParent(p.abs(folder.Path), func(dir int, name string) error {
				return unix.Unlinkat(dir, name, unix.AT_REMOVEDIR)
			})
			p.leaveFolder(folder, err)
		}
	}
	for _, folder := range p.folders {
		if folder.After == nil {
			p.leaveFolder(folder, makeFolders(p.abs(folder.Path)))
		}
	}
	p.try(func(step Step) error {
		if !step.Before.Exists() {
			return nil
		}
		return p.restore(step)
	})
	for _, folder := range slices.Backward(p.folders) {
		if folder.Before != nil {
			p.leaveFolder(folder, chmod(p.abs(folder.Path), *folder.Before))
		}
	}
}

func (p *Plan) leaveFolder(folder FolderChange, err error) {
	if errors.Is(err, unix.ENOTEMPTY) {
		if n := len(p.LeftFolders); n > 0 && strings.HasPrefix(string(p.LeftFolders[n-1].Path), string(folder.Path)) {
			return // The folder in it is named already.
		}
		p.LeftFolders = append(p.LeftFolders, Left{folder.Path, "it holds ignored or newer files"})
	} else if err != nil {
		p.LeftFolders = append(p.LeftFolders, Left{folder.Path, cause(err)})
	}
}

// restore writes beside the file and renames, so it never writes through a link or leaves half a file.
func (p *Plan) restore(step Step) error {
	path := p.abs(step.Path)
	if err := makeFolders(filepath.Dir(path)); err != nil {
		return err
	}
	return inWritableParent(path, func(dir int, name string) error {
		temp := ".cplt-undo-" + rand.Text()
		err := createAt(dir, temp, p.copyOf(before, step.Change), step.Before.Stat)
		if err == nil {
			err = unix.Renameat(dir, temp, dir, name)
		}
		if err != nil {
			_ = unix.Unlinkat(dir, temp, 0)
		}
		return err
	})
}

func createAt(dir int, name, from string, stat Stat) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	if stat.IsLink() {
		target, err := io.ReadAll(source)
		if err != nil {
			return err
		}
		return unix.Symlinkat(string(target), dir, name)
	}
	fd, err := unix.Openat(dir, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), name)
	_, err = io.CopyN(file, source, stat.Size)
	return errors.Join(err, unix.Fchmod(fd, stat.Perm()), file.Close())
}
