// Package symlinks follows a path as the kernel does, and keeps the symlinks on
// the way: the sandbox must show them, and an agent may have placed them.
package symlinks

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"cplt/policy"
)

const maxLinks = 40

// Resolved is where an absolute path leads.
type Resolved struct {
	Path         string // It need not exist.
	Links        []policy.Link
	Dir, Missing bool

	left []string // The folders that ".." stepped out of.
}

// Passes reports whether any name on the way, the last included, passes a test.
func (r Resolved) Passes(test func(path string) bool) bool {
	ends := append([]string{r.Path}, r.left...)
	for _, link := range r.Links {
		ends = append(ends, link.Path)
	}
	for _, path := range ends {
		for ; path != "/"; path = filepath.Dir(path) {
			if test(path) {
				return true
			}
		}
	}
	return false
}

// LinkIn returns the first symlink on the way that passes a test, or "".
func (r Resolved) LinkIn(test func(path string) bool) string {
	if i := slices.IndexFunc(r.Links, func(link policy.Link) bool { return test(link.Path) }); i >= 0 {
		return r.Links[i].Path
	}
	return ""
}

// Of follows one path.
func Of(path string) Resolved { return Finder{}.Of(path) }

// Finder remembers each folder, for many paths that share theirs.
type Finder map[string]Resolved

// Of follows a path.
func (f Finder) Of(path string) Resolved { return f.find(path, 0) }

// Locate makes a grant name the place that its path leads to.
func (f Finder) Locate(grant *policy.Grant) {
	found := f.Of(grant.Path)
	grant.Path = found.Path
	grant.Links = slices.Clip(found.Links)
	grant.Dir = found.Dir
	grant.Missing = found.Missing
}

func (f Finder) find(path string, depth int) Resolved {
	if path == "" {
		return Resolved{Path: "/", Dir: true}
	}
	found, known := f[path]
	if !known {
		slash := strings.LastIndexByte(path, '/')
		found = f.step(f.find(path[:max(slash, 0)], depth), path[slash+1:], depth)
		f[path] = found
	}
	return found
}

func (f Finder) step(from Resolved, name string, depth int) Resolved {
	next := Resolved{Path: filepath.Join(from.Path, name), Links: from.Links, Missing: true, left: from.left}
	switch {
	case name == "" || name == ".":
		return from
	case name == "..":
		next.left = append(slices.Clip(from.left), from.Path)
	case from.Missing:
		return next
	}
	var stat syscall.Stat_t
	err := syscall.Lstat(next.Path, &stat)
	if err == nil && name != ".." {
		next.Path = asStored(next.Path)
	}
	if kind := stat.Mode & syscall.S_IFMT; err == nil && kind != syscall.S_IFLNK {
		next.Dir, next.Missing = kind == syscall.S_IFDIR, false
	} else if err == nil && depth < maxLinks && len(from.Links) < maxLinks {
		target, _ := os.Readlink(next.Path)
		link := policy.Link{Path: next.Path, Target: target}
		if !filepath.IsAbs(target) {
			target = from.Path + "/" + target
		}
		next = f.find(target, depth+1)
		next.Links = slices.Concat(from.Links, []policy.Link{link}, next.Links)
		next.left = slices.Concat(from.left, next.left)
	}
	return next
}

// Join reads a path from a folder. It cleans it, unless a ".." after a symlink would then lead elsewhere.
func Join(dir, path string) string {
	if !filepath.IsAbs(path) {
		path = dir + "/" + path
	}
	if clean := filepath.Clean(path); !strings.Contains(path, "/..") || Of(clean).Path == Of(path).Path {
		return clean
	}
	return path
}

// Here is the working folder itself. $PWD may name it by a symlink.
func Here() string {
	dir, _ := syscall.Getwd()
	return dir
}
