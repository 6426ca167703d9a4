package watch

import (
	"path/filepath"
	"strings"

	"cplt/policy"
	"cplt/policy/repo"
	"cplt/policy/safefile"
)

// checkoutsByDir remembers each folder's checkout, since the paths that are asked about share most of their parents.
type checkoutsByDir map[string]policy.Checkout

// checkoutsOf starts out knowing the folders of a scan's hits, since the scan saw which have a .git.
func checkoutsOf(trees []*tree, found found) checkoutsByDir {
	known, tops := checkoutsByDir{}, map[string]bool{"/": true}
	for _, t := range trees {
		tops[t.Root] = true
	}
	for _, link := range found.gitLinks {
		tops[filepath.Dir(link)] = true
	}
	for _, dir := range found.gitDirs {
		tops[filepath.Dir(dir.path)] = true
	}
	for _, hit := range found.hits {
		top := filepath.Dir(hit)
		for !tops[top] {
			top = filepath.Dir(top)
		}
		known[filepath.Dir(hit)] = known.holding(top + "/.git")
	}
	return known
}

// around returns the innermost checkout in whose working tree a resolved path lies, or the zero Checkout.
func (known checkoutsByDir) around(path string) policy.Checkout {
	checkout := known.holding(path)
	if policy.Within(path, checkout.Root+"/.git") || policy.Within(path, checkout.CommonDir) {
		return policy.Checkout{}
	}
	return checkout
}

func (known checkoutsByDir) holding(path string) policy.Checkout {
	dir := filepath.Dir(path)
	checkout, ok := known[dir]
	if !ok && dir != "/" {
		var err error
		if checkout, err = repo.At(dir); err != nil {
			checkout = known.holding(dir)
		}
		known[dir] = checkout
	}
	return checkout
}

// nameIn is a path's name in the index.
func nameIn(checkout policy.Checkout, path string) string {
	return strings.TrimPrefix(path, checkout.Root+"/")
}

// tracks reports whether the index has a file at or below a path.
func tracks(checkout policy.Checkout, path string) bool {
	if checkout.Root == "" {
		return false
	}
	name, found := nameIn(checkout, path), false
	_, _ = repo.SelectIndex(checkout, func(entry []byte, _ uint32) bool {
		found = found || policy.Within(string(entry), name)
		return false
	})
	return found
}

// locked reports whether a git, the session's or the user's, may be writing files that the index does not list yet.
func locked(checkout policy.Checkout) bool {
	return checkout.Root != "" && safefile.Exists(checkout.GitDir+"/index.lock")
}
