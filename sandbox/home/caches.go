package home

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"cplt/policy"
	"cplt/policy/defaults"
	"cplt/policy/safefile"
	"cplt/policy/symlinks"
	"cplt/sandbox/warden"
)

// CacheSource returns the folder on the host that holds what sessions have written over a cache.
func (h *Home) CacheSource(path string) string { return h.slot.caches() + "/" + h.cachePlace(path) }

func (h *Home) cachePlace(path string) string { return cachePlace(h.policy.Dirs.Home, path) }

func cachePlace(home, path string) string {
	if policy.Within(path, home) {
		return filepath.Join("home", defaults.PlaceInHome(home, path))
	}
	return "root" + path
}

// Overlays returns the overlay of the home, which may have no lower layer, and then those of the given caches.
func (h *Home) Overlays(caches []string) ([]warden.Overlay, error) {
	if err := h.slot.clearWork(); err != nil { // A killed session's.
		return nil, err
	}
	count, first := 0, h.store.slot(1)
	overlay := func(upper, below string, lower ...string) warden.Overlay {
		if h.beside() && isFolder(below) {
			lower = append([]string{below}, lower...)
		}
		count++
		return warden.Overlay{Upper: upper, Lower: lower, Work: h.slot.work() + "/" + strconv.Itoa(count)}
	}
	overlays := []warden.Overlay{overlay(h.Dir(), first.home())}
	if len(caches) == 0 {
		return overlays, nil
	}
	root, err := openFolder(h.slot.caches())
	if err != nil {
		return nil, err
	}
	defer root.Close()
	var places []string
	for _, path := range caches {
		places = append(places, h.cachePlace(path))
	}
	if err := safefile.MakeFolders(root, places...); err != nil {
		return nil, fmt.Errorf("making a layer over the host's caches: %w", err)
	}
	var inHome []warden.Overlay
	allOwn := true
	for _, path := range caches {
		one := overlay(h.CacheSource(path), first.caches()+"/"+h.cachePlace(path), path)
		// Without an overlay a cache starts cold, but installed programs must still be there.
		if grant := h.policy.Files.GrantAt(path); grant.Rule == policy.RuleTools || grant.Chosen() {
			one.Else = []warden.Overlay{{Upper: one.Upper, Lower: one.Lower, ReadOnly: true}}
		}
		switch {
		case !isOwn(path): // Nothing below another's folder could be written.
			allOwn, overlays = false, append(overlays, one.Else...)
		case policy.Within(path, h.policy.Dirs.Home):
			inHome = append(inHome, one)
		default:
			overlays = append(overlays, one)
		}
	}
	// One overlay on the host's whole home is quicker to mount, and the session sees only the caches in it.
	if len(inHome) > 1 && !h.beside() && allOwn {
		all := overlay(h.CacheSource(h.policy.Dirs.Home), "", h.policy.Dirs.Home)
		all.Else, inHome = inHome, nil
		overlays = append(overlays, all)
	}
	return append(overlays, inHome...), nil
}

func isFolder(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

func isOwn(path string) bool {
	var stat syscall.Stat_t
	return syscall.Lstat(path, &stat) == nil && int(stat.Uid) == os.Getuid() && int(stat.Gid) == os.Getgid()
}

const maxIndex = 64 << 20

// refreshIndexes lets a cache's index give way to the host's, if that has changed since the last launch.
func (h *Home) refreshIndexes(home *os.Root) {
	for _, cache := range defaults.Caches(h.policy) {
		if cache.Index == "" {
			continue
		}
		path := symlinks.Of(cache.Path).Path
		stamp := stampOf(path, cache.Matches(cache.Index))
		if stamp == h.state.Indexes[path] {
			continue
		}
		switch {
		case h.policy.Files.GrantAt(path).OneWay:
			h.dropIndex(path, cache.Index)
		case cache.Parts != "" && h.showsPartOf(path):
			h.copyIndex(home, path, cache.Matches(cache.Index))
		default:
			continue
		}
		h.state.Indexes[path] = stamp
	}
}

// copyIndex ignores errors, since without its index a cache is only cold.
func (h *Home) copyIndex(home *os.Root, cache string, names []string) {
	for _, name := range names {
		path := filepath.Join(cache, name)
		if content, err := safefile.Read(path, maxIndex); err == nil {
			_ = home.Remove(h.place(path))
			_ = home.WriteFile(h.place(path), content, 0o600)
		}
	}
}

func (h *Home) showsPartOf(cache string) bool {
	return slices.ContainsFunc(h.policy.Files.Grants, func(g policy.Grant) bool {
		return g.Rule == policy.RuleCache && policy.Within(g.Path, cache)
	})
}

// dropIndex removes the session's copy, so that the host's shows through the overlay again.
func (h *Home) dropIndex(cache, pattern string) {
	root, err := os.OpenRoot(h.slot.caches())
	if err != nil {
		return
	}
	defer root.Close()
	if own, err := root.OpenRoot(h.cachePlace(cache)); err == nil {
		defer own.Close()
		names, _ := fs.Glob(own.FS(), pattern)
		for _, name := range names {
			_ = own.Remove(name)
		}
	}
}

func stampOf(dir string, names []string) string {
	var stamp strings.Builder
	for _, name := range names {
		if info, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			fmt.Fprintf(&stamp, "%d@%d ", info.Size(), info.ModTime().UnixNano())
		}
	}
	return stamp.String()
}
