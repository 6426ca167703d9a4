package watch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"cplt/policy/safefile"
	"cplt/sandbox/warden"
)

const harmlessCommonDir = "./\n"

// stub is a harmless file that holds a place in a git folder while sessions run.
type stub struct{ Path, Content string }

// StubPaths lists the stubs, for whoever must remove them after a crash.
func (w *Watch) StubPaths() []string {
	var paths []string
	for _, s := range w.Stubs {
		paths = append(paths, s.Path)
	}
	return paths
}

// placeStubs shares each stub with the other sessions, since removing it would drop their mounts.
func (w *Watch) placeStubs() error {
	for _, s := range w.Stubs {
		if slices.ContainsFunc(w.stubs, func(held *os.File) bool { return held.Name() == s.Path }) {
			continue
		}
		file, err := s.place(filepath.Join(filepath.Dir(s.Path), w.ownName()))
		if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) {
			continue // Nor can the agent write there.
		} else if err != nil {
			return fmt.Errorf("protecting %s: %w", filepath.Dir(s.Path), err)
		}
		w.stubs = append(w.stubs, file)
	}
	return nil
}

func (s stub) place(draft string) (*os.File, error) {
	for {
		file, err := os.OpenFile(s.Path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
		if errors.Is(err, fs.ErrNotExist) {
			// git dies on an empty commondir, so the file appears whole.
			if err = s.create(draft); err == nil {
				continue
			}
		}
		if err != nil {
			return nil, err
		}
		if err := syscall.Flock(int(file.Fd()), syscall.LOCK_SH); err != nil {
			file.Close()
			return nil, err
		}
		if stillNamed(file) {
			if content, _ := safefile.Read(s.Path, maxConfig); string(content) == s.Content {
				return file, nil
			}
			file.Close()
			return nil, fmt.Errorf("%s sends git to another folder: look at it, then remove it", s.Path)
		}
		file.Close()
	}
}

// create may find that another session was first.
func (s stub) create(draftPath string) error {
	draft, err := os.OpenFile(draftPath, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.WriteString(s.Content)
	if err := errors.Join(err, draft.Chmod(0o644), draft.Close()); err != nil {
		return err
	}
	if err := os.Link(draftPath, s.Path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

func (k *keeper) removeStubs() {
	for _, s := range k.Stubs {
		if content, err := safefile.Read(s.Path, maxConfig); err == nil && string(content) == s.Content {
			warden.RemoveStub(s.Path)
		}
	}
}
