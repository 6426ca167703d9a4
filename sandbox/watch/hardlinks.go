package watch

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"cplt/policy/config"
	"cplt/policy/repo"
	"cplt/policy/safefile"
)

// linkers are the package managers that hard-link a project's packages to a store, each with the folder that it
// fills and a file that gives it away, relative to that folder.
var linkers = []struct{ tool, folder, sign string }{
	{"pnpm", "node_modules", ".pnpm"},
	{"Bun", "node_modules", "../bun.lock"},
	{"uv", "site-packages", "../../../CACHEDIR.TAG"},
	{"conda", "site-packages", "../../../conda-meta"},
}

const (
	// A session shorter than shortSession looks at no more than shortSearch files of a folder. It leaves
	// a larger one to the next longer session, or to any that ends after putOffFor.
	shortSession = 3 * time.Second
	shortSearch  = 1000
	putOffFor    = 10 * time.Minute
	// installing is how long a new file may take to be written.
	installing = 5 * time.Second
	maxNamed   = 10 // Edits in one folder.
)

func holdsPackages(name string) bool { return name == "node_modules" || name == "site-packages" }

// noteLinkedEdits names the packages' files that were edited in place, and so for every project that links to them.
func (k *keeper) noteLinkedEdits(folders []string) {
	for _, dir := range folders {
		for _, linker := range linkers {
			if filepath.Base(dir) == linker.folder && k.Files.Writable(dir) && safefile.Exists(dir+"/"+linker.sign) {
				k.searchPackages(dir, linker.tool)
				break
			}
		}
	}
}

func (k *keeper) searchPackages(dir, tool string) {
	// The date of this file is the start of the first session whose search was put off.
	mark := filepath.Join(k.State, "scans", config.Hash(dir)[:32]+".due")
	since, short := k.Started.Add(-repo.Tick), time.Since(k.Started) < shortSession
	info, err := os.Stat(mark)
	putOff := err == nil
	if putOff {
		since = slices.MinFunc([]time.Time{since, info.ModTime()}, time.Time.Compare)
	}
	if putOff && short && time.Since(since) < putOffFor {
		return
	}
	seen, named, whole := 0, 0, true
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if seen++; short && !putOff && seen > shortSearch {
			whole = false
			return fs.SkipAll
		}
		if err == nil && entry.Type().IsRegular() && named < maxNamed && editedThroughLink(path, since) {
			named++
			k.mention(path, "This file was edited in place, and "+tool+
				" has hard-linked it to its store, so your other projects "+
				"have the edit too. Take it back in place, or install the package anew in each.")
		}
		return nil
	})
	if whole {
		_ = os.Remove(mark)
	} else if os.MkdirAll(filepath.Dir(mark), 0o700) == nil && os.WriteFile(mark, nil, 0o600) == nil {
		_ = os.Chtimes(mark, since, since)
	}
}

// editedThroughLink goes by the mtime, since the ctime moves whenever any project installs or removes the package.
func editedThroughLink(path string, since time.Time) bool {
	var stat unix.Stat_t
	if unix.Lstat(path, &stat) != nil || stat.Nlink < 2 || min(stat.Mtim.Nano(), stat.Ctim.Nano()) < since.UnixNano() {
		return false
	}
	born, _, _ := repo.BirthAt(unix.AT_FDCWD, path)
	return born < since.UnixNano() || stat.Mtim.Nano()-born > int64(installing)
}
