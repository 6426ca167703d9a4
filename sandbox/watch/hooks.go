package watch

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cplt/classify/files"
	"cplt/policy"
	"cplt/policy/repo"
	"cplt/policy/safefile"
)

// hookSet is a protected path in a working tree, whose cover has come off or could never be put on.
// Git can write anything there, so a change is reported and not undone.
type hookSet struct {
	Path    string
	Missing bool                 // It was not there at launch, and git has not brought it.
	Before  map[string]signature // Its files, from before they could be changed.
}

type signature [sha256.Size]byte

// maxHooks bounds the files that are followed in one protected folder.
const maxHooks = 10_000

// signatures sums up each file and symlink at or below a path.
func signatures(root string) map[string]signature {
	all := map[string]signature{}
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case len(all) == maxHooks:
			return filepath.SkipAll
		case entry == nil || entry.IsDir() && err == nil || strings.Contains(path[len(root):], disarmedSuffix):
			return nil
		}
		content, _ := safefile.Read(path, maxSecret)
		target, _ := os.Readlink(path)
		if info, err := entry.Info(); err == nil && info.Mode()&0o100 != 0 {
			target += "\x00executable"
		}
		all[path] = sha256.Sum256(append(content, target...))
		return nil
	})
	return all
}

// followHooks notes the protected paths of the working trees as they are, before they can be changed.
func (w *Watch) followHooks(due func(hookPath) bool) (err error) {
	for _, h := range w.layout.hooks {
		if due(h) && w.hooks[h.path] == nil {
			w.hooks[h.path] = &hookSet{Path: h.path, Missing: h.missing, Before: signatures(h.path)}
			err = errors.Join(err, w.journal.append(record{Hooks: w.hooks[h.path]}))
		}
	}
	return err
}

// adoptHooks protects the missing paths that git has brought. Any other that appears is disarmed.
func (w *Watch) adoptHooks(at moment) (err error) {
	for i, h := range w.layout.hooks {
		if h.missing && safefile.Exists(h.path) && (at.gitWrites || tracks(w.layout.checkouts.around(h.path), h.path)) {
			w.layout.hooks[i].missing, w.hooks[h.path].Missing = false, false
			err = errors.Join(err, w.journal.append(record{Hooks: w.hooks[h.path]}))
		}
	}
	return err
}

// noteChangedHooks reports each protected file that is not as it was.
func (k *keeper) noteChangedHooks() {
	for _, root := range slices.Sorted(maps.Keys(k.hooks)) {
		set := k.hooks[root]
		now := signatures(set.Path)
		for _, path := range slices.Sorted(maps.Keys(now)) {
			if now[path] != set.Before[path] {
				k.mention(path, "The host runs or obeys this file, and it was changed during the session. "+
					"Read it first.")
			}
		}
		for _, path := range slices.Sorted(maps.Keys(set.Before)) {
			if _, left := now[path]; !left {
				k.mention(path, "The host ran or obeyed this file, and it was removed during the session.")
			}
		}
	}
}

// templates returns the user's own config, and the folder that git copies into a new repository.
func templates() (repo.Config, string) {
	config, _ := repo.Open(policy.Checkout{}).Config()
	dir := cmp.Or(os.Getenv("GIT_TEMPLATE_DIR"), config.Get("init.templatedir"), "/usr/share/git-core/templates")
	return config, repo.Entry{Value: dir}.Path("/")
}

// usersHook reports whether a hook is one that git init or git-lfs puts in every repository of the user's,
// or else whether it is empty or the beginning of one.
func usersHook(path string) (whole, begun bool) {
	_, dir := templates()
	template := filepath.Join(dir, "hooks", filepath.Base(path))
	if target, err := os.Readlink(path); err == nil {
		same, _ := os.Readlink(template)
		return target == same && filepath.IsAbs(target), false
	}
	content, err := safefile.Read(path, maxConfig)
	same, missing := safefile.Read(template, maxConfig)
	whole = err == nil && (missing == nil && bytes.Equal(content, same) || files.LFSHook(content))
	return whole, err == nil && !whole && bytes.HasPrefix(same, content)
}

// usersSetting reports whether the user's own config or templates give a key these values anyway.
func usersSetting(key string, values []string) bool {
	config, dir := templates()
	if path := filepath.Join(dir, "config"); safefile.Exists(path) {
		template, _ := repo.ConfigFile(path)
		config = slices.Concat(config, template)
	}
	// A relative include would name another file here.
	relative := repo.Entry{Key: key}.Includes()
	return !slices.ContainsFunc(values, func(value string) bool {
		return !slices.Contains(config.All(key), value) ||
			relative && !filepath.IsAbs(value) && !strings.HasPrefix(value, "~/")
	})
}
