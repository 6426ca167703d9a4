package watch

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"cplt/classify/files"
	"cplt/policy"
	"cplt/policy/plain"
	"cplt/policy/repo"
)

// maxSecret is the size past which a file is hidden without a look at it.
const maxSecret = 16 << 20

// maxHidden stays well below the 100,000 mounts that Linux allows a namespace.
const maxHidden = 20_000

// candidate is a path that is hidden unless git holds its content anyway.
type candidate struct {
	path   string
	dir    bool
	denied string // The deny.paths entry, which hides it regardless.
}

// hide covers the secret and denied paths that are not covered yet.
func (w *Watch) hide(found found) error {
	byCheckout := map[policy.Checkout][]candidate{}
	candidates := w.candidates(found)
	if !w.running() && len(candidates) > maxHidden {
		return fmt.Errorf("%d files are secret or denied by name, such as %s, and the limit is %d: move them out of the project, or start cplt in a folder without them",
			len(candidates), plain.Text(candidates[0].path), maxHidden)
	}
	checkouts := checkoutsByDir{"/": {}}
	for _, c := range candidates {
		checkout := checkouts.holding(c.path)
		byCheckout[checkout] = append(byCheckout[checkout], c)
	}
	if !w.running() { // The protected paths need the same care in git.
		for path := range w.covers {
			if checkout := checkouts.holding(path); checkout.Root != "" && !inGitDir(checkout, path) && byCheckout[checkout] == nil {
				byCheckout[checkout] = []candidate{}
			}
		}
	}
	for checkout, candidates := range byCheckout {
		if err := w.hideIn(checkout, candidates); err != nil {
			return err
		}
	}
	return nil
}

// checkoutsByDir remembers each folder's checkout, since secret files share most of their parents.
type checkoutsByDir map[string]policy.Checkout

// holding returns the innermost checkout around a resolved path, or the zero Checkout.
func (known checkoutsByDir) holding(path string) policy.Checkout {
	dir := filepath.Dir(path)
	checkout, ok := known[dir]
	if !ok {
		var err error
		if checkout, err = repo.At(dir); err != nil {
			checkout = known.holding(dir)
		}
		known[dir] = checkout
	}
	return checkout
}

func inGitDir(checkout policy.Checkout, path string) bool {
	return policy.Within(path, checkout.Root+"/.git") || policy.Within(path, checkout.CommonDir)
}

func (w *Watch) candidates(found found) []candidate {
	var named []string
	for _, rule := range w.policy.Files.Deny {
		// A pattern that reaches any depth has been matched by the scan, where it lies in a scanned tree.
		if !slices.ContainsFunc(w.Trees, func(t *tree) bool { return slices.Contains(t.Globs, rule.Pattern) }) {
			matches, _ := doublestar.FilepathGlob(rule.Pattern, doublestar.WithNoFollow())
			named = append(named, matches...)
		} else if base, rest := doublestar.SplitPattern(rule.Pattern); rest == "**" {
			named = append(named, base)
		}
	}
	candidates := map[string]candidate{}
	for i, name := range slices.Concat(found.hits, named) {
		if cover, covered := w.covers[name]; covered && cover.Kind == Hidden {
			continue
		}
		rule, denied := files.Denied(w.policy.Files.Deny, name)
		path := name
		info, err := os.Lstat(path)
		// What a symlink leads to is the secret, and the link then dangles by itself. The scan passes through none.
		if err == nil && (info.Mode().Type() == fs.ModeSymlink || i >= len(found.hits)) {
			path, _ = filepath.EvalSymlinks(name)
			info, err = os.Lstat(path)
		}
		if err != nil {
			continue
		}
		if !denied && (!info.Mode().IsRegular() || !w.secret(name, path)) {
			continue
		}
		if cover, covered := w.covers[path]; !covered || cover.Kind == ReadOnly || denied && cover.Kind != Hidden {
			candidates[path] = candidate{path: path, dir: info.IsDir(), denied: rule.Entry}
		}
	}
	if !w.running() {
		// A folder that cannot be listed could hold anything, and the agent could open it up.
		for _, path := range found.unreadable {
			candidates[path] = candidate{path: path, dir: true}
		}
	}
	return slices.Collect(maps.Values(candidates))
}

// secret reports whether a file with a secret's name needs a closer look.
func (w *Watch) secret(name, path string) bool {
	if !files.HiddenAsSecret(w.policy, name, path) {
		return false
	}
	if seen, ok := w.visible[path]; ok && (seen == stamp{} || seen == stampOf(path)) {
		return false
	}
	if w.isMovedEditable(path) {
		w.markEditable(path)
		return false
	}
	// There is no telling who made a new file. Tests make keys all the time, and env files seldom.
	return !w.running() || files.EnvFile(name) && stampOf(path).Size > 0
}

func (w *Watch) isMovedEditable(path string) bool {
	if len(w.editable) == 0 {
		return false
	}
	file := identityOf(path)
	was, ok := w.editable[file]
	return ok && file.born != 0 && !exists(was)
}

// markEditable takes a secret file for a part of the project, which the agent may edit.
func (w *Watch) markEditable(path string) {
	w.visible[path], w.editable[identityOf(path)] = stamp{}, path
}

func (w *Watch) hideIn(checkout policy.Checkout, candidates []candidate) error {
	var index repo.Index
	if checkout.Root != "" {
		if w.running() && exists(checkout.GitDir+"/index.lock") {
			// git is writing files that its index does not list yet. Only those that deny.paths names cannot wait.
			candidates = slices.DeleteFunc(candidates, func(c candidate) bool { return c.denied == "" })
		}
		var err error
		index, err = w.readIndex(checkout, candidates)
		if err != nil && !w.running() && policy.RepoAt(w.policy.Repos, checkout.Root) != nil {
			return err
		}
	}
	held := w.heldByGit(checkout, index, candidates)
	for _, c := range candidates {
		// Git may have removed one of its own since the scan.
		if held[c.path] || w.running() && !exists(c.path) {
			continue
		}
		if w.running() && w.Power == Mounts {
			w.attention(c.path, "This secret file appeared during the session, and was hidden from the agent from then on.", "")
		}
		w.cover(Cover{Path: c.path, Kind: Hidden, Dir: c.dir})
	}
	if checkout.Root == "" || !w.writable(checkout.GitDir) || w.Power == Nothing {
		return nil
	}
	if w.surveying() {
		w.foreseeExclude(checkout, index)
		return nil
	}
	pinned, err := w.pin(checkout, index)
	if err != nil {
		return err
	}
	w.warnOfCommitted(pinned, candidates)
	return nil
}

// heldByGit finds the files whose content is in the index: under their own
// path, or as the copy of a tracked file that a build or a setup step makes.
func (w *Watch) heldByGit(checkout policy.Checkout, index repo.Index, candidates []candidate) map[string]bool {
	tracked := map[string]bool{}
	for entry := range index.All() {
		tracked[filepath.Base(string(entry.Path))] = true
	}
	byHash := map[string][]string{}
	for _, c := range candidates {
		if c.denied != "" || !w.running() && !tracked[filepath.Base(c.path)] {
			continue
		}
		seen := stampOf(c.path)
		if content, err := repo.ReadFile(c.path, maxSecret); err == nil {
			hash := string(index.BlobHash(content))
			byHash[hash] = append(byHash[hash], c.path)
			w.visible[c.path] = seen
		}
	}
	held := map[string]bool{}
	if len(byHash) == 0 {
		return held
	}
	for entry := range index.All() {
		for _, path := range byHash[string(entry.Hash)] {
			if path == checkout.Root+"/"+string(entry.Path) {
				w.markEditable(path)
			}
			sameName := strings.HasSuffix("/"+string(entry.Path), "/"+filepath.Base(path))
			held[path] = held[path] || sameName || w.running()
		}
	}
	return held
}

func (w *Watch) warnOfCommitted(pinned *pinnedRepo, candidates []candidate) {
	for _, c := range candidates {
		if c.denied == "" || !pinned.tracks(c.path) {
			continue
		}
		warning := fmt.Sprintf("deny.paths: %s is hidden, but it is committed, so the agent can still read that version through git. Untrack it with git rm --cached, and replace the secret.",
			plain.Text(strings.TrimSpace(c.denied)))
		if !slices.Contains(w.Warnings, warning) {
			w.Warnings = append(w.Warnings, warning)
		}
	}
}
