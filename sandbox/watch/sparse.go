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
)

// A merge or rebase dies halfway at a file that git cannot replace. So the shim
// runs those as a sparse checkout of all but the covered files, and git then
// moves only their index entries. Nothing else turns the patterns on.
const sparseHeading = "# Written by cplt for the length of a session.\n/*\n"

func (r *pinnedRepo) sparseFile() string { return r.GitDir + "/info/sparse-checkout" }

// BeforeCheckout reports whether git, about to write the tree that holds dir, can be a sparse checkout.
func (w *Watch) BeforeCheckout(dir string) bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	checkout, _ := repo.Find(dir)
	i := slices.IndexFunc(w.Pinned, func(r *pinnedRepo) bool { return r.Checkout == checkout })
	if i < 0 || len(w.Pinned[i].Files) == 0 || !w.running() {
		return false
	}
	r := w.Pinned[i]
	if !r.mayBeSparse() {
		return false
	}
	for _, file := range r.Files {
		w.changed = w.changed || !file.Skip && file.Now != blob{}
		file.Skip = file.Skip || file.Now != blob{}
	}
	w.changed, r.Sparse = w.changed || !r.Sparse, true
	patterns := sparseHeading
	for _, name := range slices.Sorted(maps.Keys(w.coversIn(r.Checkout))) {
		patterns += "!/" + escapePattern(name) + "\n"
	}
	err := w.commit()
	if err == nil {
		err = w.within(r.sparseFile(), func(root *os.Root, name string) error {
			return errors.Join(root.MkdirAll(filepath.Dir(name), 0o777), replaceIn(root, name, []byte(patterns), 0o666))
		})
	}
	w.complain(err)
	return err == nil
}

// mayBeSparse is false where the user has patterns or flags of their own, which ours would undo.
func (r *pinnedRepo) mayBeSparse() bool {
	config, _ := repo.Open(r.Checkout).Config()
	if ours, err := r.hasOurPatterns(); !ours && !errors.Is(err, fs.ErrNotExist) || config.IsTrue("core.sparsecheckout") {
		return false
	}
	index, err := repo.ReadIndex(r.Checkout)
	for entry := range index.All() {
		if entry.SkipWorktree && r.Files[string(entry.Path)] == nil {
			return false
		}
	}
	return err == nil
}

func (r *pinnedRepo) hasOurPatterns() (bool, error) {
	content, err := repo.ReadFile(r.sparseFile(), maxSecret)
	return bytes.HasPrefix(content, []byte(sparseHeading)), err
}

func (w *Watch) removePatterns(r *pinnedRepo) {
	if ours, _ := r.hasOurPatterns(); ours && r.Sparse {
		_ = w.within(r.sparseFile(), func(root *os.Root, name string) error {
			return errors.Join(root.Remove(name), root.Remove(filepath.Dir(name))) // The folder only if it is empty.
		})
	}
}
