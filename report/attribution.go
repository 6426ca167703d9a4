package report

import (
	"slices"
	"time"

	"cplt/policy"
	"cplt/policy/repo"
	"cplt/report/tree"
)

// reachOf lists where a session can write from its start.
func reachOf(p *policy.Policy, scope []Place) (reach tree.Reach) {
	for _, grant := range p.Files.Grants {
		if grant.GitWrites && grant.Rule == policy.RuleRepository {
			reach.GitOnly = tree.Path(grant.Path)
		} else if grant.Chosen() && grant.Access.Has(policy.Write) {
			reach.Writable = append(reach.Writable, tree.Path(grant.Path))
		}
	}
	for _, place := range scope {
		if place.Root != reach.GitOnly && !slices.Contains(reach.Writable, place.Root) {
			reach.Writable = append(reach.Writable, place.Root)
		}
	}
	return reach
}

// extend can fail only where the baseline does too, which is reported.
func (s *Session) extend(more tree.Reach) {
	if s.store != nil {
		_ = s.store.Extend(more)
	}
}

// Hid notes paths that the agent cannot read. The report names those in the session's trees,
// and undo leaves them alone. Git can change those of gits, while GitWrites lasts.
func (s *Session) Hid(paths, gits []string) {
	more := tree.Reach{Hidden: s.inScope(paths), Gits: s.inScope(gits)}
	if all := slices.Concat(more.Hidden, more.Gits); len(all) > 0 {
		s.extend(more)
		s.log.hid(all)
	}
}

func (s *Session) inScope(paths []string) (kept []tree.Path) {
	for _, path := range paths {
		if slices.ContainsFunc(s.header.Scope, func(p Place) bool { return policy.Within(path, string(p.Root)) }) {
			kept = append(kept, tree.Path(path))
		}
	}
	return kept
}

// GitWrites notes that git can change what others cannot, such as the checkout around the project,
// until done is called.
// What changes there at any other time is not the session's.
func (s *Session) GitWrites() (done func()) {
	s.extend(tree.Reach{Opened: []time.Time{time.Now()}})
	return func() { s.extend(tree.Reach{Closed: []time.Time{time.Now()}}) }
}

// holds reports whether a session could write in the archive's checkout.
func (a Archive) holds(h Header) bool {
	project := string(h.Project)
	if h.covers(tree.Path(a.Project)) || policy.Within(a.Project, project) {
		return true
	}
	// The first release left the checkout out of the scope of a session in a subfolder.
	if !policy.Within(project, a.Project) {
		return false
	}
	checkout, err := repo.Find(project)
	return err == nil && checkout.Root == a.Project
}

// covering calls yield for the sessions that cover the working folder, newest first. It
// passes over those that were confined to another part of the checkout.
func (a Archive) covering(yield func(Header) bool) {
	for h := range a.each {
		project := string(h.Project)
		beside := policy.Within(project, a.Project) &&
			!policy.Within(a.Work, project) && !policy.Within(project, a.Work)
		if (a.Work == "" || !beside) && !yield(h) {
			return
		}
	}
}
