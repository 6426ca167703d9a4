package git

import (
	"cmp"
	"slices"
	"strings"

	"cplt/policy"
)

// lease is one --force-with-lease: of a ref or of all, and with or without the commit that is expected there.
type lease struct{ ref, expected string }

func (l lease) covers(ref string) bool { return l.ref == "" || slices.Contains(fullNames(l.ref), ref) }

// discardsOnlyOwn reports whether an update that a lease alone forces keeps
// every commit but those of own. The lease has git stop if the remote has others.
func (pr *prediction) discardsOnlyOwn(ref string, own policy.Pushed) bool {
	held, leased := pr.leased[ref]
	if !leased {
		return false
	}
	tracking := "refs/remotes/" + pr.remote + "/" + strings.TrimPrefix(ref, heads)
	if slices.Contains(pr.refs, tracking) {
		held.expected = cmp.Or(held.expected, tracking)
	}
	if held.expected == "" {
		return true // The ref must be new.
	}
	kept := pr.ask("rev-parse", "--verify", "--quiet", "--end-of-options", held.expected+"^{commit}")
	switch kept {
	case "":
		return false
	case own.Tip:
		kept = own.Base
	}
	return kept == "" || (!pr.earlier.Rewrote || kept == own.Base) &&
		pr.ask("merge-base", "--end-of-options", kept, pr.sources[ref]) == kept
}
