package linux

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"cplt/classify/files"
	"cplt/policy"
	"cplt/policy/defaults"
	"cplt/sandbox/backend"
	"cplt/sandbox/home"
	"cplt/sandbox/warden"
	"cplt/sandbox/watch"
)

const everything = policy.Read | policy.Write | policy.Load | policy.Exec

// view is the plan of a session's file system.
type view struct {
	policy   *policy.Policy
	folder   backend.Folder
	home     *home.Home
	mounts   []warden.Mount
	overlays []warden.Overlay
	rules    []warden.Rule
	pins     []string // Mount points whose ancestors must stay where they are.
	shown    []shown

	etc   []warden.LayerFile
	trust []warden.Mount // Covers that put the broker's files in /etc.

	homeEntries map[string]home.Entry // What the home needs for the mounts in it.
	caches      []string              // The grants that are shown one way.
}

// shown is a mount that others may lie in.
type shown struct {
	path   string
	access policy.Access
	kind   folderKind
}

// folderKind says whose a folder in the view is, and so who makes mount points in it.
type folderKind uint8

const (
	ofView folderKind = iota // It ends with the session, and the warden makes them.
	ofHome                   // It lasts, and the supervisor makes them.
	ofHost                   // Nothing may be made in it.
)

// planned is a path in the view, and what is to be there.
type planned struct {
	policy.Grant
	source string
	own    bool // A folder of the sandbox's, empty unless it has a source.
}

func planView(s backend.Session) (*view, error) {
	p, folder := s.Policy, s.Folder
	binary, err := os.Executable()
	if err != nil {
		return nil, err
	}
	tmp := defaults.TempAccess(p)
	v := &view{
		policy: p, folder: folder, home: s.Home, homeEntries: map[string]home.Entry{},
		shown: []shown{{path: "/"}, {path: "/tmp", access: tmp}, {path: "/dev/shm", access: tmp}},
		rules: []warden.Rule{
			// A grant that comes later cannot get a rule, so the root has this one, and each mount's flags decide.
			{Path: "/", Access: policy.Read | policy.Write},
			{Path: "/proc", Access: policy.Read}, {Path: "/etc", Access: policy.Read},
			{Path: "/dev", Access: policy.Read | policy.Write}, {Path: "/tmp", Access: tmp},
			{Path: "/dev/shm", Access: tmp},
		},
	}
	own := func(path, source string, access policy.Access, dir bool) planned {
		return planned{Grant: policy.Grant{Path: path, Access: access, Dir: dir}, source: source, own: dir}
	}
	plan := []planned{
		own(folder.Inside, folder.Host, policy.Read|policy.Load|policy.Exec|policy.Connect, true),
		own(folder.Inside+"/cplt", binary, policy.Read|policy.Load, false),
		own(folder.Inside+"/"+watch.PrivateDir, folder.Host+"/"+watch.PrivateDir, policy.Read|policy.Write, true),
		own(folder.ScratchInside, folder.Scratch, everything, true),
	}
	if !p.Files.Writable(p.Dirs.Home) {
		plan = append(plan, planned{Grant: policy.Grant{Path: p.Dirs.Home, Rule: policy.RuleHome}})
	}
	grants := v.addEtc(defaults.Shown(p))
	loose := defaults.LooseFiles(p)
	for _, grant := range grants {
		_, denied := files.Denied(p.Files.Deny, grant.Path)
		if denied && grant.Rule != policy.RuleHome || slices.Contains(loose, grant.Path) ||
			grant.Path == p.Dirs.Home && grant.Access == 0 {
			continue
		}
		item := planned{Grant: grant, source: grant.Path}
		item.Path = cmp.Or(grant.At, grant.Path)
		plan = append(plan, item)
	}
	slices.SortStableFunc(plan, func(a, b planned) int { return cmp.Compare(a.Path, b.Path) })
	for _, item := range plan {
		if item.Rule == policy.RuleHome {
			v.addHome(item.Grant)
		} else if err := v.add(item); err != nil {
			return nil, err
		}
	}
	v.addLinks(grants)
	return v, nil
}

// split returns the mounts of the warden.Placement, and the rest.
func (v *view) split() (first, rest []warden.Mount) {
	for _, m := range v.mounts {
		switch {
		case slices.ContainsFunc(rest, func(outer warden.Mount) bool { return policy.Within(m.Target, outer.Target) }):
			rest = append(rest, m)
		case m.Source == v.folder.Host || v.home.Holds(m.Source):
			rest = append(rest, m)
			if m.Make {
				first = append(first, warden.Mount{Kind: warden.Folder, Target: m.Target, Dir: true, Make: true})
			}
		default:
			first = append(first, m)
		}
	}
	return first, rest
}

// around returns the innermost mount that holds path.
func (v *view) around(path string) shown {
	var found shown
	for _, s := range v.shown {
		if len(s.path) >= len(found.path) && policy.Within(path, s.path) {
			found = s
		}
	}
	return found
}

func (v *view) add(item planned) (err error) {
	outer := v.around(item.Path)
	m := warden.Mount{
		Source: item.source, Target: item.Path, Access: item.Access, Dir: item.Dir, Make: outer.kind == ofView,
	}
	if item.Missing {
		if m.Source, err = provide(item.Grant, outer); m.Source == "" {
			return err
		}
	}
	if item.OneWay {
		m.Source, m.Access = v.home.CacheSource(item.Path), everything
		v.caches = append(v.caches, item.Path)
	}
	if m.Access != 0 && (!v.ruledByHome(item.Path) || m.Access.Has(policy.Connect)) {
		rule := warden.Rule{Path: item.Path, Access: m.Access}
		if item.GitWrites {
			rule.Access |= policy.Write // The mount decides.
		}
		v.rules = append(v.rules, rule)
	}
	const mountFlags = policy.Write | policy.Load
	switch {
	case item.Access == 0 && outer.kind == ofHome && item.Rule != policy.RuleClosed:
		return nil // The host's is not there to be seen.
	case item.Access == 0 && outer.kind == ofView && outer.access == 0 && item.Dir:
		m.Kind = warden.Folder
	case item.Access == 0 && item.Dir:
		m.Kind = warden.Empty
	case item.Access == 0:
		return nil // The watch covers it.
	case outer.kind == ofHost && m.Source == item.Path && outer.access&mountFlags == item.Access&mountFlags:
		return nil // Landlock tells them apart, and a rename across one mount works.
	}
	v.mounts = append(v.mounts, m)
	if outer.kind == ofHome {
		v.homeEntries[item.Path] = home.Entry{Kind: home.MountPoint}
		if item.Dir {
			v.homeEntries[item.Path] = home.Entry{Kind: home.Dir}
		}
	}
	// In the home only the trees that get covers must stay where they are.
	if outer.kind != ofHome || item.Chosen() || item.Rule == policy.RuleClosed {
		v.pins = append(v.pins, item.Path)
	}
	if item.Dir {
		kind := ofHost
		if item.own || item.Access == 0 {
			kind = ofView
		}
		v.shown = append(v.shown, shown{item.Path, m.Access, kind})
	}
	return err
}

// provide makes a granted folder that the host lacks.
func provide(grant policy.Grant, outer shown) (source string, err error) {
	if !grant.Dir || grant.Rule == policy.RuleHostRun || grant.Access == 0 && outer.kind == ofHome {
		return "", nil
	}
	if err := os.MkdirAll(grant.Path, 0o700); err != nil {
		return "", fmt.Errorf("making a folder for the sandbox: %w", err)
	}
	return filepath.EvalSymlinks(grant.Path)
}
