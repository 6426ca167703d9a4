package watch

import (
	"cmp"
	"path/filepath"
	"slices"

	"cplt/classify/files"
	"cplt/classify/git"
	"cplt/classify/git/gitline"
	"cplt/policy"
)

// reason is why a path is not left as it is.
type reason uint8

const (
	internal   reason = iota // The host would run or obey it, and no git command rewrites it.
	hook                     // The same, but it lies in a working tree, where git may have to.
	link                     // It ties a worktree or submodule to its git folder, and git removes it with them.
	outer                    // The checkout around a project that is only a part of it.
	program                  // An installed git, whose callers must meet the shim.
	concealed                // A read-only copy is shown in its place.
	redirected               // A writable copy is.
	secret                   // By its name or content, wherever it is moved.
	denied                   // By its path.
)

// finding is a path that may need a cover.
type finding struct {
	path     string
	dir      bool
	reason   reason
	root     string // Of the checkout in whose working tree it lies, if any.
	standing git.Standing
	expanded bool   // Of a denied folder: what lies in it has findings of its own.
	enclosed bool   // It lies in a denied folder.
	appeared bool   // It was neither there at launch, nor moved from elsewhere.
	copy     string // For a shadow, a program and a file with stand-ins, relative to the session's folder.
	version  string // Likewise, for git's version of a changed file.
}

// Kind says how a path is covered. Of two covers on one path, the later kind wins.
type Kind uint8

// The kinds of Cover.
const (
	None     Kind = iota
	Pin           // The folder cannot be renamed.
	Writable      // A read-only grant takes writes.
	Sealed        // It does not.
	ReadOnly
	Shim       // The program moves to the folder Copy, and the shim takes its place.
	Substitute // Copy is shown instead, read-only.
	Redirect   // Reads and writes go to Copy.
	Unreadable // It can be replaced, but not read. Only where nothing can be mounted.
	Hidden
)

// Cover is a path that the sandbox must not get as it is.
type Cover struct {
	Path  string
	Kind  Kind
	Dir   bool
	Copy  string // Relative to the session's folder.
	Inode uint64 // If set, it comes off only if it covers this file.
	Lifts bool   // It may come off for git, so the covers below it must hold by themselves.
}

// plan returns the covers, parents first, for a time when the git commands that run need use.
func plan(findings []finding, can policy.Capabilities, use gitline.Use) []Cover {
	strongest, pins := map[string]Cover{}, map[string]bool{}
	for _, f := range findings {
		c := f.cover(can, use)
		if c.Kind > strongest[c.Path].Kind {
			strongest[c.Path] = c
		}
		for dir := filepath.Dir(f.path); can.Mounts && f.pins(c) && dir != "/" && !pins[dir]; dir = filepath.Dir(dir) {
			pins[dir] = true
		}
	}
	covers := make([]Cover, 0, len(strongest)+len(pins))
	for _, c := range strongest {
		covers = append(covers, c)
	}
	for dir := range pins {
		covers = append(covers, Cover{Path: dir, Kind: Pin, Dir: true})
	}
	slices.SortFunc(covers, func(a, b Cover) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Kind, b.Kind))
	})
	return covers
}

// pins reports whether a cover goes by its path. A mount follows its file, so one that goes by name may move.
func (f finding) pins(c Cover) bool {
	byName := f.reason == secret && files.KindOf(f.path) != files.Ordinary
	return c.Kind != None && !byName && f.reason != outer && f.reason != program
}

func (f finding) cover(can policy.Capabilities, use gitline.Use) Cover {
	c := Cover{Path: f.path, Dir: f.dir, Kind: f.kind(can, use)}
	c.Lifts = c.Dir && can.Mounts && (f.reason == hook || f.reason == denied)
	switch {
	case c.Kind == Substitute && f.standing == git.Changed && (f.reason == secret || use > gitline.Leaves):
		c.Copy = f.version
	case c.Kind == Substitute, c.Kind == Redirect, c.Kind == Shim:
		c.Copy = f.copy
	}
	return c
}

// kind is the rule of this package. A mount over a file makes git fail halfway, so no cover
// stays in git's way unless it keeps something from the agent that git does not hold.
func (f finding) kind(can policy.Capabilities, use gitline.Use) Kind {
	if !can.Mounts {
		return f.kindWithoutMounts()
	}
	gitRuns, gitWrites := use > gitline.Leaves, use == gitline.Writes
	switch f.reason {
	case internal:
		return ReadOnly
	case hook, link:
		return unless(gitWrites, ReadOnly)
	case outer:
		if gitWrites {
			return Writable
		}
		return Sealed
	case program:
		return Shim
	case redirected:
		return Redirect
	case concealed:
		return unless(f.standing == git.Held && gitRuns, Substitute)
	}
	switch {
	case f.standing == git.Held:
		return unless(f.reason == secret || f.enclosed || gitRuns, Hidden)
	case f.standing == git.Changed && (f.reason == secret || gitRuns), f.reason == secret && f.copy != "":
		return Substitute
	}
	return Hidden
}

// kindWithoutMounts gives rules that last the whole session.
func (f finding) kindWithoutMounts() Kind {
	switch f.reason {
	case internal, link:
		return ReadOnly
	case hook:
		return unless(f.standing == git.Held, ReadOnly)
	case secret, denied:
		// A folder may also hold what git does not, which must not be removed.
		if f.standing == git.Held && !f.dir {
			return unless(f.reason == secret, Unreadable)
		}
		return Hidden
	}
	return None
}

func unless(lifted bool, kind Kind) Kind {
	if lifted {
		return None
	}
	return kind
}

// kept lists what a git that writes will still find covered.
func kept(findings []finding, can policy.Capabilities, project string) []git.Kept {
	var all []git.Kept
	for _, f := range findings {
		c := f.cover(can, gitline.Writes)
		k := git.Kept{Path: f.path, Root: f.root, Standing: f.standing, Dir: f.dir, Pinned: f.pins(c)}
		switch {
		case f.reason == outer && !can.Mounts:
			k.Path, k.Root, k.Standing = project, f.path, git.Project
		case !can.DenyWrites, c.Kind == None, c.Kind == Writable, c.Kind == Shim, c.Kind == Unreadable:
			continue
		case f.reason < concealed, f.root == "":
			k.Standing = git.Protected
		}
		all = append(all, k)
	}
	return all
}

// states sums the findings up for those who judge paths.
func states(findings []finding, can policy.Capabilities) files.PathStates {
	var m files.PathStates
	for _, c := range plan(findings, can, gitline.Leaves) {
		switch c.Kind {
		case Hidden:
			m.Hidden = append(m.Hidden, c.Path)
		case Unreadable:
			m.Hidden = append(m.Hidden, c.Path)
			m.Replaceable = append(m.Replaceable, c.Path)
		case ReadOnly, Substitute, Redirect:
			m.Protected = append(m.Protected, c.Path)
		}
	}
	for _, f := range findings {
		if f.reason == secret && f.standing == git.Held {
			m.Visible = append(m.Visible, f.path)
		} else if f.reason == secret && f.kind(can, gitline.Leaves) == Substitute {
			m.Concealed = append(m.Concealed, f.path)
		}
	}
	slices.Sort(m.Visible)
	slices.Sort(m.Concealed)
	return m
}
