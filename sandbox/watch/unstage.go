package watch

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"strings"

	"cplt/policy/repo"
	"cplt/sandbox/warden"
)

// Withheld is where the symlink over a hidden file points. Nothing is there,
// so the file looks absent, and checking for it agrees with opening it.
const Withheld = warden.SessionDir + "/withheld-by-cplt"

// indexWithoutMasks reads the index once those symlinks have been taken out of it.
// No ignore rule keeps them out when git is forced, or when .gitignore says otherwise.
func (w *Watch) indexWithoutMasks(r *pinnedRepo) (repo.Index, error) {
	index, err := w.readIndex(r.Checkout, nil)
	if err != nil {
		return index, err
	}
	mask, empty := index.BlobHash([]byte(Withheld)), index.BlobHash(nil)
	var entries strings.Builder
	for entry := range index.All() {
		name := string(entry.Path)
		intended := entry.IntentToAdd && w.covers[r.Root+"/"+name].Kind == Hidden
		if entry.Mode != repo.ModeSymlink || !intended && !bytes.Equal(entry.Hash, mask) {
			continue
		}
		before := cmp.Or(r.Files[name], &pinnedFile{}).Now // Mode 0 removes the entry.
		fmt.Fprintf(&entries, "%o %s\t%s\x00", before.Mode, cmp.Or(before.Hash, fmt.Sprintf("%x", empty)), name)
	}
	if entries.Len() == 0 {
		return index, nil
	}
	if err := w.exclusively(func(lock *os.File) error { return r.updateIndex(lock, entries.String(), "--index-info") }); err != nil {
		return index, err
	}
	return w.readIndex(r.Checkout, nil)
}
