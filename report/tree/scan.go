package tree

import (
	"runtime"
	"slices"
	"sort"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"cplt/classify/files"
	"cplt/policy/repo"
)

// ignoredDepth is how many levels of an ignored folder are searched for watched files.
const ignoredDepth = 2

// scan is the state of a tree, read from the file system alone.
type scan struct {
	*baseline
	first bool   // This scan takes the baseline, so it reads ignore rules and finds nested checkouts.
	now   []Stat // Parallel to the baseline's entries.

	mu      sync.Mutex
	found   []entry         // Files that the baseline has no entry for.
	folders map[Path]uint32 // Permissions, by path with a final slash.
	ignored []Path          // The outermost ignored files and folders.
	unread  []Path
	nested  []string
	pending sync.WaitGroup
	slots   chan struct{}
}

// folder is a folder to visit.
type folder struct {
	prefix  string // Empty for the root, else with a final slash.
	lo, hi  int    // The entries below it.
	rules   ignoreRules
	ignored int // How many levels inside an ignored folder it lies.
}

func (b *baseline) scan(first bool) *scan {
	s := &scan{
		baseline: b, first: first, now: make([]Stat, len(b.entries)),
		folders: make(map[Path]uint32, len(b.listings.seen)), slots: make(chan struct{}, 2*runtime.NumCPU()),
	}
	b.listings.beginScan()
	s.visit(folder{hi: len(b.entries), rules: ignoreRules{fold: b.IgnoreCase}.with("", b.Excludes)})
	s.pending.Wait()
	slices.SortFunc(s.found, byPath)
	slices.Sort(s.ignored)
	slices.Sort(s.unread)
	return s
}

func (s *scan) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

func (s *scan) visit(f folder) {
	for _, child := range s.list(f) {
		select {
		case s.slots <- struct{}{}:
			s.pending.Go(func() {
				s.visit(child)
				<-s.slots
			})
		default:
			s.visit(child)
		}
	}
}

// list notes the files of one folder, and returns its subfolders.
func (s *scan) list(f folder) (children []folder) {
	dir, err := openWithoutLinks(string(s.Root)+"/"+f.prefix, unix.O_DIRECTORY|unix.O_CLOEXEC)
	if err != nil {
		s.trouble(f.prefix, err)
		return nil
	}
	defer unix.Close(dir)
	self, err := statAt(dir, ".")
	if err != nil {
		s.trouble(f.prefix, err)
		return nil
	}
	all, err := s.listings.of(f.prefix, dir, self)
	s.trouble(f.prefix, err)
	if s.first && f.prefix != "" && f.lo == f.hi && (all.has(".git") || all.has(".git/")) {
		if _, err := repo.At(s.abs(f.prefix)); err == nil {
			s.locked(func() { s.nested = append(s.nested, f.prefix) })
			return nil
		}
	}
	if f.ignored == 0 {
		s.enter(&f, all)
		s.locked(func() { s.folders[Path(f.prefix)] = self.Perm() })
	}
	for item := range strings.SplitSeq(string(all), "\x00") {
		switch name, isDir := strings.CutSuffix(item, "/"); {
		case name == "" || name == ".git":
		case isDir:
			if child, ok := s.subfolder(f, name); ok {
				children = append(children, child)
			}
		default:
			s.file(f, dir, name)
		}
	}
	return children
}

// enter adds a folder's ignore rules, as they were at launch.
func (s *scan) enter(f *folder, all names) {
	var text string
	if !s.first {
		text = s.Ignores[Path(f.prefix)]
	} else if all.has(".gitignore") {
		text = ruleFile(s.abs(f.prefix + ".gitignore"))
		s.locked(func() { s.Ignores[Path(f.prefix)] = text })
	}
	f.rules = f.rules.with(f.prefix, text)
}

func (s *scan) subfolder(f folder, name string) (child folder, ok bool) {
	path := f.prefix + name
	child = folder{prefix: path + "/", rules: f.rules}
	if slices.Contains(s.Skip, Path(child.prefix)) {
		return child, false
	}
	// "0" is the character after "/".
	child.lo, child.hi = s.search(f, name+"/"), s.search(f, name+"0")
	if f.ignored == 0 && !f.rules.match(path, true) {
		return child, true
	}
	child.ignored = f.ignored + 1
	if f.ignored == 0 {
		s.locked(func() { s.ignored = append(s.ignored, Path(child.prefix)) })
	}
	return child, child.lo < child.hi ||
		!files.Dependencies(name) && (child.ignored <= ignoredDepth || s.store.Watched(child.prefix))
}

func (s *scan) file(f folder, dir int, name string) {
	var err error
	if i := s.search(f, name); i < f.hi && s.entries[i].path[len(f.prefix):] == name {
		if s.now[i], err = statAt(dir, name); err != nil {
			s.trouble(f.prefix+name, err)
		}
		return
	}
	e := entry{path: f.prefix + name}
	e.ignored = f.ignored > 0 || f.rules.match(e.path, false)
	if e.ignored && !s.store.Watched(e.path) && (f.ignored > 0 || !files.Secret(name)) {
		if f.ignored == 0 {
			s.locked(func() { s.ignored = append(s.ignored, Path(e.path)) })
		}
		return
	}
	if e.Stat, err = statAt(dir, name); err != nil {
		s.trouble(e.path, err)
		return
	}
	s.locked(func() { s.found = append(s.found, e) })
}

// search returns the first of a folder's entries that does not sort before name.
func (s *scan) search(f folder, name string) int {
	return f.lo + sort.Search(f.hi-f.lo, func(i int) bool { return s.entries[f.lo+i].path[len(f.prefix):] >= name })
}

func (s *scan) trouble(path string, err error) {
	if err != nil && !gone(err) {
		s.locked(func() { s.unread = append(s.unread, Path(path)) })
	}
}

// under reports whether path is one of the sorted places, or lies in one that is a folder.
func under(places []Path, path string) bool {
	for len(places) > 0 {
		if _, ok := slices.BinarySearch(places, Path(path)); ok || path == "" {
			return ok
		}
		path = path[:strings.LastIndexByte(path[:len(path)-1], '/')+1]
	}
	return false
}
