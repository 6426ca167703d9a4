package watch

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/sys/unix"

	"cplt/classify/files"
	"cplt/policy"
	"cplt/policy/repo"
)

// tree is a granted folder that is searched for secret files and git folders.
type tree struct {
	Root  string
	IsGit bool
	Globs []string // The deny patterns that reach any depth.

	top    *listing
	reread atomic.Int64
}

// listing is what matters in one folder. It holds while the folder's ctime
// does, which no agent can set, so most scans cost one stat a folder.
type listing struct {
	Name  string
	Stamp stamp
	Dirs  []*listing
	Hits  []string
	IsGit bool
}

type gitDir struct {
	path string
	bare bool // Lies in a working tree under another name than .git, as test data does.
}

type found struct {
	hits       []string // Secret or denied by name, and the named pipes and sockets.
	gitDirs    []gitDir
	gitLinks   []string // Files and symlinks called .git.
	packages   []string // The folders that package managers install in.
	unreadable []string
}

func deepGlobs(rules []policy.Deny, root string) []string {
	var globs []string
	for _, rule := range rules {
		base, _ := doublestar.SplitPattern(rule.Pattern)
		if strings.Contains(rule.Pattern, "**") && (policy.Within(base, root) || policy.Within(root, base)) {
			globs = append(globs, rule.Pattern)
		}
	}
	return globs
}

func (t *tree) denies(path string) bool {
	return slices.ContainsFunc(t.Globs, func(glob string) bool { return doublestar.MatchUnvalidated(glob, path) })
}

// reaches reports whether a scan gets as far as path.
func (t *tree) reaches(path string) bool {
	return !slices.ContainsFunc(strings.Split(path[len(t.Root):], "/"), files.Dependencies)
}

// treesOf returns the granted folders to search.
func treesOf(p *policy.Policy) (trees []*tree) {
	for _, grant := range p.Files.Grants {
		searched := slices.ContainsFunc(trees, func(t *tree) bool {
			return policy.Within(grant.Path, t.Root) && t.reaches(grant.Path)
		})
		if grant.Searched() && !grant.Missing && !searched {
			isGit := slices.ContainsFunc(p.Repos, func(r policy.Repo) bool { return r.CommonDir == grant.Path })
			trees = append(trees, &tree{Root: grant.Path, IsGit: isGit, Globs: deepGlobs(p.Files.Deny, grant.Path)})
		}
	}
	return trees
}

// scan searches the trees. state is cplt's folder, where the listings of the last session are.
func scan(trees []*tree, state string) found {
	var all found
	for _, t := range trees {
		if t.top == nil {
			t.loadCache(state)
		}
		w := walk{tree: t, found: &all, began: time.Now(), helpers: make(chan struct{}, min(runtime.NumCPU(), 8)-1)}
		w.visit(unix.AT_FDCWD, "", t.top, t.IsGit || isDotGit(filepath.Base(t.Root)))
	}
	return all
}

type walk struct {
	*tree
	*found
	began   time.Time
	helpers chan struct{} // Holds a value for each other core in use.
}

// visit spells out a folder's path only when it must, since most hold nothing of note.
func (w walk) visit(parent int, prefix string, list *listing, inGit bool) {
	if current := stampAt(parent, list.Name); current != list.Stamp || current == (stamp{}) {
		if err := w.read(prefix+list.Name, list, inGit); err != nil {
			*list = listing{Name: list.Name}
			if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, unix.ENOTDIR) {
				w.unreadable = append(w.unreadable, prefix+list.Name)
			}
			return
		}
		if repo.Settled(time.Unix(0, current.Ctime), w.began) {
			list.Stamp = current
			w.reread.Add(1)
		}
	}
	if holdsPackages(list.Name) {
		w.packages = append(w.packages, prefix+list.Name)
	}
	if !list.IsGit && len(list.Hits)+len(list.Dirs) == 0 {
		return
	}
	dir := prefix + list.Name
	if list.IsGit {
		w.gitDirs = append(w.gitDirs, gitDir{dir, !inGit})
	}
	for _, name := range list.Hits {
		if isDotGit(name) {
			w.gitLinks = append(w.gitLinks, dir+"/"+name)
		} else {
			w.hits = append(w.hits, dir+"/"+name)
		}
	}
	if len(list.Dirs) == 0 {
		return
	}
	fd, err := unix.Openat(parent, list.Name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		w.unreadable = append(w.unreadable, dir)
		return
	}
	defer unix.Close(fd)
	w.visitAll(fd, dir+"/", list.Dirs, inGit)
}

// visitAll shares a wide folder with another core, if one is free.
func (w walk) visitAll(parent int, prefix string, lists []*listing, inGit bool) {
	const wide = 16
	if len(lists) >= wide && w.hire() {
		helper := w
		theirs := lists[len(lists)/2:]
		done := make(chan struct{})
		helper.found = new(found)
		go func() {
			defer close(done)
			helper.visitAll(parent, prefix, theirs, inGit)
			<-w.helpers
		}()
		w.visitAll(parent, prefix, lists[:len(lists)/2], inGit)
		<-done
		w.merge(helper.found)
		return
	}
	for _, child := range lists {
		w.visit(parent, prefix, child, inGit || isDotGit(child.Name))
	}
}

func (w walk) hire() bool {
	select {
	case w.helpers <- struct{}{}:
		return true
	default:
		return false
	}
}

func (f *found) merge(more *found) {
	f.hits = append(f.hits, more.hits...)
	f.gitDirs = append(f.gitDirs, more.gitDirs...)
	f.gitLinks = append(f.gitLinks, more.gitLinks...)
	f.unreadable = append(f.unreadable, more.unreadable...)
	f.packages = append(f.packages, more.packages...)
}

// folders lists the paths of the folders that the last scan saw.
func (l *listing) folders(prefix string, all []string) []string {
	all = append(all, prefix+l.Name)
	for _, child := range l.Dirs {
		all = child.folders(prefix+l.Name+"/", all)
	}
	return all
}

// read lists a folder anew, and keeps what is known of its subfolders.
func (t *tree) read(dir string, list *listing, inGit bool) error {
	file, err := os.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	entries, err := file.ReadDir(-1)
	if err == nil {
		err = unix.Access(dir, unix.X_OK)
	}
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
			return strings.EqualFold(entry.Name(), name)
		})
	}
	known := make(map[string]*listing, len(list.Dirs))
	for _, child := range list.Dirs {
		known[child.Name] = child
	}
	enter := func(name string) { list.Dirs = append(list.Dirs, cmp.Or(known[name], &listing{Name: name})) }
	looksLikeGit := has("HEAD") && (has("objects") || has("commondir"))
	*list = listing{Name: list.Name, IsGit: looksLikeGit || isDotGit(filepath.Base(dir))}
	for _, entry := range entries {
		switch name := entry.Name(); {
		case inGit:
			if entry.IsDir() &&
				(!list.IsGit || strings.EqualFold(name, "modules") || strings.EqualFold(name, "worktrees")) {
				enter(name)
			}
		case files.Dependencies(filepath.Base(dir)) && dir != t.Root && !isDotGit(name):
			// Not searched, but an editor would take the folder itself for a repository.
		case len(t.Globs) > 0 && !isDotGit(name) && t.denies(dir+"/"+name):
			list.Hits = append(list.Hits, name)
		case entry.IsDir():
			enter(name)
		case isDotGit(name) || files.KindOf(name) != files.Ordinary, entry.Type()&(fs.ModeNamedPipe|fs.ModeSocket) != 0:
			list.Hits = append(list.Hits, name)
		}
	}
	return err
}

// isDotGit takes any case, as git does on a file system that ignores it.
func isDotGit(name string) bool { return len(name) == 4 && strings.EqualFold(name, ".git") }
