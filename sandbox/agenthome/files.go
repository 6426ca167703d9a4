package agenthome

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"cplt/policy/safefile"
)

const (
	maxSettings = 16 << 20
	maxFile     = 2 << 30
)

// tree reads a folder, and never waits on a FIFO.
type tree func(name string, flag int, mode fs.FileMode) (*os.File, error)

func (t tree) Open(name string) (fs.File, error) {
	file, err := t(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	return file, nil
}

// regular opens a regular file of at most limit bytes.
func (t tree) regular(name string, limit int64) (*os.File, fs.FileInfo, error) {
	return safefile.OpenWith(safefile.Opener(t), name, limit)
}

func (t tree) read(name string) ([]byte, error) {
	return safefile.ReadWith(safefile.Opener(t), name, maxSettings)
}

// inside is the session's folder, out of which no symlink leads.
func (f *folder) inside() tree { return f.root.OpenFile }

// outside is the host's folder.
func (f *folder) outside() tree {
	return func(name string, flag int, mode fs.FileMode) (*os.File, error) {
		return os.OpenFile(filepath.Join(f.Host, name), flag, mode)
	}
}

func (f *folder) ownStamp(name string) stamp { return stampOf(f.root.Lstat(name)) }

// replace has create make a draft, which then takes a name's place in one step.
func (f *folder) replace(name string, create func(draft string) error) error {
	if err := safefile.MakeFolders(f.root, filepath.Dir(name)); err != nil {
		return err
	}
	draft := filepath.Join(filepath.Dir(name), ".cplt-"+rand.Text())
	err := create(draft)
	if info, missing := f.root.Lstat(name); err == nil && missing == nil && info.IsDir() {
		err = f.root.Rename(name, name+"."+f.ID)
	}
	if err == nil {
		err = f.root.Rename(draft, name)
	}
	if err != nil {
		_ = f.root.Remove(draft)
	}
	return err
}

func (f *folder) write(name string, content []byte) error {
	return f.copy(name, bytes.NewReader(content), 0o600)
}

func (f *folder) copy(name string, content io.Reader, mode fs.FileMode) error {
	return f.replace(name, func(draft string) error {
		file, err := f.root.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode.Perm()|0o600)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		return errors.Join(err, file.Close())
	})
}

func (f *folder) link(name, target string) error {
	return f.replace(name, func(draft string) error { return f.root.Symlink(target, draft) })
}

// keep stores a session's version of a file where only the user removes it, and says so.
func (f *folder) keep(name, reason string) error {
	file, _, err := f.inside().regular(name, maxFile)
	if err != nil {
		return nil // There is nothing to lose.
	}
	defer file.Close()
	host := filepath.Join(f.Host, name)
	kept := filepath.Join(f.policy.Dirs.State, "quarantine", f.ID, filepath.Base(f.Host), name)
	if err := saveAs(kept, file); err != nil {
		return err
	}
	f.attention(host, reason+" The session's version is in "+f.shown(kept)+".", "diff", host, kept)
	return nil
}

// saveAs writes a file on the host in one step.
func saveAs(path string, content io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".cplt-")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = io.Copy(draft, content)
	if err = errors.Join(err, draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}
