package home

import (
	"os"
	"path/filepath"
	"slices"

	"cplt/classify/files"
	"cplt/policy"
	"cplt/policy/defaults"
)

// Links returns what shows the grants in a home where there are no mounts: a symlink for each.
func (h *Home) Links() map[string]Entry {
	p := h.policy
	entries := map[string]Entry{}
	inHome := func(path string) bool { return p.Files.InOwnHome(p.Dirs.Home, filepath.Dir(path)) }
	for _, grant := range defaults.Shown(p) {
		closed := grant.Access == 0 && grant.Rule != policy.RuleHome && !grant.Concealed
		if _, denied := files.Denied(p.Files.Deny, grant.Path); denied || closed {
			continue
		}
		// The user's own symlinks lead to the places in this home.
		named := grant.At == "" &&
			slices.ContainsFunc(grant.Links, func(link policy.Link) bool { return inHome(link.Path) })
		for _, link := range grant.Links {
			if target := link.Target; named {
				if !filepath.IsAbs(target) {
					target = filepath.Join(filepath.Dir(link.Path), target)
				}
				entries[link.Path] = Entry{Kind: Symlink, Target: h.Source(target)}
			}
		}
		switch {
		case grant.Source != "": // The grant on that folder links to it.
		case grant.Concealed:
			h.showCopy(entries, grant.Path)
		case grant.At != "":
			entries[grant.At] = Entry{Kind: Symlink, Target: grant.Path}
		case grant.Rule == policy.RuleHome:
			entries[grant.Path] = Entry{Kind: Dir}
		case grant.Path == p.Dirs.Home || grant.Missing && !grant.Dir && !grant.Writable():
		case named, inHome(grant.Path), policy.Within(grant.Path, p.Dirs.Home):
			entries[grant.Path] = Entry{Kind: Symlink, Target: grant.Path}
		}
	}
	// A symlink shows all that lies below it.
	for path := range entries {
		for dir := filepath.Dir(path); dir != "/" && dir != p.Dirs.Home; dir = filepath.Dir(dir) {
			if entries[dir].Kind == Symlink {
				delete(entries, path)
			}
		}
	}
	return entries
}

// showCopy puts a copy in a withheld file's place. A tool's folder above it is then linked entry by entry.
func (h *Home) showCopy(entries map[string]Entry, file string) {
	var above []string
	for dir := filepath.Dir(file); dir != "/"; dir = filepath.Dir(dir) {
		above = append(above, dir)
	}
	for _, dir := range slices.Backward(above) {
		if entries[dir].Kind != Symlink || h.policy.Files.GrantAt(dir).Chosen() {
			continue
		}
		entries[dir] = Entry{Kind: Dir}
		listed, _ := os.ReadDir(dir)
		for _, entry := range listed {
			if path := filepath.Join(dir, entry.Name()); entries[path].Kind == "" {
				entries[path] = Entry{Kind: Symlink, Target: path}
			}
		}
	}
	entries[file] = Entry{Kind: copied}
}
