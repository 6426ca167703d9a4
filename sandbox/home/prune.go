package home

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"cplt/policy"
	"cplt/policy/defaults"
	"cplt/policy/safefile"
	"cplt/policy/symlinks"
)

const (
	keepFor    = 30 * 24 * time.Hour
	keepBytes  = 20 << 30 // For all homes together.
	pruneEvery = 24 * time.Hour
)

// errInUse means that a session runs in the home.
var errInUse = errors.New("a session is using it, so end that first")

// Info describes one repository's home.
type Info struct {
	Owner   string    `json:"owner"` // The repository's git folder, or the project's folder.
	Folder  string    `json:"folder"`
	Bytes   int64     `json:"bytes"`
	Used    time.Time `json:"last_used"`
	Running bool      `json:"running"`
	Work    []string  `json:"work"` // What is no tool's state, as paths on the host.

	store store
}

// List returns the homes, the last used first. Measure adds what takes time to find out.
func List(dirs policy.Dirs) (homes []Info) {
	top := symlinks.Of(filepath.Join(dirs.State, "homes")).Path
	entries, _ := os.ReadDir(top)
	for _, entry := range entries {
		s := store(filepath.Join(top, entry.Name()))
		if info, err := os.Stat(s.ownerFile()); err == nil {
			owner, _ := os.ReadFile(s.ownerFile())
			homes = append(homes, Info{Owner: string(owner), Folder: s.slot(1).home(), Used: info.ModTime(), store: s})
		}
	}
	slices.SortFunc(homes, func(a, b Info) int { return b.Used.Compare(a.Used) })
	return homes
}

// Measure fills in the home's size and work, and whether it is in use.
func (i *Info) Measure(dirs policy.Dirs) {
	i.Bytes, i.Work = diskUse(string(i.store)), i.store.work(dirs)
	if storeLock, err := lockFolder(string(i.store), syscall.LOCK_EX); err == nil {
		i.Running = i.store.inUse()
		storeLock.Close()
	}
}

func (s store) work(dirs policy.Dirs) []string {
	paths := []string{}
	for _, slot := range s.slots() {
		for _, w := range slot.findWork(defaults.FindToolPlaces(dirs), slot.readState(), thoroughly) {
			paths = append(paths, w.path)
		}
	}
	kept, _ := os.ReadDir(s.kept())
	for _, entry := range kept {
		paths = append(paths, filepath.Join(s.kept(), entry.Name()))
	}
	return paths
}

func (s store) inUse() bool {
	return slices.ContainsFunc(s.slots(), func(slot slot) bool {
		lock, err := lockFolder(string(slot), syscall.LOCK_EX|syscall.LOCK_NB)
		lock.Close()
		return err != nil
	})
}

// Clear empties a home. It returns the work, which it leaves in place unless told otherwise.
func (i *Info) Clear(dirs policy.Dirs, workToo bool) (left []string, err error) {
	s := i.store
	storeLock, err := lockFolder(string(s), syscall.LOCK_EX)
	if err != nil {
		return nil, err
	}
	defer storeLock.Close()
	if s.inUse() {
		return nil, errInUse
	}
	s.foldIdle()
	if left = s.work(dirs); workToo || len(left) == 0 {
		return nil, safefile.RemoveAll(string(s))
	}
	first := s.slot(1)
	st := first.readState()
	clear(st.Indexes)
	return left, errors.Join(
		removeBut(string(s), append([]string{s.ownerFile(), first.stateFile()}, left...)), first.writeState(st),
	)
}

// removeBut removes all of a tree but some paths in it.
func removeBut(path string, stay []string) error {
	if slices.Contains(stay, path) {
		return nil
	} else if !slices.ContainsFunc(stay, func(inner string) bool { return policy.Within(inner, path) }) {
		return safefile.RemoveAll(path)
	}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		err = errors.Join(err, removeBut(filepath.Join(path, entry.Name()), stay))
	}
	return err
}

func pruneIfDue(dirs policy.Dirs) {
	stamp := filepath.Join(dirs.State, "homes", "pruned")
	if info, err := os.Stat(stamp); err == nil && time.Since(info.ModTime()).Abs() < pruneEvery {
		return
	}
	_ = os.WriteFile(stamp, []byte("\n"), 0o600)
	prune(dirs, keepBytes)
}

// prune clears the homes that are too old or past the size limit, oldest first.
// Nothing depends on it, so it leaves what fails to its next run.
func prune(dirs policy.Dirs, limit int64) {
	var total int64
	for n, home := range List(dirs) {
		old := time.Since(home.Used) > keepFor
		if !old {
			total += diskUse(string(home.store))
		}
		// The last used stays, whatever its size.
		if old || total > limit && n > 0 {
			_, _ = home.Clear(dirs, false)
		}
	}
	// Version 1 kept its caches here.
	for _, name := range []string{"projects", "stand-ins", "agents/copilot"} {
		if dir := filepath.Join(dirs.Cache, name); time.Since(safefile.ChangeTime(dir)) > keepFor {
			_ = safefile.RemoveAll(dir)
		}
	}
}
