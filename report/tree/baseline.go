package tree

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"cplt/policy"
	"cplt/policy/repo"
)

const baselineDir = "baseline"

// source says where a file's content at launch is to be found.
type source uint8

const (
	nowhere  source = iota
	inGit           // The blob.
	inBundle        // At the offset in the bundle of small copies.
	inCopy          // In a copy of its own.
)

// entry is a file at launch.
type entry struct {
	path string
	Stat
	blob    string // The index's hash for the path, in binary.
	offset  int64
	source  source
	ignored bool
}

func byPath(a, b entry) int { return strings.Compare(a.path, b.path) }

// baseline is a tree at launch. Its exported fields head the manifest.
type baseline struct {
	Root       Path
	GitDir     Path // Empty when the tree is no checkout.
	CommonDir  Path
	Taken      time.Time
	Clock      int64 // Taken by the file systems' clock, which lags behind.
	Index      Stat
	Skip       []Path // Folders that are trees of their own.
	Excludes   string
	Ignores    map[Path]string // Each folder's .gitignore.
	IgnoreCase bool
	Ignored    []Path
	Unread     []Path
	Folders    map[Path]uint32
	Refs       refs

	entries  []entry // Sorted by path.
	listings listings
	store    *Store
	dir      string
	warnings []string
}

func (b *baseline) abs(path string) string { return filepath.Join(string(b.Root), path) }

func (b *baseline) private(name string) string { return filepath.Join(b.dir, baselineDir, name) }

// copyOf names a large file's copy, and waits for it to be made.
func (b *baseline) copyOf(e *entry) string {
	name := b.private(e.copyName())
	b.store.later.await(name)
	return name
}

func (b *baseline) git() *repo.Git {
	return repo.Open(policy.Checkout{Root: string(b.Root), GitDir: string(b.GitDir), CommonDir: string(b.CommonDir)})
}

func (b *baseline) config() repo.Config {
	config, _ := b.git().Config()
	return config
}

func (b *baseline) warn(err error) {
	if err != nil {
		b.warnings = append(b.warnings, fmt.Sprintf("cplt undo will be incomplete in %s: %v", b.Root, err))
	}
}

// take fills the baseline, and returns the roots of the checkouts that it came upon.
func (b *baseline) take(root string, roots []string) (nested []string) {
	b.Root = Path(root)
	b.Taken = time.Now()
	b.Ignores = map[Path]string{}
	checkout, notCheckout := repo.At(root)
	for _, other := range append(slices.Clip(roots), filepath.Dir(b.store.Cache), checkout.GitDir, checkout.CommonDir) {
		if other != root && policy.Within(other, root) {
			b.Skip = append(b.Skip, Path(other[len(root)+1:]+"/"))
		}
	}
	b.warn(os.MkdirAll(b.private(""), 0o700))
	var made unix.Stat_t
	_ = unix.Stat(b.private(""), &made)
	b.Clock = made.Ctim.Nano()
	var background, loading sync.WaitGroup
	loading.Go(func() { b.listings.load(b.listingsFile()) })
	if notCheckout == nil {
		b.GitDir, b.CommonDir = Path(checkout.GitDir), Path(checkout.CommonDir)
		background.Go(func() { b.Refs = b.readRefs(&b.repository().atLaunch) })
		b.Index = b.indexStat()
		b.entries = b.readIndex()
		background.Go(func() { b.repository().holdObjects() })
		b.Excludes, b.IgnoreCase = b.excludes(), b.config().IsTrue("core.ignorecase")
	}
	loading.Wait()
	s := b.scan(true)
	b.Folders, b.Ignored, b.Unread = s.folders, s.ignored, s.unread
	for _, prefix := range s.nested {
		b.Skip, nested = append(b.Skip, Path(prefix)), append(nested, b.abs(prefix))
		b.Ignored = slices.DeleteFunc(b.Ignored, func(path Path) bool { return path == Path(prefix) })
	}
	b.adopt(s)
	b.distrustConverted()
	b.keep()
	background.Wait()
	b.warn(b.save())
	return nested
}

func (b *baseline) indexStat() Stat {
	stat, _ := lstat(filepath.Join(string(b.GitDir), "index"))
	return stat
}

// readIndex returns the tracked files, each with the stat that git last saw.
func (b *baseline) readIndex() []entry {
	index, err := repo.ReadIndex(b.git().Checkout)
	if err != nil {
		b.warn(err) // Every file then counts as untracked, so one that is also ignored is missed.
		return nil
	}
	count, size := 0, 0
	for item := range index.All() {
		count, size = count+1, size+len(item.Path)+len(item.Hash)
	}
	entries := make([]entry, 0, count)
	var text strings.Builder // One allocation for all names and hashes.
	text.Grow(size)
	intern := func(data []byte) string {
		text.Write(data)
		return text.String()[text.Len()-len(data):]
	}
	for item := range index.All() {
		// Repeats are the stages of a conflict. Any other disorder would mislead the search.
		if item.Mode == repo.ModeGitlink || len(entries) > 0 && entries[len(entries)-1].path >= string(item.Path) {
			continue
		}
		ctime, mtime, inode, size := item.Stat()
		entries = append(entries, entry{
			path: intern(item.Path), blob: intern(item.Hash),
			Stat: Stat{Size: int64(size), Mtime: mtime.UnixNano(), Ctime: ctime.UnixNano(), Inode: uint64(inode)},
		})
	}
	return entries
}

// adopt turns the index's entries into those of the files that are really there.
func (b *baseline) adopt(s *scan) {
	entries := b.entries[:0]
	for i, e := range b.entries {
		now := s.now[i]
		asIndexed := now.Size == e.Size && now.Mtime == e.Mtime &&
			now.Ctime == e.Ctime && uint64(uint32(now.Inode)) == e.Inode
		// A file changed in the instant that the index was written can differ from it unseen.
		if asIndexed && now.Ctime < min(b.Index.Mtime, b.Index.Ctime) {
			e.source = inGit
		}
		e.Stat = now
		if now.Exists() {
			entries = append(entries, e)
		}
	}
	// Merge the untracked files in, from the back.
	tracked := len(entries)
	entries = append(entries, s.found...)
	for _, e := range slices.Backward(s.found) {
		at, _ := slices.BinarySearchFunc(entries[:tracked], e, byPath)
		shift := len(s.found)
		copy(entries[at+shift:], entries[at:tracked])
		entries[at+shift-1], tracked, s.found = e, at, s.found[:shift-1]
	}
	b.entries = entries
}

func (b *baseline) has(path string) bool {
	_, ok := slices.BinarySearchFunc(b.entries, path, func(e entry, path string) int {
		return cmp.Compare(e.path, path)
	})
	return ok
}
