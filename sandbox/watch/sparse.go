package watch

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"cplt/policy/repo"
	"cplt/policy/snapshot/channel"
)

// A merge or rebase dies halfway at a file that git cannot replace. So the shim
// runs those as a sparse checkout of all but the covered files, and git then
// moves only their index entries. Nothing else turns the patterns on.
const (
	sparseHeading = "# Written by cplt for the length of one command.\n/*\n"
	sparseConfig  = "[core]\nsparseCheckout = true\nsparseCheckoutCone = false\n[sparse]\nexpectFilesOutsideOfPatterns = true\n"
)

func (r *pinnedRepo) sparseFile() string { return r.GitDir + "/info/sparse-checkout" }

// beginSparse reports whether git can now run as a sparse checkout.
func (w *Watch) beginSparse(r *pinnedRepo) (bool, error) {
	covered, others := w.coversIn(r.Checkout), w.flaggedByOthers(r, true)
	if r.Spared != nil || !r.mayBeSparse(covered, others) {
		return false, nil
	}
	r.Spared, w.changed = slices.Sorted(maps.Keys(covered)), true
	patterns := sparseHeading
	for _, name := range slices.Concat(r.Spared, slices.Collect(maps.Keys(others))) {
		if _, ours := covered[name]; ours || others[name] {
			patterns += "!/" + escapePattern(name) + "\n"
		}
	}
	err := errors.Join(w.commit(), os.WriteFile(filepath.Join(w.Folder, channel.SparseConfig), []byte(sparseConfig), 0o644))
	if err == nil {
		err = w.within(r.sparseFile(), func(root *os.Root, name string) error {
			return errors.Join(root.MkdirAll(filepath.Dir(name), 0o777), replaceIn(root, name, []byte(patterns), 0o666))
		})
	}
	return err == nil, err
}

// mayBeSparse is false where that would undo the user's own patterns or flags, or overlook their edit.
func (r *pinnedRepo) mayBeSparse(covered map[string]Cover, flaggedByOthers map[string]bool) bool {
	config, _ := repo.Open(r.Checkout).Config()
	if ours, err := r.hasOurPatterns(); !ours && !errors.Is(err, fs.ErrNotExist) || config.IsTrue("core.sparsecheckout") {
		return false
	}
	index, err := repo.ReadIndex(r.Checkout)
	for entry := range index.All() {
		name := string(entry.Path)
		file := r.Files[name]
		switch {
		case file != nil && file.Skip:
		case entry.SkipWorktree && !flaggedByOthers[name]:
			return false
		case file != nil && file.Wanted != file.Now:
			return false
		case file != nil && covered[name].Kind != Substitute && entry.Mode != repo.ModeSymlink && onDisk(r.Root+"/"+name, index) != file.Now.Hash:
			return false
		}
	}
	return err == nil
}

func (r *pinnedRepo) hasOurPatterns() (bool, error) {
	content, err := repo.ReadFile(r.sparseFile(), maxSecret)
	return bytes.HasPrefix(content, []byte(sparseHeading)), err
}

// endSparse removes the patterns, and takes the flags that git set under them for ours.
func (w *Watch) endSparse(r *pinnedRepo) error {
	if r.Spared == nil {
		return nil
	}
	if ours, _ := r.hasOurPatterns(); ours {
		_ = w.within(r.sparseFile(), func(root *os.Root, name string) error {
			return errors.Join(root.Remove(name), root.Remove(filepath.Dir(name))) // The folder only if it is empty.
		})
	}
	spared := map[string]Cover{}
	for _, name := range r.Spared {
		spared[name] = Cover{}
	}
	index, err := repo.SelectIndex(r.Checkout, func(path []byte, _ uint32) bool {
		_, ok := coverOver(spared, path)
		return ok
	})
	for entry := range index.All() {
		name := string(entry.Path)
		if r.Files[name] == nil {
			r.Files[name] = &pinnedFile{Clean: !exists(r.Root + "/" + name)}
		}
		if file := r.Files[name]; entry.SkipWorktree && (!file.Skip || file.Launch == blob{}) {
			file.Skipped = true
		}
	}
	r.Spared, w.changed = nil, true
	return err
}
