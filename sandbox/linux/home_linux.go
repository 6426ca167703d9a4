package linux

import (
	"cmp"
	"os"
	"path/filepath"

	"cplt/policy"
	"cplt/sandbox/home"
	"cplt/sandbox/warden"
)

// addHome shows a folder of the session's home: the home itself, or a tool's folder that lies outside it.
// One with a source is shared by the repository's sessions.
func (v *view) addHome(grant policy.Grant) {
	path, outer := grant.Path, v.around(grant.Path)
	v.homeEntries[path] = home.Entry{Kind: home.Dir}
	if outer.kind == ofHome && grant.Source == "" {
		return
	}
	// A cache that is yet to be made in a toolchain's folder needs a place there.
	if outer.kind == ofHost && os.MkdirAll(path, 0o700) != nil {
		return
	}
	v.mounts = append(v.mounts, warden.Mount{
		Source: cmp.Or(grant.Source, v.home.Source(path)), Target: path,
		Access: everything, Dir: true, Make: outer.kind == ofView,
	})
	// One rule serves all that is mounted below, where the mounts' flags decide.
	v.rules = append(v.rules, warden.Rule{Path: path, Access: everything})
	v.shown = append(v.shown, shown{path, everything, ofHome})
	v.pins = append(v.pins, path)
}

// addLinks shows the symlinks that lead to the grants, where the host's own do not show.
func (v *view) addLinks(grants []policy.Grant) {
	made := map[string]bool{}
	for _, grant := range grants {
		for _, link := range grant.Links {
			switch outer := v.around(link.Path); {
			case made[link.Path], outer.kind == ofHost:
			case outer.kind == ofHome:
				v.homeEntries[link.Path] = home.Entry{Kind: home.Symlink, Target: link.Target}
			default:
				v.mounts = append(v.mounts, warden.Mount{
					Kind: warden.Symlink, Source: link.Target, Target: link.Path, Make: true,
				})
			}
			made[link.Path] = true
		}
	}
}

// populateHome makes the mount points in the home, and plans the overlays.
func (v *view) populateHome() (err error) {
	for _, dir := range v.toolFolders() {
		v.homeEntries[dir] = home.Entry{Kind: home.Dir}
	}
	if err := v.home.Populate(v.homeEntries); err != nil {
		return err
	}
	v.overlays, err = v.home.Overlays(v.caches)
	return err
}

// toolFolders are the folders in which each tool has one of its own.
// They are always there, so that a lookup names the tool's.
func (v *view) toolFolders() (dirs []string) {
	for _, name := range []string{".config", ".cache", ".local/share", ".local/state"} {
		dir := filepath.Join(v.policy.Dirs.Home, name)
		blocked := func(path string) bool {
			return v.homeEntries[path].Kind != "" && v.homeEntries[path].Kind != home.Dir
		}
		if v.around(dir).kind == ofHome && !blocked(dir) && !blocked(filepath.Dir(dir)) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// ruledByHome reports whether a path lies below a folder of the home's, whose rule gives every right but to connect.
func (v *view) ruledByHome(path string) bool {
	for _, s := range v.shown {
		if s.kind == ofHome && policy.Within(filepath.Dir(path), s.path) {
			return true
		}
	}
	return false
}
