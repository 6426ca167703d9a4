// Package tree finds what a session changed in its writable trees, and puts it back.
//
// The agent controls the index, the ignore rules and the object store, so both
// ends of a session are read from the file system. Git's objects only spare a
// copy of the files that were unchanged at launch, and are checked by hash.
package tree

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/renameio/v2"
)

// Store is the private folder of one session.
type Store struct {
	Dir   string
	Cache string // Shared by all sessions: copies of large files, and what is known of blobs.

	// Watched says which paths count even when they are ignored. A folder has a final slash.
	Watched func(path string) bool
	// Denied says which absolute paths are not to be read.
	Denied func(path string) bool

	mu           sync.Mutex
	baselines    []*baseline
	repositories map[Path]*repository // By common git folder.
	reach        Reach
	copied       atomic.Int64
	eager        atomic.Int64 // The size of the large files that had no copy.
	later        laterCopies
	inodes       map[uint64]bool // Of every baseline, once it has been asked for.
}

// Take notes the state of each tree and of the checkouts nested in it. The
// roots have no symlinks in them. It returns what undo will not be able to restore.
func (s *Store) Take(roots []string) (warnings []string) {
	var pending sync.WaitGroup
	slots := make(chan struct{}, 2*runtime.NumCPU())
	var start func(root string)
	start = func(root string) {
		s.mu.Lock()
		b := &baseline{store: s, dir: filepath.Join(s.Dir, strconv.Itoa(len(s.baselines)))}
		s.baselines = append(s.baselines, b)
		s.mu.Unlock()
		pending.Go(func() {
			slots <- struct{}{}
			defer func() { <-slots }()
			for _, nested := range b.take(root, roots) {
				start(nested)
			}
		})
	}
	for _, root := range roots {
		start(root)
	}
	pending.Wait()
	for _, b := range s.baselines {
		warnings = append(warnings, b.warnings...)
	}
	for _, r := range s.repositories {
		r.objects.holdRest()
	}
	s.later.start(s.Dir)
	return warnings
}

func (s *Store) knows(inode uint64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.inodes == nil {
		s.inodes = map[uint64]bool{}
		for _, b := range s.baselines {
			for _, e := range b.entries {
				s.inodes[e.Inode] = true
			}
		}
	}
	return s.inodes[inode]
}

// Finish compares the trees with their baselines, and saves the changes in place of them.
func (s *Store) Finish() ([]*Changes, error) { return s.finish(time.Time{}) }

// Recover finishes for a session that was killed. What changed after lastAlive is marked as later work.
func (s *Store) Recover(lastAlive time.Time) ([]*Changes, error) {
	awaitStandby(s.Dir)
	manifests, _ := filepath.Glob(filepath.Join(s.Dir, "*", baselineDir, manifestFile))
	for _, manifest := range manifests {
		b := &baseline{store: s, dir: filepath.Dir(filepath.Dir(manifest))}
		if err := b.load(); err != nil {
			return nil, err
		}
		s.baselines = append(s.baselines, b)
	}
	return s.finish(lastAlive)
}

func (s *Store) finish(lastAlive time.Time) ([]*Changes, error) {
	all := make([]*Changes, len(s.baselines))
	s.copied.Store(0)
	s.reach = s.loadReach()
	for _, r := range s.repositories {
		r.objects.settle()
		defer r.objects.release()
	}
	parallel(len(all), func(i int) { all[i] = s.baselines[i].compare(lastAlive) })
	s.later.stop()
	slices.SortFunc(all, func(a, b *Changes) int { return cmp.Compare(a.Root, b.Root) })
	if err := save(s.Dir, all); err != nil {
		return all, err
	}
	err := s.later.failure
	for _, b := range s.baselines {
		err = errors.Join(err, os.RemoveAll(filepath.Join(b.dir, baselineDir)))
	}
	return all, err
}

const changesFile = "changes.json"

type saved struct {
	Version int        `json:"version"`
	Trees   []*Changes `json:"trees"`
}

const version = 1

func save(dir string, all []*Changes) error {
	data, err := json.Marshal(saved{version, all})
	if err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(dir, changesFile), data, 0o600, renameio.WithTempDir(dir))
}

// Load reads the changes that Finish, Recover or an undo saved.
func (s *Store) Load() ([]*Changes, error) {
	data, err := os.ReadFile(filepath.Join(s.Dir, changesFile))
	if err != nil {
		return nil, err
	}
	var file saved
	err = json.Unmarshal(data, &file)
	for _, changes := range file.Trees {
		changes.dir = filepath.Join(s.Dir, changes.Folder)
	}
	return file.Trees, err
}

// parallel calls do for each number below n, on every core.
func parallel(n int, do func(i int)) {
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(n, 2*runtime.NumCPU()) {
		workers.Go(func() {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				do(i)
			}
		})
	}
	workers.Wait()
}
