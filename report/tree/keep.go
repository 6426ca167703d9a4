package tree

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"cplt/policy/repo"
)

const (
	// CopyLimit bounds the content that a launch copies, smallest files first.
	CopyLimit = 2 << 30
	// Files up to this size share the bundle. Larger ones are copied once for all sessions.
	smallFile  = 64 << 10
	bundleFile = "bundle"
)

// keep copies each file whose content git does not hold, out of the agent's reach.
func (b *baseline) keep() {
	var todo []*entry
	for i := range b.entries {
		if e := &b.entries[i]; e.source == nowhere && e.hasContent() && !b.store.Denied(b.abs(e.path)) {
			todo = append(todo, e)
		}
	}
	if len(todo) == 0 {
		return
	}
	slices.SortStableFunc(todo, func(x, y *entry) int {
		return cmp.Compare(max(x.Size, smallFile), max(y.Size, smallFile))
	})
	bundle, err := os.OpenFile(b.private(bundleFile), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		b.warn(err)
		return
	}
	defer bundle.Close()
	var end, failed atomic.Int64
	var once sync.Once
	parallel(len(todo), func(i int) {
		if failure := b.keepOne(todo[i], bundle, &end); failure != nil {
			failed.Add(1)
			once.Do(func() { err = fmt.Errorf("%s: %w", todo[i].path, failure) })
		}
	})
	if n := failed.Load(); n > 1 {
		err = fmt.Errorf("%w (and %d more files)", err, n-1)
	}
	b.warn(err)
}

func (b *baseline) keepOne(e *entry, bundle *os.File, end *atomic.Int64) (err error) {
	var data []byte
	if e.Size <= smallFile {
		if data, err = readContent(b.abs(e.path), e.Stat); err != nil {
			return err
		}
		if e.blob != "" {
			hash := blobHash(e.blob, e.Size)
			hash.Write(data)
			if string(hash.Sum(nil)) == e.blob {
				e.source = inGit
				return nil
			}
		}
	}
	if b.store.copied.Add(e.Size) > CopyLimit {
		b.store.copied.Add(-e.Size)
		return fmt.Errorf("past the limit of %d GiB of uncommitted files: commit or ignore it", CopyLimit>>30)
	}
	kept := inCopy
	if e.Size <= smallFile {
		kept, e.offset = inBundle, end.Add(e.Size)-e.Size
		_, err = bundle.WriteAt(data, e.offset)
	} else {
		err = b.keepLarge(e)
	}
	if err == nil {
		e.source = kept
	}
	return err
}

func (e *entry) copyName() string {
	return fmt.Sprintf("%x-%x-%x-%x", e.Inode, e.Ctime, e.Mtime, e.Size)
}

// keepLarge links to an earlier session's copy of the same state of the file, if there is one.
func (b *baseline) keepLarge(e *entry) error {
	own := b.private(e.copyName())
	shared := filepath.Join(b.store.Cache, e.copyName())
	if err := os.Link(shared, own); err == nil || os.IsExist(err) {
		_ = os.Chtimes(own, time.Time{}, time.Now()) // Pruning goes by last use.
		return nil
	}
	share := func() {
		if !b.racy(e) && os.MkdirAll(b.store.Cache, 0o700) == nil {
			_ = os.Link(own, shared)
		}
	}
	if b.store.eager.Add(e.Size) > eagerLimit && b.store.later.add(own, b.abs(e.path), e.Stat, share) {
		return nil
	}
	if err := copyOut(own, b.abs(e.path), e.Stat); err != nil {
		return err
	}
	share()
	return nil
}

// racy reports whether a file changed so shortly before launch that a new write could get the same change time.
func (b *baseline) racy(e *entry) bool {
	return !repo.Settled(time.Unix(0, e.Ctime), b.Taken)
}

// unchanged reports whether a file still has its content from launch.
func (b *baseline) unchanged(e *entry, now Stat, bundle io.ReaderAt) bool {
	switch path := b.abs(e.path); {
	case now.Size != e.Size || !now.hasContent():
		return false
	case e.source == inBundle:
		return holds(path, now, io.NewSectionReader(bundle, e.offset, e.Size))
	case e.source == inCopy:
		return holdsCopy(path, now, b.copyOf(e))
	case e.source == inGit:
		r, err := content(path, now)
		if err != nil {
			return false
		}
		defer r.Close()
		hash := blobHash(e.blob, e.Size)
		_, err = io.CopyN(hash, r, e.Size)
		return err == nil && string(hash.Sum(nil)) == e.blob
	}
	return false
}
