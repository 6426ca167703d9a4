package watch

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cplt/policy"
	"cplt/policy/plain"
	"cplt/policy/repo"
)

// releasePinned gives the pinned files back to the host's git.
func (w *Watch) releasePinned() (err error) {
	for _, r := range w.Pinned {
		if exists(r.GitDir) {
			err = errors.Join(err, w.endSparse(r))
			if r.inUse() && stampOf(r.GitDir+"/index") != r.Index {
				_, failure := w.indexWithoutMasks(r)
				err = errors.Join(err, failure)
			}
			err = errors.Join(err, w.settle(r), w.clearFlags(r))
		}
	}
	return err
}

// settle gives the host a covered file that git would have written, if its new
// version is from before the session. A version of the agent's is only reported.
func (w *Watch) settle(r *pinnedRepo) error {
	if len(r.Files) == 0 || stampOf(r.GitDir+"/index") == r.Index && !r.moved() {
		return nil
	}
	index, err := r.readIndex()
	if err != nil {
		return err
	}
	now := map[string]blob{}
	for entry := range index.All() {
		if r.Files[string(entry.Path)] != nil {
			now[string(entry.Path)] = staged(entry)
		}
	}
	git := repo.Open(r.Checkout)
	bases, _ := git.Run(append([]string{"merge-base", "--all", "HEAD"}, r.Tips...)...)
	genuine := func(name string, version blob) bool {
		return slices.ContainsFunc(strings.Fields(string(bases)), func(base string) bool {
			old, err := git.Run("ls-tree", "-z", base, "--", name)
			return err == nil && (len(old) == 0 && version == blob{} || bytes.HasPrefix(old, fmt.Appendf(nil, "%06o blob %s\t", version.Mode, version.Hash)))
		})
	}
	for name, file := range r.Files {
		path, want := r.Root+"/"+name, now[name]
		if unstaged := (want == file.Now || r.Unstaging) && want != file.Wanted; unstaged && (want == file.Launch || genuine(name, want)) {
			want = file.Wanted
		}
		if want == file.Launch || onDisk(path, index) == want.Hash {
			continue
		}
		untouched := file.Clean && onDisk(path, index) == file.Launch.Hash
		if untouched && want.Mode != repo.ModeSymlink && genuine(name, want) {
			err = errors.Join(err, checkOut(r.Checkout, name, want))
		} else {
			w.attention(path, "Git now has another version of this protected file than the one on disk. Read it before you check it out.",
				plain.Shell("git", "-C", r.Root, "diff", "-R", "--", name))
		}
	}
	return err
}

func (r *pinnedRepo) moved() bool {
	for _, file := range r.Files {
		if file.Now != file.Launch {
			return true
		}
	}
	return false
}

func checkOut(checkout policy.Checkout, name string, want blob) error {
	root, err := os.OpenRoot(checkout.Root)
	if err != nil {
		return err
	}
	defer root.Close()
	if want == (blob{}) {
		return root.Remove(name)
	}
	content, err := repo.Open(checkout).Run("cat-file", "blob", want.Hash)
	if err != nil {
		return err
	}
	if err := root.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	return replaceIn(root, name, content, fs.FileMode(want.Mode).Perm())
}
