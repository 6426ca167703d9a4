package tree

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"cplt/classify/files"
	"cplt/policy/repo"
)

const (
	// The files as the session left them are copied for their diffs, within these limits.
	diffLimit, afterLimit = 16 << 20, 256 << 20
	// BulkHidden is the number of new files in a newly ignored folder past which they are only counted.
	BulkHidden = 20
)

// candidate is a change and the entry that it started from, if any.
type candidate struct {
	*Change
	entry *entry
}

func (b *baseline) compare(lastAlive time.Time) *Changes {
	c := &Changes{Root: b.Root, Folder: filepath.Base(b.dir), dir: b.dir}
	var staged []string
	var background sync.WaitGroup
	defer background.Wait()
	if b.GitDir != "" {
		background.Go(func() { c.History = b.history() })
		staged = b.newlyStaged()
	}
	s := b.scan(false)
	background.Go(func() { b.listings.save(b.listingsFile()) })
	c.Unread = slices.Compact(slices.Sorted(slices.Values(slices.Concat(b.Unread, s.unread))))
	c.Unread = slices.DeleteFunc(c.Unread, func(path Path) bool {
		return under(b.Ignored, string(path)) && !b.hasBelow(path)
	})
	c.Folders = b.folderChanges(s, c.Unread)
	for _, path := range b.Ignored {
		if !under(s.ignored, string(path)) && !under(c.Unread, string(path)) {
			c.Removed = append(c.Removed, path)
		}
	}

	bundle, _ := os.Open(b.private(bundleFile)) // Without it, reading fails and the content counts as lost.
	defer bundle.Close()
	changed := slices.Concat(b.modified(s, c.Unread, bundle), b.added(s, c.Unread), b.forced(s, staged))
	reach := b.store.reach
	changed = slices.DeleteFunc(changed, func(f candidate) bool {
		f.Beside = !reach.couldChange(c.abs(f.Path), f.After.Ctime)
		if f.Beside && !b.store.Watched(string(f.Path)) {
			c.Beside++
			return true
		}
		return false
	})
	c.Folders = slices.DeleteFunc(c.Folders, func(f FolderChange) bool { return !reach.couldChange(c.abs(f.Path), 0) })
	c.Removed = slices.DeleteFunc(c.Removed, func(path Path) bool { return !reach.couldChange(c.abs(path), 0) })
	slices.SortFunc(changed, func(x, y candidate) int { return cmp.Compare(x.Path, y.Path) })
	for i, change := range changed {
		change.ID, c.Files = i, append(c.Files, change.Change)
		change.Withheld = files.KindOf(string(change.Path)) >= files.EnvLike || b.store.Denied(c.abs(change.Path))
		change.Later = !lastAlive.IsZero() && change.After.Ctime > lastAlive.UnixNano()
	}
	reach.markHidden(c)
	if len(changed) > 0 && c.makeSides() == nil {
		b.keepBefore(c, changed, bundle)
		b.keepAfter(c)
		c.countLines()
	}
	return c
}

func (b *baseline) modified(s *scan, unread []Path, bundle io.ReaderAt) []candidate {
	var changed []candidate
	for i := range b.entries {
		e, now := &b.entries[i], s.now[i]
		if now == e.Stat && (e.source == nowhere || !b.racy(e)) || !now.Exists() && under(unread, e.path) {
			continue
		}
		changed = append(changed, candidate{
			&Change{Path: Path(e.path), Before: State{Stat: e.Stat}, After: State{Stat: now}, Ignored: e.ignored}, e,
		})
	}
	parallel(len(changed), func(i int) {
		if c := changed[i]; c.Before.Mode == c.After.Mode && b.unchanged(c.entry, c.After.Stat, bundle) {
			changed[i].Change = nil
		}
	})
	return slices.DeleteFunc(changed, func(c candidate) bool { return c.Change == nil })
}

func (b *baseline) added(s *scan, unread []Path) (changed []candidate) {
	hiddenBy := sync.OnceValue(b.hider)
	for _, e := range s.found {
		if !under(unread, e.path) && !under(b.Unread, e.path) {
			change := &Change{Path: Path(e.path), After: State{Stat: e.Stat}, Ignored: e.ignored}
			if !e.ignored {
				change.HiddenBy = Path(hiddenBy()(e.path))
			}
			changed = append(changed, candidate{Change: change})
		}
	}
	parallel(len(changed), func(i int) { changed[i].Older = b.predates(changed[i].Change) })
	return changed
}

// predates reports whether a file that looks new is the only name of one that no baseline has a copy of.
func (b *baseline) predates(change *Change) bool {
	var born int64
	var names uint64
	err := inParent(b.abs(string(change.Path)), func(dir int, name string) (err error) {
		born, names, err = repo.BirthAt(dir, name)
		return err
	})
	return err == nil && names == 1 && born != 0 && born < b.Clock && !b.store.knows(change.After.Inode)
}

// newlyStaged lists the paths of the index that the baseline lacks.
func (b *baseline) newlyStaged() (paths []string) {
	if b.indexStat() == b.Index {
		return nil
	}
	index, _ := repo.ReadIndex(b.git().Checkout)
	i := 0
	for item := range index.All() {
		for i < len(b.entries) && b.entries[i].path < string(item.Path) {
			i++
		}
		if (i == len(b.entries) || b.entries[i].path != string(item.Path)) && !item.SkipWorktree {
			paths = append(paths, string(item.Path))
		}
	}
	return slices.Compact(paths)
}

// forced returns the ignored files that the session wrote and gave to git all the same.
func (b *baseline) forced(s *scan, staged []string) (changed []candidate) {
	for _, path := range staged {
		_, found := slices.BinarySearchFunc(s.found, entry{path: path}, byPath)
		if found || b.has(path) || filepath.Clean("/"+path) != "/"+path || !under(s.ignored, path) {
			continue
		}
		now, _ := lstat(b.abs(path))
		if !now.hasContent() || !b.racy(&entry{Stat: now}) {
			continue
		}
		change := &Change{Path: Path(path), After: State{Stat: now}, Ignored: true}
		if under(b.Ignored, path) {
			change.Before.Mode = now.Mode // It may have been there, so undo must not remove it.
		}
		changed = append(changed, candidate{Change: change})
	}
	return changed
}

func (b *baseline) hasBelow(folder Path) bool {
	i, _ := slices.BinarySearchFunc(b.entries, entry{path: string(folder)}, byPath)
	return i < len(b.entries) && strings.HasPrefix(b.entries[i].path, string(folder))
}

func (b *baseline) folderChanges(s *scan, unread []Path) (changed []FolderChange) {
	for _, path := range unread {
		if stat, _ := lstat(b.abs(string(path))); stat.isDir() && !under(b.Unread, string(path)) {
			s.folders[path] = stat.Perm()
		}
	}
	for path, was := range b.Folders {
		if is, ok := s.folders[path]; ok && is != was {
			changed = append(changed, FolderChange{path, new(was), new(is)})
		} else if !ok && !under(unread, string(path)) {
			changed = append(changed, FolderChange{path, new(was), nil})
		}
	}
	for path, is := range s.folders {
		if _, ok := b.Folders[path]; !ok && !under(b.Unread, string(path)) && !under(b.Ignored, string(path)) {
			changed = append(changed, FolderChange{path, nil, new(is)})
		}
	}
	slices.SortFunc(changed, func(x, y FolderChange) int { return cmp.Compare(x.Path, y.Path) })
	return changed
}

// keepBefore gives each change a copy of its old content that outlives the baseline and git's objects.
func (b *baseline) keepBefore(c *Changes, changed []candidate, bundle io.ReaderAt) {
	var wanted []want
	for _, change := range changed {
		to := c.copyOf(before, change.Change)
		_, _ = unix.Unlink(to), unix.Unlink(c.copyOf(after, change.Change)) // From an attempt that was killed.
		switch e := change.entry; {
		case e == nil:
		case e.source == inBundle || e.source == inGit && e.Size == 0:
			change.Before.Kept = writeCopy(to, io.NewSectionReader(bundle, e.offset, e.Size), e.Size) == nil
		case e.source == inCopy:
			change.Before.Kept = linkOrCopy(b.copyOf(e), to, e.Stat) == nil
		case e.source == inGit:
			wanted = append(wanted, want{e, to, &change.Before.Kept})
		}
	}
	b.fetchBlobs(wanted)
	// A file that differed only from its blob's line endings was merely touched.
	c.Files = slices.DeleteFunc(c.Files, func(f *Change) bool {
		same := f.Before.Mode == f.After.Mode && f.Before.Size == f.After.Size && f.Before.Kept
		return same && holdsCopy(c.abs(f.Path), f.After.Stat, c.copyOf(before, f)) &&
			os.Remove(c.copyOf(before, f)) == nil
	})
}

func (b *baseline) keepAfter(c *Changes) {
	hidden := map[Path]int{}
	for _, f := range c.Files {
		hidden[f.HiddenBy]++
	}
	parallel(len(c.Files), func(i int) {
		f := c.Files[i]
		bulk := f.HiddenBy != "" && hidden[f.HiddenBy] > BulkHidden && !b.store.Watched(string(f.Path))
		if !f.After.hasContent() || bulk || f.After.Size > diffLimit || b.store.Denied(c.abs(f.Path)) {
			return
		}
		if b.store.copied.Add(f.After.Size) <= afterLimit {
			f.After.Kept = copyOut(c.copyOf(after, f), c.abs(f.Path), f.After.Stat) == nil
		}
	})
}

// linkOrCopy gives a private copy a second name.
func linkOrCopy(from, to string, stat Stat) error {
	if os.Link(from, to) == nil {
		return nil
	}
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	defer file.Close()
	return writeCopy(to, file, stat.Size)
}
