// Package home keeps each repository's lasting home: the folder that a session finds at ~, and that the host never
// reads. Everything in it is untrusted, since a session wrote it.
//
//	homes/KEY/owner        the repository that it belongs to
//	homes/KEY/kept/        what had to make room for a grant
//	homes/KEY/1/home/      the home
//	homes/KEY/1/caches/    what sessions have written over the host's caches
//	homes/KEY/1/state.json what cplt has placed in the home
//	homes/KEY/2/           the same for a session beside the first, until it can be folded into 1
package home

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"

	"cplt/policy"
	"cplt/policy/defaults"
	"cplt/policy/safefile"
	"cplt/report/event"
)

// Home is one session's hold on a repository's home.
type Home struct {
	// Conceal filters a settings file on its way in. Nil content leaves the file out.
	Conceal func(path string, content []byte) []byte

	policy *policy.Policy
	record event.Recorder
	store  store
	slot   slot
	lock   *os.File
	alone  bool // No other session has the slot.
	state  state

	toolPlaces func() defaults.ToolPlaces
	preparing  sync.WaitGroup
}

// Open takes the first slot that the session can use. Close is due if there is no error.
func Open(p *policy.Policy, record event.Recorder) (*Home, error) {
	h := &Home{Conceal: defaults.ConcealSetting, policy: p, record: record}
	h.toolPlaces = sync.OnceValue(func() defaults.ToolPlaces { return defaults.FindToolPlaces(p.Dirs) })
	if err := h.open(); err != nil {
		h.lock.Close()
		return nil, fmt.Errorf("opening the sandbox's home: %w", err)
	}
	return h, nil
}

func (h *Home) open() error {
	owner := ownerOf(h.policy)
	storeLock, err := lockFolder(string(storeOf(h.policy.Dirs.State, owner)), syscall.LOCK_EX)
	if err != nil {
		return err
	}
	defer storeLock.Close()
	dir, err := filepath.EvalSymlinks(storeLock.Name())
	if err != nil {
		return err
	}
	h.store = store(dir)
	if err := h.store.markUsed(owner); err != nil {
		return err
	}
	// A folder can be the upper layer of one overlay only. Without mounts, sessions share it.
	for n := 1; h.lock == nil; n++ {
		h.slot = h.store.slot(n)
		h.lock, err = lockFolder(string(h.slot), syscall.LOCK_EX|syscall.LOCK_NB)
		h.alone = err == nil
		if !h.alone && !h.policy.Can().Mounts {
			h.lock, err = lockFolder(string(h.slot), syscall.LOCK_SH|syscall.LOCK_NB)
		}
		if err != nil && !errors.Is(err, syscall.EWOULDBLOCK) {
			return err
		}
	}
	if h.alone && !h.beside() {
		h.store.foldIdle()
	}
	if h.beside() && !safefile.Exists(h.slot.began()) {
		if err := os.WriteFile(h.slot.began(), nil, 0o600); err != nil {
			return err
		}
	}
	h.state = h.slot.readState()
	if !h.policy.Can().Mounts {
		return syscall.Flock(int(h.lock.Fd()), syscall.LOCK_SH)
	}
	return nil
}

// Dir is the folder on the host that holds the home.
func (h *Home) Dir() string { return h.slot.home() }

// Source returns the folder on the host that stands for a path of the home's.
func (h *Home) Source(path string) string { return filepath.Join(h.Dir(), h.place(path)) }

// Holds reports whether a path on the host is the session's, as those of Source and CacheSource are.
func (h *Home) Holds(path string) bool { return policy.Within(path, string(h.slot)) }

func (h *Home) place(path string) string { return defaults.PlaceInHome(h.policy.Dirs.Home, path) }

// beside reports whether another session had the first slot when this one began.
func (h *Home) beside() bool { return h.slot != h.store.slot(1) }

// PrepareClose begins what Close would otherwise keep the user waiting for. The overlays must be mounted.
func (h *Home) PrepareClose() {
	h.preparing.Go(func() {
		h.toolPlaces()
		if h.policy.Can().Mounts {
			h.slot.removeVolatileMarks()
		}
	})
}

// Close gives the slot up. No process of the session may be left. One that leaves a report also names the work that
// has landed in the home.
func (h *Home) Close(report bool) {
	h.preparing.Wait()
	storeLock, err := lockFolder(string(h.store), syscall.LOCK_EX)
	if err != nil {
		h.lock.Close()
		return
	}
	var removal sync.WaitGroup
	if h.policy.Can().Mounts {
		removal.Go(func() { _ = h.slot.clearWork() })
	}
	if report {
		h.reportWork()
	}
	removal.Wait()
	h.lock.Close()
	if len(h.store.slots()) > 1 {
		if first, err := lockFolder(string(h.store.slot(1)), syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
			h.store.foldIdle()
			first.Close()
		}
	}
	storeLock.Close()
	pruneIfDue(h.policy.Dirs)
}

func (h *Home) attention(path, reason string, fix ...string) {
	h.record(event.NeedsAttention(path, reason, fix...))
}

// store is the folder of one repository. Whoever takes or gives up a slot in it holds its lock.
type store string

func storeOf(state, owner string) store {
	return store(filepath.Join(state, "homes", defaults.HomeKey(owner)))
}

func (s store) ownerFile() string { return string(s) + "/owner" }
func (s store) kept() string      { return string(s) + "/kept" }
func (s store) slot(n int) slot   { return slot(string(s) + "/" + strconv.Itoa(n)) }

func (s store) slots() (slots []slot) {
	entries, _ := os.ReadDir(string(s))
	for _, entry := range entries {
		if n, err := strconv.Atoi(entry.Name()); err == nil {
			slots = append(slots, s.slot(n))
		}
	}
	return slots
}

// slot is what one session at a time writes to. The session holds its lock.
type slot string

func (s slot) store() store   { return store(filepath.Dir(string(s))) }
func (s slot) home() string   { return string(s) + "/home" }
func (s slot) caches() string { return string(s) + "/caches" }
func (s slot) began() string  { return string(s) + "/began" }
func (s slot) work() string   { return string(s) + "/work" }

// removeVolatileMarks takes out what the kernel puts in a volatile overlay's work folder, and reads only at the
// next mount.
func (s slot) removeVolatileMarks() {
	for _, left := range s.openWork() {
		mark := left + "/incompat/volatile"
		_ = cmp.Or(syscall.Unlink(mark+"/dirty"), syscall.Rmdir(mark), syscall.Rmdir(filepath.Dir(mark)))
	}
}

// clearWork removes what the kernel has made in each overlay's work folder.
// It would stop the next mount, and rm -rf too.
func (s slot) clearWork() (err error) {
	for _, left := range s.openWork() {
		err = errors.Join(err, safefile.RemoveAll(left))
	}
	return err
}

// openWork returns the folders that the kernel has made, and gives their owner the right to enter.
func (s slot) openWork() (folders []string) {
	overlays, _ := os.ReadDir(s.work())
	for _, overlay := range overlays {
		if left := filepath.Join(s.work(), overlay.Name(), "work"); os.Chmod(left, 0o700) == nil {
			folders = append(folders, left)
		}
	}
	return folders
}

// Folder returns where a repository's home is kept, whether or not it exists.
func Folder(p *policy.Policy) string {
	return storeOf(p.Dirs.State, ownerOf(p)).slot(1).home()
}

func ownerOf(p *policy.Policy) string { return defaults.OwnerOf(p.LaunchCheckout(), p.Dirs.Project) }
