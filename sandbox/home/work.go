package home

import (
	"bytes"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"cplt/classify/files"
	"cplt/policy"
	"cplt/policy/defaults"
	"cplt/policy/display"
	"cplt/policy/safefile"
	"cplt/policy/symlinks"
)

// work is something in a home that is no tool's state.
type work struct {
	name    string // Its place in the home.
	path    string // Where it lies on the host.
	what    string
	changed time.Time
}

// What work can be.
const (
	aFile     = "file"
	aFolder   = "folder"
	aClone    = "repository"
	aWorktree = "worktree"
	aDotfile  = "settings file"
	aScript   = "script"
)

const (
	maxDepth   = 4    // Of the search in tools' folders.
	maxEntries = 1000 // A tool's folder with more is a cache.
	maxDated   = 5000 // Files looked at to tell whether a folder of work has changed.
)

// reach is how far a search goes into tools' folders.
type reach bool

const (
	quickly    reach = false // At the end of each session, for what is likely to be work.
	thoroughly reach = true  // Before anything is removed, for what may be.
)

// finder searches one home for work.
type finder struct {
	defaults.ToolPlaces
	dir    string // The home.
	placed map[string]Entry
	reach  reach
	found  []work
}

func (s slot) findWork(places defaults.ToolPlaces, st state, r reach) []work {
	f := finder{ToolPlaces: places, dir: s.home(), placed: st.Placed, reach: r}
	if isFolder(f.dir) {
		f.search(".", false, 0)
		f.searchWorktrees(s.store())
	}
	for _, name := range f.Installs {
		f.searchScripts(name, filepath.Join(s.home(), name))
		f.searchScripts(name, filepath.Join(s.caches(), cachePlace(f.Home, PathOf(f.Home, name))))
	}
	return f.found
}

// searchScripts looks through a folder of programs.
// A binary or a symlink can be installed again, but a script may be work.
func (f *finder) searchScripts(place, dir string) {
	entries, _ := os.ReadDir(dir)
	if len(entries) == 0 || len(symlinks.Of(dir).Links) > 0 {
		return
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if content, _ := safefile.Read(path, maxSettings); bytes.HasPrefix(content, []byte("#!")) {
			f.addAt(filepath.Join(place, entry.Name()), path, aScript)
		}
	}
}

// searchWorktrees asks the repository for its worktrees, which may lie at any depth.
func (f *finder) searchWorktrees(s store) {
	owner, _ := os.ReadFile(s.ownerFile())
	admin := filepath.Join(string(owner), "worktrees")
	entries, _ := os.ReadDir(admin)
	for _, entry := range entries {
		link, _ := safefile.Read(filepath.Join(admin, entry.Name(), "gitdir"), 8<<10)
		tree := filepath.Dir(symlinks.Join(filepath.Join(admin, entry.Name()), strings.TrimSpace(string(link))))
		name, direct := strings.CutPrefix(filepath.Clean(tree), f.dir+"/")
		if !direct {
			name = defaults.PlaceInHome(f.Home, filepath.Clean(tree))
		}
		path := filepath.Join(f.dir, name)
		known := slices.ContainsFunc(f.found, func(w work) bool { return policy.Within(name, w.name) })
		if !known && name != "." && safefile.Exists(path) && len(symlinks.Of(path).Links) == 0 {
			f.addRepository(name)
		}
	}
}

// search looks through a folder, which is a tool's or not, at a depth below the top of the tool's.
func (f *finder) search(dir string, ofTool bool, depth int) {
	entries, _ := os.ReadDir(filepath.Join(f.dir, dir))
	if ofTool && len(entries) > maxEntries {
		return
	}
	ofOneTool := ofTool && !f.leadsToTools(dir)
	installed := ofOneTool && isInstallation(entries)
	cached := depth > 1 && policy.Within(dir, f.CacheHome)
	deep := f.reach == thoroughly && !installed && !cached
	mayBeWork := func(entry fs.DirEntry) bool { return entry.Type().IsRegular() && files.MayBeWork(entry.Name()) }
	if deep && ofOneTool && slices.ContainsFunc(entries, mayBeWork) {
		f.add(dir, aFolder)
		return
	}
	for _, entry := range entries {
		name := filepath.Join(dir, entry.Name())
		ofTool := ofTool || dir == "." && name[0] == '.' || slices.Contains(f.Tools, name)
		inReach := !ofTool || deep || depth < maxDepth-1
		switch {
		case slices.Contains(f.Caches, name), entry.Type()&(fs.ModeSocket|fs.ModeNamedPipe|fs.ModeDevice) != 0:
		case !entry.IsDir():
			isWork := mayBeWork(entry) &&
				(deep || depth < 2 || depth == 2 && !cached && !installed && files.LooksLikeWork(name))
			f.judgeFile(name, entry, ofTool && !isWork)
		case !inReach:
		case safefile.Exists(filepath.Join(f.dir, name, ".git")):
			f.addRepository(name)
		case installed, ofTool && files.Dependencies(entry.Name()):
		case ofTool:
			f.search(name, true, depth+1)
		case f.placed[name].Kind == Dir, f.leadsToTools(name):
			f.search(name, false, 0)
		default:
			f.add(name, aFolder)
		}
	}
}

// leadsToTools reports whether a folder is or holds one of those that cplt knows to be tools', such as .config.
func (f *finder) leadsToTools(dir string) bool {
	holds := func(inner string) bool { return policy.Within(inner, dir) }
	return slices.ContainsFunc(f.Tools, holds) || slices.ContainsFunc(f.Caches, holds)
}

// isInstallation reports whether a folder is laid out as a toolchain or a virtual environment is.
func isInstallation(entries []fs.DirEntry) bool {
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
			return entry.IsDir() && entry.Name() == name
		})
	}
	return has("bin") && has("lib")
}

func (f *finder) judgeFile(name string, entry fs.DirEntry, ofTool bool) {
	path := filepath.Join(f.dir, name)
	placed, isPlaced := f.placed[name]
	if placed.Kind == carried || ofTool && placed.Kind != copied && !f.standsForDotfile(name) {
		return
	}
	if info, err := entry.Info(); err != nil || info.Size() == 0 && (ofTool || isPlaced) {
		return
	} else if target, _ := os.Readlink(path); placed.Kind == Symlink && target == placed.Target {
		return
	} else if !ofTool && placed.Kind != copied {
		f.add(name, aFile)
		return
	}
	ours, _ := safefile.Read(path, maxSettings)
	theirs, _ := safefile.Read(f.hostFile(name), maxSettings)
	if checksum(ours) != placed.Target && !bytes.Equal(ours, theirs) {
		f.add(name, aDotfile)
	}
}

// standsForDotfile reports whether a file is named like settings that the user has, or that everyone has.
func (f *finder) standsForDotfile(name string) bool {
	return files.IsCommonDotfile(name) || files.LooksLikeSettings(name) && f.hostFile(name) != ""
}

// hostFile returns the user's own file at a place in the home, or "".
func (f *finder) hostFile(name string) string {
	path := symlinks.Of(PathOf(f.Home, name)).Path
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxSettings {
		return ""
	}
	return path
}

func (f *finder) addRepository(name string) {
	if info, err := os.Lstat(filepath.Join(f.dir, name, ".git")); err == nil && info.IsDir() {
		f.add(name, aClone)
	} else if err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		// uv leaves an empty one, and a grant a symlink.
		f.add(name, aWorktree)
	}
}

func (f *finder) add(name, what string) { f.addAt(name, filepath.Join(f.dir, name), what) }

// addAt notes work with the time of its last change. Folders with no file in them are none.
func (f *finder) addAt(name, path, what string) {
	w, count := work{name: name, path: path, what: what}, 0
	_ = filepath.WalkDir(path, func(_ string, entry fs.DirEntry, err error) error {
		if count++; count > maxDated {
			w.changed = time.Now()
			return fs.SkipAll
		} else if entry == nil {
			return nil
		}
		if info, _ := entry.Info(); info != nil && (!entry.IsDir() || err != nil) && info.ModTime().After(w.changed) {
			w.changed = info.ModTime()
		}
		return nil
	})
	if !w.changed.IsZero() {
		f.found = append(f.found, w)
	}
}

// looksLikeWork tells by a place in the home alone.
func looksLikeWork(name string) bool {
	return name[0] != '.' || files.IsCommonDotfile(name) || files.MayBeWork(name)
}

// reportWork says where the work is that the user has not heard of, or that has changed since.
func (h *Home) reportWork() {
	if !h.policy.Can().Mounts { // Another session may have placed more.
		h.state = h.slot.readState()
	}
	reported := map[string]int64{}
	for _, w := range h.slot.findWork(h.toolPlaces(), h.state, quickly) {
		if h.state.Reported[w.name] == w.changed.UnixNano() {
			reported[w.name] = w.changed.UnixNano()
			continue
		}
		where, path := h.settle(w), h.pathOf(w.name)
		reported[w.name] = w.changed.UnixNano()
		reason := "This " + w.what + " was written in the sandbox's own home, not in yours. It is in " +
			display.Tilde(h.policy.Dirs.Home, where) + "."
		switch {
		case w.what == aDotfile && safefile.Exists(path):
			h.attention(path, reason, "diff", path, where)
		case w.what == aDotfile || safefile.Exists(path):
			h.attention(path, reason)
		default:
			h.attention(path, reason, "mv", where, path)
		}
	}
	if !maps.Equal(reported, h.state.Reported) {
		h.state.Reported = reported
		_ = h.slot.writeState(h.state) // At worst it is reported again.
	}
}

// settle returns where a piece of work will stay, and moves it there if a launch or a fold would move it later.
func (h *Home) settle(w work) string {
	path := w.path
	if placed, ok := h.state.Placed[w.name]; ok && placed.Kind != Dir {
		if kept, err := h.keep(w.name); err == nil {
			return kept
		}
	}
	if !h.beside() {
		return path
	}
	// A new name does not disturb the session that has the first slot.
	root, err := os.OpenRoot(string(h.store))
	if err != nil {
		return path
	}
	defer root.Close()
	within := func(path string) string { return path[len(h.store)+1:] }
	lasting := string(h.store.slot(1)) + path[len(h.slot):]
	resolved, _ := filepath.EvalSymlinks(filepath.Dir(lasting))
	if resolved == filepath.Dir(lasting) && !safefile.Exists(lasting) {
		_ = root.Rename(within(path), within(lasting))
	}
	if safefile.Exists(lasting) {
		return lasting
	}
	return path
}

func (h *Home) pathOf(name string) string { return PathOf(h.policy.Dirs.Home, name) }

// PathOf returns the path that a place in a home stands for. It is the inverse of defaults.PlaceInHome.
func PathOf(home, name string) string {
	if rest, ok := strings.CutPrefix(name, defaults.Elsewhere+"/"); ok {
		return "/" + rest
	}
	return filepath.Join(home, name)
}
