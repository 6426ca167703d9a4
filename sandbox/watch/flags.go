package watch

import (
	"os"
	"strings"
	"time"

	"cplt/policy/repo"
)

// setFlags sets skip-worktree where it is due. A flag that the user had set is left alone, now and at the end.
func (w *Watch) setFlags() error {
	for _, r := range w.Pinned {
		if !r.wantsFlags() {
			continue
		}
		err := w.exclusively(func(lock *os.File) error {
			shared := w.flaggedByOthers(r, false)
			return r.updateFlags(lock, "--skip-worktree", func(name string, file *pinnedFile, flagged bool) bool {
				due := file.Skip || r.Spared != nil
				file.Skipped = file.Skipped || due && (!flagged || shared[name])
				return due && !flagged
			}, w.save)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// clearFlags clears the flags that no other session needs.
func (w *Watch) clearFlags(r *pinnedRepo) error {
	if !r.wantsFlags() {
		return nil
	}
	// A session that ends next must not leave the flags to this one.
	_ = w.file.Chmod(endedMode)
	err := w.dropFlags(r, func(*pinnedFile) bool { return true })
	if err != nil && exists(r.Root) {
		return laterError{err}
	}
	return nil
}

// dropFlags gives up our flag on some files.
func (w *Watch) dropFlags(r *pinnedRepo, done func(*pinnedFile) bool) error {
	err := w.exclusively(func(lock *os.File) error {
		needed := w.flaggedByOthers(r, true)
		return r.updateFlags(lock, "--no-skip-worktree", func(name string, file *pinnedFile, flagged bool) bool {
			return file.Skipped && flagged && !needed[name] && done(file)
		}, func() error { return nil })
	})
	for _, file := range r.Files {
		if err == nil && done(file) {
			file.Skipped, w.changed = false, true
		}
	}
	return err
}

func (r *pinnedRepo) wantsFlags() bool {
	for _, file := range r.Files {
		if file.Skip || file.Skipped {
			return true
		}
	}
	return r.Spared != nil
}

// flaggedByOthers returns the flags that other sessions have set or shared, or only those that running ones have.
func (w *Watch) flaggedByOthers(r *pinnedRepo, running bool) map[string]bool {
	shared := map[string]bool{}
	eachOtherJournal(w.State, w.ID, func(file *os.File, dead bool) {
		if running && (dead || hasEnded(file)) {
			return
		}
		for _, other := range readJournal(file).Pinned {
			for name, pinned := range other.Files {
				shared[name] = shared[name] || other.GitDir == r.GitDir && pinned.Skipped
			}
		}
	})
	return shared
}

// updateFlags runs git update-index on the files that pick chooses, after prepare.
func (r *pinnedRepo) updateFlags(lock *os.File, option string, pick func(name string, file *pinnedFile, flagged bool) bool, prepare func() error) error {
	index, err := r.readIndex()
	if err != nil {
		return err
	}
	var names strings.Builder
	for entry := range index.All() {
		if file := r.Files[string(entry.Path)]; file != nil && entry.Stage == 0 && pick(string(entry.Path), file, entry.SkipWorktree) {
			names.WriteString(string(entry.Path) + "\x00")
		}
	}
	if err := prepare(); err != nil || names.Len() == 0 {
		return err
	}
	return r.updateIndex(lock, names.String(), option, "--stdin")
}

func (r *pinnedRepo) updateIndex(lock *os.File, input string, options ...string) error {
	return whileLocked(r.GitDir+"/index.lock", func() error {
		cmd := repo.Open(r.Checkout).Command(append([]string{"update-index", "-z"}, options...)...)
		cmd.Stdin, cmd.ExtraFiles = strings.NewReader(input), []*os.File{lock}
		_, err := repo.Output(cmd)
		return err
	})
}

// whileLocked retries work for as long as it may be failing on a lock that another git holds briefly.
func whileLocked(lock string, work func() error) error {
	deadline := time.Now().Add(2 * time.Second)
	for unexplained := 0; ; time.Sleep(10 * time.Millisecond) {
		err := work()
		if !exists(lock) {
			unexplained++
		}
		if err == nil || unexplained > 5 || time.Now().After(deadline) {
			return err
		}
	}
}
