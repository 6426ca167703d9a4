package watch

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"cplt/classify/files"
	"cplt/policy"
	"cplt/policy/display"
)

// Widen takes on a policy that opens more, and surveys what it opens as a launch would.
// show must put the covers on before the new paths can be seen. It returns the new path states.
func (w *Watch) Widen(next *policy.Policy, show func(Change) error) (files.PathStates, error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	old := w.policy
	opened := func(path string) bool {
		was, is := old.Files.GrantAt(path), next.Files.GrantAt(path)
		surveyed := was.Path == is.Path || was.Chosen() && was.Dir
		return !surveyed || !was.Access.Has(is.Access)
	}
	trees := slices.Clone(w.Trees)
	for _, t := range treesOf(next) {
		if !slices.ContainsFunc(trees, func(known *tree) bool { return known.Root == t.Root }) {
			trees = append(trees, t)
		}
	}
	// A tree that is new may hold the others, and memories are looked up from the last.
	slices.SortStableFunc(trees, func(a, b *tree) int { return len(a.Root) - len(b.Root) })
	found := scan(trees, w.State)
	fresh := found.only(opened)
	if len(fresh.hits) > maxHidden {
		return files.PathStates{}, fmt.Errorf("it holds %d files that may be secret, such as %s, and the limit is %d",
			len(fresh.hits), display.Text(fresh.hits[0]), maxHidden)
	}
	w.adopt(next, trees)
	w.found = found
	if err := w.protectOpened(fresh, opened); err != nil {
		return files.PathStates{}, err
	}
	w.complain(w.look(moment{opened: opened}))
	w.applying.Lock()
	defer w.applying.Unlock()
	change := w.replan(true)
	if err := show(change); err != nil {
		w.apply(change) // Or the plan and the mounts would differ.
		return files.PathStates{}, err
	}
	w.nudge() // The new folders are yet to be watched.
	return w.PathStates(), nil
}

// Protected returns the paths that may not be written, as they are now.
func (w *Watch) Protected() []string {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.PathStates().Protected
}

func (f found) only(keep func(path string) bool) found {
	drop := func(path string) bool { return !keep(path) }
	return found{
		hits:       slices.DeleteFunc(slices.Clone(f.hits), drop),
		gitDirs:    slices.DeleteFunc(slices.Clone(f.gitDirs), func(dir gitDir) bool { return drop(dir.path) }),
		gitLinks:   slices.DeleteFunc(slices.Clone(f.gitLinks), drop),
		unreadable: slices.DeleteFunc(slices.Clone(f.unreadable), drop),
	}
}

func (w *Watch) adopt(next *policy.Policy, trees []*tree) {
	w.policy = next
	w.layout.policy = next
	w.finder.policy = next
	w.Trees = trees
	w.Files = journaled(next.Files)
	for _, t := range trees {
		if !slices.ContainsFunc(w.finder.memories, func(m *memory) bool { return m.root == t.Root }) {
			w.finder.memories = append(w.finder.memories, newMemory(w.State, t.Root))
		}
	}
	slices.SortStableFunc(w.finder.memories, func(a, b *memory) int { return len(a.root) - len(b.root) })
}

// protectOpened adds the layout of what has been opened. What the session has had all along is not taken on trust anew.
func (w *Watch) protectOpened(fresh found, opened func(string) bool) error {
	more, l := layoutOf(w.policy, fresh, nil, nil), w.layout
	l.fixed = slices.DeleteFunc(l.fixed, func(f finding) bool {
		grant := w.policy.Files.GrantAt(f.path)
		// Credentials, now granted by name.
		return f.reason == denied && !f.dir && grant.Path == f.path && grant.Access != 0
	})
	for _, f := range more.fixed {
		l.fixed = appendNew(l.fixed, f)
	}
	for _, h := range more.hooks {
		if !slices.ContainsFunc(l.hooks, func(known hookPath) bool { return known.path == h.path }) {
			l.hooks = append(l.hooks, h)
		}
	}
	l.foreign, l.required = more.foreign, more.required
	maps.Copy(l.Known, more.Known)
	maps.Copy(l.Configs, more.Configs)
	l.Absent = append(l.Absent, slices.DeleteFunc(more.Absent, func(path string) bool { return !opened(path) })...)
	l.Covered = append(l.Covered, more.Covered...)
	l.Unlisted = append(l.Unlisted, more.Unlisted...)
	l.Checkouts = append(l.Checkouts, more.Checkouts...)
	l.Stubs = append(l.Stubs, more.Stubs...)
	// A file that was shown concealed may now be one that git must be able to write.
	w.shadows = slices.DeleteFunc(w.shadows, func(s *shadow) bool {
		_, isConfig := more.Configs[s.Path]
		return isConfig && s.Format == unjournaled
	})
	w.places = l.places
	err := errors.Join(w.journal.append(record{Scope: &w.scope}), w.journal.append(record{Places: &w.places}))
	if err != nil {
		return err
	}
	for _, step := range []func() error{
		w.provideRequired, w.placeStubs, w.shadowGitFiles,
		func() error { return w.followHooks(func(h hookPath) bool { return h.missing }) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}
