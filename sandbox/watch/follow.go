package watch

import (
	"errors"
	"path/filepath"
	"slices"
	"time"

	"cplt/classify/files"
	"cplt/policy"
)

const (
	// A session shorter than this never sets up notifications, whose teardown would take longer than it ran.
	firstLook = 20 * time.Millisecond
	// Where notifications fail, or a tree is too large for them.
	pollEvery = time.Second
)

// change is a name that appeared or was written.
type change struct {
	path string
	dir  bool
}

// Follow keeps the covers in place until Close. apply must mount those that are down.
func (w *Watch) Follow(apply func([]Cover)) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.apply, w.stop, w.stopped = apply, make(chan struct{}), make(chan struct{})
	close(w.following)
	go func() {
		defer close(w.stopped)
		if w.sleep(firstLook, nil) {
			w.loop()
		}
	}()
}

func (w *Watch) sleep(d time.Duration, wake <-chan struct{}) bool {
	var timeout <-chan time.Time
	if d > 0 {
		timeout = time.After(d)
	}
	select {
	case <-w.stop:
		return false
	case <-timeout:
	case <-wake:
	}
	return true
}

func (w *Watch) loop() {
	wake := make(chan struct{}, 1)
	notifier := newNotifier(func(changes []change) {
		if w.notice(changes) {
			select {
			case wake <- struct{}{}:
			default:
			}
		}
	})
	defer notifier.close()
	notifier.watch(w.folders(found{}))
	for {
		began := time.Now()
		found := w.mend()
		added, complete := notifier.watch(w.folders(found))
		// A busy build gets at most a tenth of a core's worth of scans.
		if !w.sleep(9*time.Since(began), nil) {
			return
		}
		if added {
			continue // Something may have appeared in a new folder before it was watched.
		}
		var timeout time.Duration
		if !complete {
			timeout = pollEvery
		}
		if !w.sleep(timeout, wake) {
			return
		}
	}
}

// folders lists what to watch, starting where changes matter most.
func (w *Watch) folders(found found) []string {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	var dirs []string
	for path := range w.covers {
		dirs = append(dirs, filepath.Dir(path))
	}
	for _, path := range slices.Concat(w.Absent, w.logins) {
		dirs = append(dirs, filepath.Dir(path))
	}
	for _, c := range w.Copies {
		dirs = append(dirs, filepath.Dir(filepath.Join(w.Folder, c.Copy)))
	}
	for _, c := range w.merged {
		dirs = append(dirs, filepath.Dir(filepath.Join(c.root, c.name)))
	}
	for _, dir := range found.gitDirs {
		dirs = append(dirs, dir.path, dir.path+"/hooks")
	}
	for _, t := range w.Trees {
		dirs = t.top.folders("", dirs)
	}
	return dirs
}

// notice mounts a dropped cover again at once, and reports whether the changes call for a scan.
func (w *Watch) notice(changes []change) (matters bool) {
	var dropped []Cover
	for _, c := range changes {
		if cover, ok := (*w.mounted.Load())[c.path]; ok {
			dropped = append(dropped, cover)
		}
	}
	if len(dropped) > 0 {
		w.apply(dropped)
		return true
	}
	return slices.ContainsFunc(changes, w.matters)
}

func (w *Watch) matters(c change) bool {
	dir, name := filepath.Split(c.path)
	switch name {
	case ".git", "HEAD", "config", "config.worktree", "commondir", "index", "":
		return true
	}
	_, denied := files.Denied(w.policy.Files.Deny, c.path)
	toSearch := c.dir && !files.Dependencies(filepath.Base(dir))
	toHide := denied || files.EnvFile(name) || slices.Contains(w.logins, c.path)
	toDisarm := filepath.Base(dir) == "hooks" || slices.Contains(w.Absent, c.path)
	toCarryBack := policy.Within(c.path, w.Folder) || dir == w.home+"/"
	return toSearch || toHide || toDisarm || toCarryBack
}

// mend brings the covers up to date with the host, and disarms what is new.
func (w *Watch) mend() found {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	found := w.scan()
	w.protectNewWorktrees(found)
	err := errors.Join(w.copyLogins(), w.hide(found), w.reconcile())
	w.apply(w.Covers())
	w.disarm(found)
	w.complain(errors.Join(err, w.commit(), w.carryBack(false)))
	return found
}
