package linux

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"cplt/classify/files"
	"cplt/policy"
	"cplt/policy/resolve"
	"cplt/sandbox/home"
	"cplt/sandbox/warden"
	"cplt/sandbox/watch"
)

// opening is a wider view, and the steps that lead there from the present one.
type opening struct {
	view
	warden.Opening
	path string
	lent []int
}

// Open implements backend.Opener.
func (s *Sandbox) Open(next *policy.Policy, path string) (show func(watch.Change) error, release func(), err error) {
	o, err := s.view.planOpening(next, path)
	if err == nil {
		err = o.borrow()
	}
	if err != nil {
		return nil, nil, err
	}
	return func(change watch.Change) error { return s.show(o, change) }, o.release, nil
}

// ownPlaces are the view's own to the end of the session.
var ownPlaces = []string{"/proc", "/dev", "/etc", warden.SessionDir}

// planOpening plans the grants at and below a path as a launch would. The mounts that are there already stay.
func (v *view) planOpening(next *policy.Policy, path string) (*opening, error) {
	o := &opening{view: *v, path: path}
	o.policy = next
	o.mounts = nil
	o.pins = nil
	o.homeEntries = map[string]home.Entry{}
	if path == "" {
		return o, nil
	}
	overlaps := func(place string) bool { return policy.Within(path, place) || policy.Within(place, path) }
	shared := v.policy.Files.GrantAt(path).Source != ""
	if shared || slices.ContainsFunc(ownPlaces, overlaps) || policy.Within("/tmp", path) {
		return nil, resolve.ErrNeedsLaunch
	}
	for _, m := range v.mounts {
		unchanged := v.policy.Files.GrantAt(m.Target).Access == next.Files.GrantAt(m.Target).Access
		if m.Target != path && policy.Within(m.Target, path) &&
			m.Kind == warden.Bind && unchanged && !o.keeps(m.Target) {
			o.Kept = append(o.Kept, m.Target)
		}
	}
	was := v.around(path)
	o.Replaces = was.kind == ofHost
	o.shown = slices.DeleteFunc(slices.Clone(v.shown), func(s shown) bool {
		return policy.Within(s.path, path) && !o.keeps(s.path)
	})
	var grants []policy.Grant
	for _, grant := range next.Files.Grants {
		if _, denied := files.Denied(next.Files.Deny, grant.Path); denied || !policy.Within(grant.Path, path) {
			continue
		}
		grants = append(grants, grant)
		before := v.policy.Files.GrantAt(grant.Path)
		switch {
		case o.keeps(grant.Path):
		case grant.Path == path && was.path == path && before.Access == grant.Access:
			return &opening{view: v.under(next)}, nil
		case grant.Rule == policy.RuleHome, grant.OneWay, grant.Source != "", grant.At != "",
			grant.Access.Has(policy.Exec) && !before.Access.Has(policy.Exec) && !v.ruledByHome(grant.Path):
			return nil, resolve.ErrNeedsLaunch // Landlock's rules cannot be added to.
		default:
			if err := o.add(planned{Grant: grant, source: grant.Path}); err != nil {
				return nil, err
			}
		}
	}
	o.Mounts, o.mounts = o.mounts, nil
	if len(o.Mounts) == 0 || o.Mounts[0].Target != path {
		// The tree that holds it serves, and only covers change.
		o.Opening, o.shown, o.pins = warden.Opening{}, v.shown, nil
	}
	o.addLinks(grants)
	o.Before = o.mounts
	return o, o.populateLate()
}

// under returns the view as it is, under another policy.
func (v *view) under(p *policy.Policy) view {
	same := *v
	same.policy, same.mounts, same.pins = p, nil, nil
	return same
}

func (o *opening) keeps(path string) bool {
	return slices.ContainsFunc(o.Kept, func(kept string) bool { return policy.Within(path, kept) })
}

// populateLate has the warden make what the home needs, since the host must not change a folder under its overlay.
func (o *opening) populateLate() error {
	for _, path := range slices.Sorted(maps.Keys(o.homeEntries)) {
		entry := o.homeEntries[path]
		missing, err := o.home.Expect(path, entry)
		if err != nil {
			return err
		}
		if entry.Kind == home.Symlink {
			o.Before = append(o.Before, warden.Mount{
				Kind: warden.Symlink, Source: entry.Target, Target: path, Make: true,
			})
			continue
		} else if len(o.Mounts) == 0 {
			continue
		}
		o.Mounts[0].Make = true
		// A folder that is made only to hold a grant is closed, so that lookups of the rest of it are seen.
		if missing != "" && missing != path && filepath.Base(missing)[0] != '.' &&
			filepath.Dir(missing) == o.policy.Dirs.Home {
			o.Before = append(o.Before, warden.Mount{Kind: warden.Empty, Target: missing, Dir: true, Make: true})
			o.shown = append(o.shown, shown{path: missing})
			o.pins = append(o.pins, missing)
		}
	}
	return nil
}

// borrow gets the host's trees from a warden that is started for that alone.
func (o *opening) borrow() error {
	if len(o.Mounts) == 0 {
		return nil
	}
	lender, err := warden.StartLender()
	if err != nil {
		return explain(err)
	}
	defer func() { go lender.Close() }() // Its namespaces are slow to go.
	for _, m := range o.Mounts {
		if m.Kind != warden.Bind {
			continue
		}
		tree, err := lender.Lend(m)
		if err != nil {
			o.release()
			return err
		}
		o.Lent, o.lent = append(o.Lent, m.Target), append(o.lent, tree)
	}
	return nil
}

func (o *opening) release() {
	for _, fd := range o.lent {
		unix.Close(fd)
	}
}

func (s *Sandbox) show(o *opening, change watch.Change) error {
	covers := o.covers(change, o.pins...)
	for _, m := range covers {
		if len(o.Mounts) > 0 && policy.Within(m.Target, o.path) && !o.keeps(m.Target) && !m.Off {
			o.Covers = append(o.Covers, m)
		}
	}
	s.misses.show(s.view, o.Before)
	s.misses.show(&o.view, o.Mounts)
	s.misses.showCovers(change.Add)
	if err := s.Warden().Open(o.Opening, o.lent); err != nil {
		return err
	}
	o.mounts = slices.Concat(slices.DeleteFunc(slices.Clone(s.view.mounts), func(m warden.Mount) bool {
		return len(o.Mounts) > 0 && policy.Within(m.Target, o.path) && !o.keeps(m.Target)
	}), o.Before, o.Mounts)
	slices.SortStableFunc(o.mounts, func(a, b warden.Mount) int { return cmp.Compare(a.Target, b.Target) })
	o.pins = slices.Concat(s.view.pins, o.pins)
	s.view = &o.view
	return s.Warden().Cover(covers)
}
