package watch

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cplt/classify/git"
	"cplt/policy"
	"cplt/policy/defaults"
	"cplt/policy/repo"
	"cplt/policy/safefile"
	"cplt/policy/symlinks"
)

const maxConfig = 4 << 20

// layout is what the host would run or obey in the granted trees, as a launch finds it. Finding it changes nothing.
type layout struct {
	policy *policy.Policy
	repos  []policy.Repo
	places
	fixed     []finding
	hooks     []hookPath
	foreign   []string  // The config files of the repositories that the agent cannot write.
	required  []finding // What git init would have made, and must exist to be covered.
	checkouts checkoutsByDir
}

// places are the part of a layout that disarming needs, and so are journaled.
type places struct {
	Known     map[string]bool   // The git folders, and whether each is covered.
	Covered   []string          // Their config.worktree files that are.
	Configs   map[string][]byte // The config of each that the agent can write.
	Unlisted  []string          // The folders that could not be searched, and are hidden.
	Absent    []string          // What the host would run or trust, and does not have.
	Heads     map[string][]byte // Each remote's note of its default branch.
	Checkouts []policy.Checkout
	Stubs     []stub
}

// hookPath is a file or folder in a working tree that the host would run or obey.
type hookPath struct {
	path    string
	missing bool
}

// findLayout surveys all that a session is granted.
func findLayout(p *policy.Policy, found found) *layout {
	return layoutOf(p, found, p.Repos, []string{p.Dirs.Project})
}

// layoutOf surveys what a scan has found, and with it some repositories in scope and working trees.
func layoutOf(p *policy.Policy, found found, repos []policy.Repo, roots []string) *layout {
	l := &layout{policy: p, repos: repos, checkouts: checkoutsByDir{}}
	l.places = places{
		Known: map[string]bool{}, Configs: map[string][]byte{}, Heads: map[string][]byte{}, Unlisted: found.unreadable,
	}
	for _, dir := range found.unreadable { // It could hold anything, and the agent could open it up.
		l.fixed = append(l.fixed, finding{path: dir, dir: true, reason: denied, root: l.checkouts.around(dir).Root})
	}
	for _, grant := range p.Files.Grants {
		l.noteGrant(grant)
	}
	for _, dir := range found.gitDirs {
		l.Known[dir.path] = !dir.bare
	}
	for _, r := range repos {
		l.Known[r.GitDir], l.Known[r.CommonDir] = true, true
		for _, remote := range r.Remotes {
			head := filepath.Join(r.CommonDir, "refs/remotes", remote.Name, "HEAD")
			if content, err := safefile.Read(head, maxConfig); err == nil {
				l.Heads[head] = content
			}
		}
	}
	for _, file := range found.gitLinks {
		l.protect(file, l.tie(filepath.Dir(file)))
		roots = append(roots, filepath.Dir(file))
	}
	for dir, covered := range l.Known {
		if covered {
			l.protectGitDir(dir)
		}
		if isDotGit(filepath.Base(dir)) {
			roots = append(roots, filepath.Dir(dir))
		}
	}
	slices.Sort(roots)
	for _, root := range slices.Compact(roots) {
		if p.Files.Writable(root) {
			l.protectWorkTree(root)
		}
	}
	return l
}

func (l *layout) noteGrant(grant policy.Grant) {
	switch {
	case grant.GitWrites:
		l.fixed = append(l.fixed, finding{path: grant.Path, dir: true, reason: outer})
	case grant.Rule == policy.RuleCredentials && !grant.Dir:
		// The view leaves it out, until the host writes it anew.
		l.fixed = append(l.fixed, finding{path: grant.Path, reason: denied})
		if _, plantable := writableTree(l.policy.Files, grant.Path); plantable && grant.Missing {
			l.Absent = append(l.Absent, grant.Path)
		}
	case grant.Rule == policy.RuleHostRun:
		l.add(symlinks.Resolved{Path: grant.Path, Dir: grant.Dir, Missing: grant.Missing}, hook)
	}
}

// tie gives the reason for the files that tie a checkout to its git folder. Git may remove any but one in scope.
func (l *layout) tie(root string) reason {
	if l.inScope(root) {
		return internal
	}
	return link
}

func (l *layout) inScope(root string) bool {
	return slices.ContainsFunc(l.repos, func(r policy.Repo) bool { return r.Root == root })
}

func (l *layout) protectGitDir(dir string) {
	if defaults.LocksGitCrypt(l.policy, dir) {
		l.fixed = append(l.fixed, finding{path: dir + "/git-crypt", dir: true, reason: denied})
	}
	switch tree := worktreeLink(dir); {
	case !l.policy.Files.Writable(dir):
		l.foreign = append(l.foreign, dir+"/config")
	case tree != "" && !l.policy.Files.Writable(tree):
		// Seen from inside, that worktree is missing, and git would prune it.
		l.protect(dir, internal)
	case tree != "":
		why := l.tie(filepath.Dir(tree))
		l.protect(dir+"/gitdir", why)
		l.protect(dir+"/commondir", why)
		l.Known[dir] = why == internal // Without its commondir, git would obey a config there.
		l.protectWorktreeConfig(dir, filepath.Dir(filepath.Dir(dir)))
	default:
		// A commondir file would send git to another config. This one changes nothing;
		// libgit2 needs the slash to read it as relative.
		l.holdPlace(stub{dir + "/commondir", harmlessCommonDir})
		l.protectWorktreeConfig(dir, dir)
		l.require(dir+"/hooks", true)
		l.protectLinkedHooks(dir + "/hooks")
		l.require(dir+"/config", false)
		config := symlinks.Of(dir + "/config").Path
		l.Configs[config], _ = safefile.Read(config, maxConfig)
	}
}

// require protects a part of a git folder, which a launch with mounts makes if it is missing.
func (l *layout) require(path string, dir bool) {
	if safefile.Exists(path) || !l.policy.Can().Mounts {
		l.protect(path, hook)
		return
	}
	f := finding{path: path, dir: dir}
	l.fixed, l.required = append(l.fixed, f), append(l.required, f)
}

// holdPlace protects a path that may not exist. Only a mount needs something there.
func (l *layout) holdPlace(s stub) {
	l.fixed = append(l.fixed, finding{path: s.Path})
	if l.policy.Can().Mounts {
		l.Stubs = append(l.Stubs, s)
	}
}

// worktreeLink returns the .git file of the linked worktree that a git folder serves, or "".
func worktreeLink(dir string) string {
	if filepath.Base(filepath.Dir(dir)) != "worktrees" {
		return ""
	}
	back, err := safefile.Read(dir+"/gitdir", maxConfig)
	if err != nil {
		return ""
	}
	return symlinks.Join(dir, string(bytes.TrimSpace(back)))
}

// protectNewWorktrees keeps git inside from pruning one that the user adds where the agent cannot see it.
func (l *layout) protectNewWorktrees(found found) {
	for _, dir := range found.gitDirs {
		if _, known := l.Known[dir.path]; known {
			continue
		}
		if tree := worktreeLink(dir.path); tree != "" && !l.policy.Files.Writable(tree) {
			if checkout, _ := repo.At(filepath.Dir(tree)); checkout.GitDir == dir.path {
				l.protect(dir.path, internal)
			}
		}
	}
}

func (l *layout) protectWorktreeConfig(dir, common string) {
	switch path := dir + "/config.worktree"; {
	case stampOf(path).Size == 0 && (!l.policy.Can().Mounts || mentions(common+"/config", "worktreeconfig")):
		l.holdPlace(stub{Path: path})
		l.Covered = append(l.Covered, path)
	case safefile.Exists(path):
		l.protect(path, internal)
		l.Covered = append(l.Covered, path)
	}
}

// mentions spares a run of git for each nested repository that has nothing to ask about.
func mentions(config string, words ...string) bool {
	content, _ := safefile.Read(config, maxConfig)
	lower := strings.ToLower(string(content))
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(lower, word) })
}

// protectWorkTree covers .cplt.toml, and the hooks and config that git takes from a working tree.
func (l *layout) protectWorkTree(root string) {
	// A new one is harmless until the user accepts it.
	if path := filepath.Join(root, repoConfig); safefile.Exists(path) {
		l.protect(path, hook)
	}
	checkout, err := repo.At(root)
	if err != nil {
		return
	}
	l.Checkouts = append(l.Checkouts, checkout)
	if !l.inScope(root) && !mentions(checkout.CommonDir+"/config", "hookspath", "include", "fsmonitor") {
		return
	}
	config, _ := repo.Open(checkout).Config()
	for _, entry := range config {
		switch {
		case entry.Includes():
			l.protect(entry.Path(filepath.Dir(entry.File)), hook)
		case entry.Key == "core.hookspath" && entry.Path(root) != root:
			l.protect(entry.Path(root), hook)
			l.protectLinkedHooks(entry.Path(root))
		case entry.Key == "core.fsmonitor" && strings.Contains(entry.Value, "/"):
			l.protect(entry.Path(root), hook)
		}
	}
}

const repoConfig = ".cplt.toml"

func (l *layout) protectLinkedHooks(dir string) {
	hooks, _ := os.ReadDir(dir)
	for _, entry := range hooks {
		if entry.Type() == fs.ModeSymlink {
			l.protect(filepath.Join(dir, entry.Name()), hook)
		}
	}
}

// protect makes a path read-only, with the symlinks that lead to it. One that is missing must stay so.
func (l *layout) protect(path string, why reason) {
	target := symlinks.Of(path)
	for _, symlink := range target.Links {
		if l.policy.Files.Writable(symlink.Path) {
			l.add(symlinks.Resolved{Path: symlink.Path}, why)
		}
	}
	grant := l.policy.Files.GrantAt(target.Path)
	if grantedByName := grant.Path == target.Path && grant.Dir; grant.Writable() && !grantedByName {
		l.add(target, why)
	}
}

// add takes a hook outside every writable working tree for one of git's internals.
func (l *layout) add(target symlinks.Resolved, why reason) {
	if why == hook {
		root := l.checkouts.around(target.Path).Root
		if root != "" && l.policy.Files.Writable(root) {
			l.hooks = appendNew(l.hooks, hookPath{target.Path, target.Missing})
			return
		}
		why = internal
	}
	if target.Missing {
		l.Absent = appendNew(l.Absent, target.Path)
	} else {
		l.fixed = appendNew(l.fixed, finding{path: target.Path, dir: target.Dir, reason: why})
	}
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// findings returns the protected paths as they are now.
func (l *layout) findings() []finding {
	all := slices.Clone(l.fixed)
	for _, h := range l.hooks {
		// One whose folder the agent has shut is still there.
		info, err := os.Lstat(h.path)
		if h.missing || err != nil && !errors.Is(err, fs.ErrPermission) {
			continue
		}
		checkout := l.checkouts.around(h.path)
		f := finding{path: h.path, dir: err == nil && info.IsDir(), reason: hook, root: checkout.Root}
		if !l.policy.Can().Mounts && tracks(checkout, h.path) {
			f.standing = git.Held
		}
		all = append(all, f)
	}
	return all
}
