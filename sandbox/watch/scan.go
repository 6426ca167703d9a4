package watch

import (
	"crypto/sha256"
	"encoding/gob"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"cplt/classify/files"
	"cplt/policy"
)

// tree is a granted folder that is searched for secret files and git folders.
type tree struct {
	Root  string
	IsGit bool
	Globs []string // The deny patterns that reach any depth.

	listings map[string]*listing // By path.
	reread   int
}

// listing is what matters in one folder. It holds while the folder's ctime
// does, which no agent can set, so most scans cost one stat a folder.
type listing struct {
	Stamp stamp
	Dirs  []string
	Hits  []string
	IsGit bool
}

// stamp changes whenever a file or a folder's entries do.
type stamp struct {
	Inode       uint64
	Ctime, Size int64
}

func stampOf(path string) stamp {
	var stat unix.Stat_t
	if unix.Lstat(path, &stat) != nil {
		return stamp{}
	}
	return stamp{stat.Ino, stat.Ctim.Nano(), stat.Size}
}

// settled reports whether a later change is sure to get another ctime.
func (s stamp) settled(now time.Time) bool {
	if s.Ctime%int64(time.Second) == 0 {
		now = now.Add(-2 * time.Second)
	}
	return s.Ctime < now.Add(-tick).UnixNano()
}

// tick is how far a file's ctime may lag behind the clock.
const tick = 20 * time.Millisecond

type gitDir struct {
	path string
	bare bool // Lies in a working tree under another name than .git, as test data does.
}

type found struct {
	dirs       []string
	hits       []string // Secret or denied by name.
	gitDirs    []gitDir
	gitLinks   []string // Files and symlinks called .git.
	unreadable []string
}

func deepGlobs(rules []policy.Deny, root string) []string {
	var globs []string
	for _, rule := range rules {
		if base, _ := doublestar.SplitPattern(rule.Pattern); strings.Contains(rule.Pattern, "**") && (policy.Within(base, root) || policy.Within(root, base)) {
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

func (j *journal) scan() found {
	var all found
	for _, t := range j.Trees {
		if t.listings == nil {
			t.loadCache(j.State)
		}
		t.walk(t.Root, t.IsGit || filepath.Base(t.Root) == ".git", time.Now(), &all)
	}
	return all
}

func (t *tree) walk(dir string, inGit bool, now time.Time, all *found) {
	current, list := stampOf(dir), t.listings[dir]
	if list == nil || list.Stamp != current {
		var err error
		if list, err = t.read(dir, inGit); err != nil {
			if errors.Is(err, fs.ErrPermission) {
				all.unreadable = append(all.unreadable, dir)
			}
			return
		}
		if current.settled(now) {
			list.Stamp = current
			t.reread++
		}
		t.listings[dir] = list
	}
	all.dirs = append(all.dirs, dir)
	if list.IsGit {
		all.gitDirs = append(all.gitDirs, gitDir{dir, !inGit})
	}
	for _, name := range list.Hits {
		if name == ".git" {
			all.gitLinks = append(all.gitLinks, dir+"/"+name)
		} else {
			all.hits = append(all.hits, dir+"/"+name)
		}
	}
	for _, name := range list.Dirs {
		t.walk(dir+"/"+name, inGit || name == ".git", now, all)
	}
}

func (t *tree) read(dir string, inGit bool) (*listing, error) {
	file, err := os.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	entries, err := file.ReadDir(-1)
	if err == nil {
		err = unix.Access(dir, unix.X_OK)
	}
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == name })
	}
	list := &listing{IsGit: has("HEAD") && (has("objects") || has("commondir")) || filepath.Base(dir) == ".git"}
	for _, entry := range entries {
		switch name := entry.Name(); {
		case inGit:
			if entry.IsDir() && (!list.IsGit || name == "modules" || name == "worktrees") {
				list.Dirs = append(list.Dirs, name)
			}
		case len(t.Globs) > 0 && name != ".git" && t.denies(dir+"/"+name):
			list.Hits = append(list.Hits, name)
		case entry.IsDir():
			if !files.Dependencies(name) {
				list.Dirs = append(list.Dirs, name)
			}
		case name == ".git" || files.Secret(name):
			list.Hits = append(list.Hits, name)
		}
	}
	return list, err
}

// cacheVersion changes with the rules of read.
const cacheVersion = "1"

func (t *tree) cachePath(state string) string {
	sum := sha256.Sum256([]byte(strings.Join(append([]string{cacheVersion, t.Root}, t.Globs...), "\x00")))
	return filepath.Join(state, "scans", hex.EncodeToString(sum[:16]))
}

func (t *tree) loadCache(state string) {
	if file, err := os.Open(t.cachePath(state)); err == nil {
		if gob.NewDecoder(file).Decode(&t.listings) != nil {
			t.listings = nil
		}
		file.Close()
	}
	if t.listings == nil {
		t.listings = map[string]*listing{}
	}
}

// saveCache is worth its cost only after many folders were read. A failure costs only time.
func (t *tree) saveCache(state string) {
	if t.reread < 32 {
		return
	}
	var live found
	t.walk(t.Root, t.IsGit || filepath.Base(t.Root) == ".git", time.Now(), &live)
	kept := make(map[string]*listing, len(live.dirs))
	for _, dir := range live.dirs {
		kept[dir] = t.listings[dir]
	}
	path := t.cachePath(state)
	_ = os.MkdirAll(filepath.Dir(path), 0o700)
	if file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path))); err == nil {
		if gob.NewEncoder(file).Encode(kept) == nil {
			_ = file.CloseAtomicallyReplace()
		}
		_ = file.Cleanup()
	}
}
