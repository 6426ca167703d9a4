package defaults

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"cplt/policy"
)

// finder resolves symlinks and keeps the links, which the sandbox must show
// too. It remembers each folder, since the tables share most of theirs.
type finder struct{ seen map[string]place }

type place struct {
	path         string
	links        []policy.Link
	dir, missing bool
}

const maxLinks = 40

func newFinder() *finder {
	return &finder{seen: map[string]place{"/": {path: "/", dir: true}}}
}

// Locate fills in where a grant's path leads, and by which symlinks.
func Locate(grant *policy.Grant) { newFinder().locate(grant) }

func (f *finder) locate(grant *policy.Grant) {
	found := f.find(filepath.Join("/", grant.Path), 0)
	grant.Path, grant.Links, grant.Dir, grant.Missing = found.path, slices.Clip(found.links), found.dir, found.missing
}

func (f *finder) find(path string, depth int) place {
	if found, ok := f.seen[path]; ok {
		return found
	}
	parent := f.find(filepath.Dir(path), depth)
	found := place{path: filepath.Join(parent.path, filepath.Base(path)), links: parent.links, missing: true}
	if !parent.missing && depth < maxLinks {
		if info, err := os.Lstat(found.path); err == nil && info.Mode().Type() != fs.ModeSymlink {
			found.dir, found.missing = info.IsDir(), false
		} else if err == nil {
			target, _ := os.Readlink(found.path)
			link := policy.Link{Path: found.path, Target: target}
			if !filepath.IsAbs(target) {
				target = filepath.Join(parent.path, target)
			}
			found = f.find(filepath.Clean(target), depth+1)
			found.links = slices.Concat(parent.links, []policy.Link{link}, found.links)
		}
	}
	f.seen[path] = found
	return found
}
