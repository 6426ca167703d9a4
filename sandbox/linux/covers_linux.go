package linux

import (
	"path/filepath"
	"slices"

	"cplt/policy"
	"cplt/policy/snapshot/ipc"
	"cplt/sandbox/warden"
	"cplt/sandbox/watch"
)

// covers turns a change into mounts, after pins for the folders above some mount points.
func (v *view) covers(change watch.Change, mountPoints ...string) []warden.Mount {
	var pins, mounts []warden.Mount
	pinned := map[string]bool{}
	pin := func(dir string) {
		// A pin on the top of a tree does nothing but make its second mount, which must not copy any cover.
		if tree := v.around(dir); tree.kind != ofView && tree.access.Has(policy.Write) && !pinned[dir] {
			pinned[dir] = true
			pins = append(pins, warden.Mount{Kind: warden.Pin, Source: tree.path, Target: dir})
		}
	}
	for _, path := range mountPoints {
		for dir := filepath.Dir(path); dir != "/"; dir = filepath.Dir(dir) {
			pin(dir)
		}
	}
	for _, c := range change.Add {
		if c.Kind == watch.Pin {
			pin(c.Path)
			continue
		}
		pin(v.around(filepath.Dir(c.Path)).path)
		mounts = append(mounts, v.mountsFor(c)...)
	}
	for _, c := range change.Remove {
		m := warden.Mount{Target: c.Path, Off: true}
		switch tree := v.around(c.Path); {
		case c.Kind != watch.Pin:
			m.Inode = c.Inode
		case tree.kind == ofView || !tree.access.Has(policy.Write) || tree.path == c.Path,
			slices.ContainsFunc(v.pins, func(mountPoint string) bool { return policy.Within(mountPoint, c.Path) }):
			continue
		default:
			m.Kind, m.Source = warden.Pin, tree.path
		}
		mounts = append(mounts, m)
	}
	slices.SortFunc(pins, func(a, b warden.Mount) int { return len(a.Target) - len(b.Target) })
	return append(pins, mounts...)
}

func (v *view) mountsFor(c watch.Cover) []warden.Mount {
	m := warden.Mount{Target: c.Path, Source: filepath.Join(warden.SessionDir, c.Copy), Lifts: c.Lifts}
	switch c.Kind {
	case watch.Writable:
		m.Kind = warden.Writable
	case watch.Sealed:
		m.Kind, m.Off = warden.Writable, true
	case watch.ReadOnly:
		if !v.policy.Files.Writable(c.Path) && !v.policy.Files.Writable(filepath.Dir(c.Path)) {
			return nil
		}
		m.Kind = warden.ReadOnly
	case watch.Substitute:
		m.Access = policy.Read | v.around(c.Path).access&policy.Load
	case watch.Redirect:
		m.Kind = warden.Symlink
	case watch.Shim:
		moved := warden.Mount{
			Source: c.Path, Target: filepath.Join(m.Source, ipc.RealGit), Access: policy.Read | policy.Load,
		}
		m.Kind, m.Source = warden.Symlink, filepath.Join(m.Source, ipc.GitShim)
		return []warden.Mount{moved, m}
	default:
		m.Kind, m.Source = warden.Symlink, watch.Withheld(c.Path)
	}
	return []warden.Mount{m}
}
