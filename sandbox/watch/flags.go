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
		err := w.exclusively(func() error {
			shared := w.flaggedByOthers(r)
			return r.updateFlags("--skip-worktree", func(name string, file *pinnedFile, flagged bool) bool {
				file.Skipped = file.Skipped || file.Skip && (!flagged || shared[name])
				return file.Skip && !flagged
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
	return w.exclusively(func() error {
		shared := w.flaggedByOthers(r)
		err := r.updateFlags("--no-skip-worktree", func(name string, file *pinnedFile, flagged bool) bool {
			return file.Skipped && flagged && !shared[name]
		}, func() error { return nil })
		if err == nil && w.encoder != nil {
			// A session that ends next must not leave the flags to this one.
			clear(r.Files)
			_ = w.save()
		}
		return err
	})
}

func (r *pinnedRepo) wantsFlags() bool {
	for _, file := range r.Files {
		if file.Skip || file.Skipped {
			return true
		}
	}
	return false
}

func (w *Watch) flaggedByOthers(r *pinnedRepo) map[string]bool {
	shared := map[string]bool{}
	others(w.State, w.ID, func(file *os.File, dead bool) {
		for _, other := range readJournal(file).Pinned {
			for name, pinned := range other.Files {
				shared[name] = shared[name] || !dead && other.GitDir == r.GitDir && pinned.Skipped
			}
		}
	})
	return shared
}

// updateFlags runs git update-index on the files that pick chooses, after prepare.
func (r *pinnedRepo) updateFlags(option string, pick func(name string, file *pinnedFile, flagged bool) bool, prepare func() error) error {
	index, err := repo.ReadIndex(r.Checkout)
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
	return whileLocked(r.GitDir+"/index.lock", func() error {
		cmd := repo.Open(r.Checkout).Command("update-index", option, "-z", "--stdin")
		cmd.Stdin = strings.NewReader(names.String())
		_, err := repo.Output(cmd)
		return err
	})
}

// whileLocked retries work for as long as it may be failing on a lock that another git holds briefly.
func whileLocked(lock string, work func() error) error {
	deadline := time.Now().Add(2 * time.Second)
	for unexplained := 0; ; time.Sleep(10 * time.Millisecond) {
		err := work()
		if stampOf(lock) == (stamp{}) {
			unexplained++
		}
		if err == nil || unexplained > 5 || time.Now().After(deadline) {
			return err
		}
	}
}
