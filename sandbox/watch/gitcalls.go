package watch

import (
	"errors"
	"slices"
	"time"

	"cplt/policy/repo"
	"cplt/policy/snapshot/channel"
)

// NeedsGitCalls reports whether git must wait for AroundGit.
func (w *Watch) NeedsGitCalls() bool { return slices.ContainsFunc(w.Pinned, (*pinnedRepo).inUse) }

// AroundGit puts covered files in order for a git that runs in dir, and reports whether channel.AfterGit is due.
func (w *Watch) AroundGit(op channel.Op, dir string) (followUp bool) {
	select {
	case <-w.following: // The agent starts a moment before the watch does.
	case <-time.After(time.Second):
		return false
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	err := w.reconcile()
	if w.changed {
		w.apply(w.Covers())
	}
	for _, r := range w.Pinned {
		// Any call ends it, in case its shim was killed.
		r.Unstaging, w.changed = false, w.changed || r.Unstaging
	}
	if op != channel.BeforeGit && err == nil {
		checkout, _ := repo.Find(dir)
		if i := slices.IndexFunc(w.Pinned, func(r *pinnedRepo) bool { return r.Checkout == checkout && len(r.Files) > 0 }); i >= 0 {
			followUp, err = w.prepareFor(op, w.Pinned[i])
		}
	}
	w.complain(errors.Join(err, w.commit()))
	return followUp
}

func (w *Watch) prepareFor(op channel.Op, r *pinnedRepo) (followUp bool, err error) {
	switch op {
	case channel.BeforeMerge:
		return w.beginSparse(r)
	case channel.BeforeUnstage:
		r.Unstaging, w.changed = true, true
		return true, nil
	}
	if r.Spared == nil {
		return false, nil
	}
	return false, errors.Join(w.endSparse(r), w.save(), w.dropFlags(r, func(file *pinnedFile) bool { return !file.Skip }))
}
