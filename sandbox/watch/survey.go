package watch

import (
	"errors"
	"slices"

	"cplt/classify/files"
	"cplt/policy"
	"cplt/policy/repo"
)

// Survey returns the marks that a launch would find, and changes nothing. mounts says whether that launch could mount.
func Survey(p *policy.Policy, mounts bool) (files.Marks, error) {
	w := newWatch(p, Options{Power: Denials})
	w.foreseeMounts = mounts
	err := w.survey()
	return w.Marks(), err
}

// surveying reports whether there is no session, and so no folder for copies.
func (w *Watch) surveying() bool { return w.Folder == "" }

// foreseeExclude marks the exclude file where a launch would mount a copy over it.
func (w *Watch) foreseeExclude(checkout policy.Checkout, index repo.Index) {
	untracked := w.coversIn(checkout)
	for entry := range index.All() {
		delete(untracked, string(entry.Path))
	}
	for _, cover := range untracked {
		if cover.Kind == Hidden && w.foreseeMounts {
			w.cover(Cover{Path: checkout.CommonDir + "/info/exclude", Kind: ReadOnly})
		}
	}
}

func (w *Watch) survey() error {
	for _, grant := range w.policy.Files.Grants {
		w.noteGrant(grant)
	}
	found := w.scan()
	for _, dir := range found.gitDirs {
		w.Known[dir.path] = !dir.bare
	}
	if err := errors.Join(w.protectGit(found), w.copyFiles()); err != nil {
		return err
	}
	return w.hide(found)
}

func (w *Watch) noteGrant(grant policy.Grant) {
	writable := grant.Access.Has(policy.Write)
	if writable {
		w.Writable = append(w.Writable, grant.Path)
	}
	switch {
	case grant.Rule == policy.RuleCredentials:
		if !grant.Dir { // The view leaves it out, until the host writes it anew.
			w.cover(Cover{Path: grant.Path, Kind: Hidden})
		}
		if _, plantable := w.writableTree(grant.Path); plantable && grant.Missing && !grant.Dir {
			w.Absent = append(w.Absent, grant.Path)
		}
	case grant.Missing:
		if grant.Rule == policy.RuleHostRun {
			w.Absent = append(w.Absent, grant.Path)
		}
	case grant.Rule == policy.RuleHostRun:
		w.cover(Cover{Path: grant.Path, Kind: ReadOnly, Dir: grant.Dir})
	case grant.Chosen() && grant.Dir && grant.Rule != "allow.exec":
		if !slices.ContainsFunc(w.Trees, func(t *tree) bool { return policy.Within(grant.Path, t.Root) && t.reaches(grant.Path) }) {
			isGit := slices.ContainsFunc(w.policy.Repos, func(r policy.Repo) bool { return r.CommonDir == grant.Path })
			w.Trees = append(w.Trees, &tree{Root: grant.Path, IsGit: isGit, Globs: deepGlobs(w.policy.Files.Deny, grant.Path)})
		}
	}
}
