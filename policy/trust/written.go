package trust

import (
	"path/filepath"
	"slices"

	"cplt/policy"
)

// grantedPath holds every path that allow.write has opened to a session.
func (s Store) grantedPath() string { return filepath.Join(s.StateDir, "granted.json") }

// NoteGranted records the paths that allow.write opens. It writes only when one is new.
func (s Store) NoteGranted(grants []policy.Grant) error {
	var paths []string
	for _, grant := range grants {
		if grant.Rule == policy.RuleWrite && !s.Written(grant.Path) {
			paths = append(paths, grant.Path)
		}
	}
	if len(paths) == 0 {
		return nil
	}
	return update(s.grantedPath(), func(known *[]string) { *known = append(*known, paths...) })
}

// Written reports whether an earlier session could write a path. With a damaged record, it could.
func (s Store) Written(path string) bool {
	trees, damaged := s.Trees(path)
	granted, err := load[[]string](s.grantedPath())
	return damaged != nil || err != nil || len(trees) > 0 ||
		slices.ContainsFunc(granted, func(dir string) bool { return policy.Within(path, dir) })
}
