package watch

import (
	"bytes"
	"encoding/hex"
	"io/fs"
	"slices"
	"strings"

	"cplt/classify/files"
	"cplt/policy"
	"cplt/policy/repo"
)

// pinnedRepo keeps git from seeing a cover as a change. Git cannot rewrite a
// covered file, so without this a branch switch would be reverted by the next commit.
type pinnedRepo struct {
	policy.Checkout
	Files map[string]*pinnedFile // By path in the repository.
	Tips  []string               // The commits that refs named at launch.
	Index stamp

	Spared    []string // While git runs as a sparse checkout, the names that it leaves out.
	Unstaging bool     // Git is moving the index, and is meant to leave the files as they are.
	Excluded  string   // What the private exclude file adds.
}

// pinnedFile is a covered file that git tracks, or has come to track.
type pinnedFile struct {
	Launch, Now blob // As the index had it; zero when untracked.
	Wanted      blob // As git would have left the file. It is Now, but for after an unstaging.
	Clean       bool // At launch, the host's file was as the index had it.
	Skip        bool // It needs git's skip-worktree flag.
	Skipped     bool // The flag is ours, or shared with another session.
}

type blob struct {
	Hash string
	Mode uint32
}

// staged is zero for a file that is only meant to be added.
func staged(entry repo.IndexEntry) blob {
	if entry.IntentToAdd {
		return blob{}
	}
	return blob{hex.EncodeToString(entry.Hash), entry.Mode}
}

func (r *pinnedRepo) inUse() bool { return len(r.Files) > 0 || r.Excluded != "" }

func (r *pinnedRepo) tracks(path string) bool {
	for name := range r.Files {
		if policy.Within(r.Root+"/"+name, path) {
			return true
		}
	}
	return false
}

func (r *pinnedRepo) readIndex() (repo.Index, error) {
	return repo.SelectIndex(r.Checkout, func(path []byte, _ uint32) bool { return r.Files[string(path)] != nil })
}

// readIndex keeps the entries that are covered or may come to be, those that may be a mask, and those that a secret file may be a copy of.
func (w *Watch) readIndex(checkout policy.Checkout, candidates []candidate) (repo.Index, error) {
	covered := w.coversIn(checkout)
	for _, c := range candidates {
		covered[strings.TrimPrefix(c.path, checkout.Root+"/")] = Cover{Dir: c.dir}
	}
	// Most entries can be passed over by their first letter.
	var starts [256]bool
	var criteria []string
	for name, cover := range covered {
		if cover.Dir || !files.Secret(name) {
			starts[name[0]], criteria = true, append(criteria, name)
		}
	}
	running := w.running()
	keep := func(path []byte, mode uint32) bool {
		name := path[bytes.LastIndexByte(path, '/')+1:]
		if mode == repo.ModeSymlink || files.Secret(string(name)) || running && bytes.Contains(name, []byte("env")) {
			return true
		}
		if len(path) == 0 || !starts[path[0]] {
			return false
		}
		_, ok := coverOver(covered, path)
		return ok
	}
	if running {
		return repo.SelectIndex(checkout, keep)
	}
	slices.Sort(criteria)
	return repo.RecallIndex(checkout, cacheVersion+strings.Join(criteria, "\x00"), keep)
}

// pin takes up the tracked files that lie under a cover.
func (w *Watch) pin(checkout policy.Checkout, index repo.Index) (*pinnedRepo, error) {
	i := slices.IndexFunc(w.Pinned, func(r *pinnedRepo) bool { return r.Checkout == checkout })
	if i < 0 {
		i = len(w.Pinned)
		w.Pinned = append(w.Pinned, &pinnedRepo{Checkout: checkout, Files: map[string]*pinnedFile{}, Index: stampOf(checkout.GitDir + "/index")})
	}
	r := w.Pinned[i]
	err := w.compare(r, index, true)
	if err == nil && !w.running() && len(r.Files) > 0 {
		var tips []byte
		tips, err = repo.Open(checkout).Run("rev-parse", "--revs-only", "--branches", "--remotes", "HEAD")
		r.Tips = strings.Fields(string(tips))
	}
	return r, err
}

// reconcile follows the index where git has moved it.
func (w *Watch) reconcile() error {
	for _, r := range w.Pinned {
		now := stampOf(r.GitDir + "/index")
		if now == r.Index || !r.inUse() {
			continue
		}
		index, err := w.indexWithoutMasks(r)
		if err == nil {
			err = w.compare(r, index, false)
		}
		if err != nil {
			return err
		}
		r.Index = now
	}
	return nil
}

// compare makes each covered file look to git as its index has it.
func (w *Watch) compare(r *pinnedRepo, index repo.Index, adopt bool) error {
	covered := w.coversIn(r.Checkout)
	listed := map[string]bool{}
	for entry := range index.All() {
		cover, ok := coverOver(covered, entry.Path)
		if !ok || entry.Stage != 0 || entry.IntentToAdd && cover.Kind != Hidden {
			continue
		}
		name, now := string(entry.Path), staged(entry)
		listed[name] = !entry.IntentToAdd
		file := r.Files[name]
		if file == nil {
			file = &pinnedFile{Clean: !exists(r.Root + "/" + name)}
			if adopt && r.Spared == nil {
				file = &pinnedFile{Launch: now, Now: now, Wanted: now, Clean: onDisk(r.Root+"/"+name, index) == now.Hash}
			}
			r.Files[name], w.changed = file, true
		}
		if err := w.follow(r, name, file, now, cover, index); err != nil {
			return err
		}
		if file.Skip && !entry.SkipWorktree {
			file.Skipped, w.changed = true, true
		}
	}
	for name, file := range r.Files {
		if !listed[name] && file.Now != (blob{}) {
			file.Now, file.Skip, w.changed = blob{}, false, true
			if !r.Unstaging {
				file.Wanted = blob{}
			}
		}
	}
	return w.exclude(r, covered, listed)
}

// follow shows the index's version of a file where the host's is another, or must not be seen.
func (w *Watch) follow(r *pinnedRepo, name string, file *pinnedFile, now blob, cover Cover, index repo.Index) error {
	path, moved := r.Root+"/"+name, file.Now != now
	file.Now, w.changed = now, w.changed || moved
	if moved && r.Unstaging {
		return nil
	} else if moved {
		file.Wanted = now
	}
	_, denied := files.Denied(w.policy.Files.Deny, path)
	secret := cover.Kind == Hidden && !cover.Dir && !denied
	switch {
	case cover.Kind == Hidden && (!secret || now == blob{}), now.Mode == repo.ModeSymlink && moved, now.Mode == repo.ModeGitlink:
		file.Skip = file.Skip || cover.Kind == Hidden || moved
		return nil
	case moved && !exists(path), w.Power != Mounts && (secret || moved):
		file.Skip = true
		return nil
	case !secret && (!moved || cover.Kind == ReadOnly && onDisk(path, index) == now.Hash):
		return nil
	}
	content, err := repo.Open(r.Checkout).Run("cat-file", "blob", now.Hash)
	if err != nil {
		return err
	}
	// Without the flag, git would stop at a file that it cannot write, as in git stash.
	file.Skip = file.Skip || secret
	delete(w.covers, path)
	copyName, err := w.writeCopy("", content, fs.FileMode(now.Mode).Perm())
	w.covers[path] = Cover{Path: path, Kind: Substitute, Copy: copyName, Fresh: w.running()}
	return err
}

func onDisk(path string, index repo.Index) string {
	content, err := repo.ReadFile(path, maxSecret)
	if err != nil {
		return ""
	}
	return hex.EncodeToString(index.BlobHash(content))
}

// coversIn returns the covers on a working tree, by path in the repository.
func (w *Watch) coversIn(checkout policy.Checkout) map[string]Cover {
	covered := map[string]Cover{}
	for path, cover := range w.covers {
		if name, ok := strings.CutPrefix(path, checkout.Root+"/"); ok && !strings.Contains("/"+name+"/", "/.git/") {
			covered[name] = cover
		}
	}
	return covered
}

func coverOver(covered map[string]Cover, name []byte) (Cover, bool) {
	for {
		if cover, ok := covered[string(name)]; ok {
			return cover, true
		}
		slash := bytes.LastIndexByte(name, '/')
		if slash < 0 {
			return Cover{}, false
		}
		name = name[:slash]
	}
}
