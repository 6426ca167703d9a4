package watch

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"cplt/policy"
	"cplt/report/event"
)

const journalVersion = 1

// journal is what must be put right when the session ends. It is on disk before
// the host is changed, and locked for as long as its session lives.
type journal struct {
	Version int
	ID      string
	Started time.Time
	State   string
	Folder  string
	Scratch string
	Power   Power

	Writable  []string
	Trees     []*tree
	Checkouts []watchedIndex
	Known     map[string]bool   // The git folders found at launch, and whether each is covered.
	Absent    []string          // What the host would run or trust, and does not have.
	Restore   map[string][]byte // Files to put back as they were.
	Stubs     []stub
	Copies    []*privateCopy
	Pinned    []*pinnedRepo

	file    *os.File
	encoder *gob.Encoder
	changed bool
	retried bool // Its plants have been disarmed, and anything newer is the user's.
}

func journalDir(state string) string { return filepath.Join(state, "running") }

// save appends the journal's new state, so a full disk leaves the last one whole.
func (j *journal) save() (err error) {
	if j.file == nil {
		if j.file, err = createLocked(filepath.Join(journalDir(j.State), j.ID)); err != nil {
			return fmt.Errorf("starting the session's journal: %w", err)
		}
		j.encoder = gob.NewEncoder(j.file)
	}
	if err := j.encoder.Encode(j); err != nil {
		return fmt.Errorf("writing the session's journal: %w", err)
	}
	j.changed = false
	return nil
}

// createLocked tries again if another launch takes the new file for a dead session's.
func createLocked(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	for {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
		if err != nil {
			return nil, err
		}
		if err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX); err == nil && stillNamed(file) {
			return file, nil
		}
		file.Close()
		if err != nil {
			return nil, err
		}
	}
}

func stillNamed(file *os.File) bool {
	held, err := file.Stat()
	named, nameErr := os.Lstat(file.Name())
	return err == nil && nameErr == nil && os.SameFile(held, named)
}

func readJournal(r io.Reader) journal {
	var last journal
	for decoder := gob.NewDecoder(r); ; {
		var next journal
		if decoder.Decode(&next) != nil {
			return last
		}
		last = next
	}
}

// endedMode marks the journal of a session that has been disarmed and needs its index flags no more.
// A mode can be set on a full disk, and by another process than the one that wrote the journal.
const endedMode = 0o400

func hasEnded(file *os.File) bool {
	info, err := file.Stat()
	return err == nil && info.Mode().Perm() == endedMode
}

// laterError marks a failure that the user can mend, and whose work must not be given up.
type laterError struct{ error }

// isTemporary reports whether a failure is one of those, a full disk or a lock of git's.
func isTemporary(err error) bool {
	return errors.As(err, new(laterError)) || errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

// putOff leaves the journal, and the copies in the session's folder, for the next launch.
func (j *journal) putOff() {
	removeAll(j.Scratch)
	_ = j.file.Chmod(endedMode)
	j.file.Close()
}

// discard removes the session's folders, and then its journal.
func (j *journal) discard() {
	removeAll(j.Scratch)
	removeAll(j.Folder)
	if j.file != nil {
		_ = os.Remove(j.file.Name())
		j.file.Close()
	}
}

// removeAll also removes folders that a tool left read-only.
func removeAll(dir string) {
	if os.RemoveAll(dir) == nil {
		return
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(dir)
}

// eachOtherJournal calls visit with the journal file of every other session, and whether that session is dead.
func eachOtherJournal(state, id string, visit func(file *os.File, dead bool)) {
	entries, _ := os.ReadDir(journalDir(state))
	for _, entry := range entries {
		if entry.Name() == id {
			continue
		}
		if file, err := os.Open(filepath.Join(journalDir(state), entry.Name())); err == nil {
			visit(file, syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil && stillNamed(file))
			file.Close()
		}
	}
}

// Recover finishes the housekeeping of sessions that were killed.
func Recover(p *policy.Policy, record event.Recorder) {
	eachOtherJournal(p.Dirs.State, "", func(file *os.File, dead bool) {
		if !dead {
			return
		}
		w := &Watch{journal: readJournal(file), policy: p, record: record, checked: map[string]stamp{}}
		w.file, w.retried = file, hasEnded(file)
		if w.Version <= journalVersion {
			w.removeDrafts()
			w.finish()
		}
	})
}

// ownName is what a session calls its drafts and locks, so that they can be found after a crash.
func (j *journal) ownName() string { return ".cplt-" + j.ID }

func (j *journal) removeDrafts() {
	removeAll(filepath.Join(j.State, j.ownName()))
	for _, s := range j.Stubs {
		_ = os.Remove(filepath.Join(filepath.Dir(s.Path), j.ownName()))
	}
	for _, c := range j.Copies {
		if holder, _ := os.Readlink(c.Path + ".lock"); holder == j.ownName() {
			_ = os.Remove(c.Path + ".lock")
		}
	}
}

// exclusively makes sessions take turns at a repository's index and config. A child
// that inherits the lock keeps the turn, should it outlive a killed supervisor.
func (j *journal) exclusively(work func(lock *os.File) error) error {
	lock, err := os.OpenFile(filepath.Join(j.State, "flags.lock"), os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	return work(lock)
}
