package watch

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cplt/policy"
	"cplt/policy/repo"
	"cplt/policy/route"
)

const maxConfig = 4 << 20

// protectGit covers everything that git would run or obey in the repositories found at launch.
func (w *Watch) protectGit(found found) error {
	for _, r := range w.policy.Repos {
		w.Known[r.GitDir], w.Known[r.CommonDir] = true, true
		for _, remote := range r.Remotes {
			// The next launch learns the default branch from it.
			head := filepath.Join(r.CommonDir, "refs/remotes", remote.Name, "HEAD")
			if content, err := repo.ReadFile(head, maxConfig); err == nil {
				w.Restore[head] = content
			}
		}
	}
	roots := []string{w.policy.Dirs.Project}
	for _, link := range found.gitLinks {
		w.protect(link)
		roots = append(roots, filepath.Dir(link))
	}
	for dir, covered := range w.Known {
		if covered {
			if err := w.protectGitDir(dir); err != nil {
				return err
			}
		}
		if filepath.Base(dir) == ".git" {
			roots = append(roots, filepath.Dir(dir))
		}
	}
	slices.Sort(roots)
	for _, root := range slices.Compact(roots) {
		if w.writable(root) {
			w.protectWorkTree(root)
		}
	}
	return nil
}

func (w *Watch) protectGitDir(dir string) error {
	if !w.writable(dir) {
		return w.conceal(dir + "/config")
	}
	if tree := worktreeLink(dir); tree != "" {
		if !w.writable(tree) {
			// Seen from inside, that worktree is missing, and git would prune it.
			w.protect(dir)
			return nil
		}
		w.protect(dir + "/gitdir")
		w.protect(dir + "/commondir")
		w.protectWorktreeConfig(dir, filepath.Dir(filepath.Dir(dir)))
		return nil
	}
	// A commondir file would send git to another config. This one changes nothing;
	// libgit2 needs the slash to read it as relative.
	w.holdPlace(stub{dir + "/commondir", harmlessCommonDir})
	w.protectWorktreeConfig(dir, dir)
	if err := errors.Join(w.ensure(dir+"/hooks", true), w.ensure(dir+"/config", false)); err != nil {
		return err
	}
	w.protectHooks(dir + "/hooks")
	return w.redirectConfig(dir + "/config")
}

// worktreeLink returns the .git file of the linked worktree that a git folder serves, or "".
func worktreeLink(dir string) string {
	if filepath.Base(filepath.Dir(dir)) != "worktrees" {
		return ""
	}
	back, err := repo.ReadFile(dir+"/gitdir", maxConfig)
	if err != nil {
		return ""
	}
	return route.Join(dir, string(bytes.TrimSpace(back)))
}

// protectNewWorktrees keeps git inside from pruning one that the user adds where the agent cannot see it.
func (w *Watch) protectNewWorktrees(found found) {
	for _, dir := range found.gitDirs {
		if _, known := w.Known[dir.path]; known {
			continue
		}
		if link := worktreeLink(dir.path); link != "" && !w.writable(link) {
			if checkout, _ := repo.At(filepath.Dir(link)); checkout.GitDir == dir.path {
				w.protect(dir.path)
			}
		}
	}
}

func (w *Watch) protectWorktreeConfig(dir, common string) {
	path := dir + "/config.worktree"
	if stampOf(path).Size == 0 && mentions(common+"/config", "worktreeconfig") {
		w.holdPlace(stub{Path: path})
	} else {
		w.protect(path)
	}
}

// mentions spares a run of git for each nested repository that has nothing to ask about.
func mentions(config string, words ...string) bool {
	content, _ := repo.ReadFile(config, maxConfig)
	lower := strings.ToLower(string(content))
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(lower, word) })
}

// protectWorkTree covers .cplt.toml, and the hooks and config that git takes from a working tree.
func (w *Watch) protectWorkTree(root string) {
	// A new one is harmless until the user accepts it, and a branch switch may bring it.
	if exists(root + "/.cplt.toml") {
		w.protect(root + "/.cplt.toml")
	}
	checkout, err := repo.At(root)
	if err != nil {
		return
	}
	w.Checkouts = append(w.Checkouts, watchedIndex{checkout, stampOf(checkout.GitDir + "/index")})
	inScope := slices.ContainsFunc(w.policy.Repos, func(r policy.Repo) bool { return r.Root == root })
	if !inScope && !mentions(checkout.CommonDir+"/config", "hookspath", "include", "fsmonitor") {
		return
	}
	config, _ := repo.Open(checkout).Config()
	for _, entry := range config {
		switch {
		case entry.Includes():
			w.protect(entry.Path(filepath.Dir(entry.File)))
		case entry.Key == "core.hookspath" && entry.Path(root) != root:
			w.protectHooks(entry.Path(root))
		case entry.Key == "core.fsmonitor" && strings.Contains(entry.Value, "/"):
			w.protect(entry.Path(root))
		}
	}
}

func (w *Watch) protectHooks(dir string) {
	w.protect(dir)
	hooks, _ := os.ReadDir(dir)
	for _, hook := range hooks {
		if hook.Type() == fs.ModeSymlink {
			w.protect(filepath.Join(dir, hook.Name()))
		}
	}
}

// protect makes a path read-only, with the symlinks that lead to it. One that is missing must stay so.
func (w *Watch) protect(path string) {
	target := route.Of(path)
	for _, link := range target.Links {
		if w.writable(link.Path) {
			w.cover(Cover{Path: link.Path, Kind: ReadOnly})
		}
	}
	switch grant := w.policy.Files.GrantAt(target.Path); {
	case !grant.Access.Has(policy.Write), grant.Path == target.Path && grant.Dir:
	case target.Missing:
		w.Absent = append(w.Absent, target.Path)
	default:
		w.cover(Cover{Path: target.Path, Kind: ReadOnly, Dir: target.Dir})
	}
}

// ensure makes a part of a git folder that git init would have made, so that there is something to cover.
func (w *Watch) ensure(path string, dir bool) error {
	if w.Power != Mounts || exists(path) {
		return nil
	}
	return w.within(path, func(root *os.Root, name string) error {
		if dir {
			return root.MkdirAll(name, 0o777)
		}
		return errors.Join(root.MkdirAll(filepath.Dir(name), 0o777), root.WriteFile(name, nil, 0o666))
	})
}
