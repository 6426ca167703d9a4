package watch

import (
	"encoding/gob"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gofrs/flock"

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
		if file.Close(); err != nil {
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

// discard removes the session's folders. A journal with work left stays, for the next launch.
func (j *journal) discard(done bool) {
	removeAll(j.Scratch)
	removeAll(j.Folder)
	if j.file != nil {
		if done {
			_ = os.Remove(j.file.Name())
		}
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

// others calls visit with the journal file of every other session, and whether that session is dead.
func others(state, id string, visit func(file *os.File, dead bool)) {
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
	others(p.Dirs.State, "", func(file *os.File, dead bool) {
		if !dead {
			return
		}
		w := &Watch{journal: readJournal(file), policy: p, record: record, checked: map[string]stamp{}}
		if w.file = file; w.Version <= journalVersion {
			w.finish()
			_ = os.Remove(file.Name())
		}
	})
}

// exclusively keeps sessions from setting and clearing the same index flags at once.
func (j *journal) exclusively(work func() error) error {
	lock := flock.New(filepath.Join(j.State, "flags.lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	return work()
}
