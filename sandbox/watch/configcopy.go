package watch

import (
	"bytes"
	"path/filepath"

	"cplt/policy/safefile"
)

// gitHasLock reports whether git is editing the copy of its config. Git reads the copy only once it has the lock.
func (s *shadow) gitHasLock() bool {
	return s.Format == gitConfig && safefile.Exists(filepath.Join(s.Dir, s.Name)+".lock")
}

// renewConfig replaces the copy of git's config, and reports whether git left it alone meanwhile.
// It cannot take git's lock, since git would fail rather than wait.
func (s *shadow) renewConfig(content []byte) (alone bool, err error) {
	path := filepath.Join(s.Dir, s.Name)
	if s.gitHasLock() || stampOf(path) != s.Copy {
		return false, nil
	}
	return s.swapConfig(content)
}

// swapConfig saves an edit that it displaces. One that git has yet to finish may rest on the old copy,
// so that stays the one to compare with.
func (s *shadow) swapConfig(content []byte) (alone bool, err error) {
	displaced, err := swapIn(s.Dir, s.Name, content)
	if err != nil {
		return false, err
	}
	placed, locked := stampOf(filepath.Join(s.Dir, s.Name)), s.gitHasLock()
	now, _ := readBelow(s.Dir, s.Name)
	if alone = bytes.Equal(displaced, s.Last); !alone {
		_, err = s.out(Edit{Path: s.Path, Base: s.Base, Last: s.Last, Now: displaced, HostChanged: true, Final: true})
	}
	if locked || !bytes.Equal(now, content) {
		return false, err
	}
	s.Base, s.Last, s.Copy = content, content, placed
	return alone, err
}
