package watch

import (
	"path/filepath"
	"slices"
	"time"

	"cplt/classify/files"
	"cplt/classify/git/gitline"
	"cplt/policy"
)

const (
	// A session shorter than this never sets up notifications, whose teardown would take longer than it ran.
	firstLook = 20 * time.Millisecond
	// Where notifications fail, or a tree is too large for them.
	pollEvery = time.Second
	// A few changes in a row are seen at once, and a busy build gets a tenth of a core's worth of scans.
	maxOwed = time.Second
)

// change is a name that appeared or was written.
type change struct {
	path string
	dir  bool
}

// Follow keeps the covers in place until Close.
func (w *Watch) Follow() {
	w.launched = true
	go w.serveGit()
	w.following.Go(func() {
		if w.sleep(firstLook, nil) {
			w.loop()
		}
	})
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

// nudge calls for a look.
func (w *Watch) nudge() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

func (w *Watch) loop() {
	matters := w.matters()
	notifier := newNotifier(func(changes []change) {
		if w.remount(changes) || slices.ContainsFunc(changes, matters) {
			w.nudge()
		}
	})
	defer notifier.close()
	notifier.watch(w.folders())
	for rested := time.Now(); ; {
		began := time.Now()
		settled := w.mend()
		added, complete := notifier.watch(w.folders())
		// Each scan earns a rest of ten times its length, which is taken only once much is owed.
		rested = slices.MaxFunc([]time.Time{rested, began}, time.Time.Compare).Add(10 * time.Since(began))
		if owed := time.Until(rested) - maxOwed; owed > 0 && !w.sleep(owed, nil) {
			return
		}
		if added {
			w.nudge() // Something may have appeared in a new folder before it was watched.
		}
		var timeout time.Duration
		if !complete || !settled {
			timeout = pollEvery
		}
		if !w.sleep(timeout, w.wake) {
			return
		}
	}
}

// folders lists what to watch, starting where changes matter most.
func (w *Watch) folders() []string {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	var dirs []string
	for _, f := range w.findings {
		dirs = append(dirs, filepath.Dir(f.path))
	}
	for _, path := range w.Absent {
		dirs = append(dirs, filepath.Dir(path))
	}
	for _, s := range w.shadows {
		dirs = append(dirs, filepath.Dir(s.Path), filepath.Dir(filepath.Join(s.Dir, s.Name)))
	}
	for _, dir := range w.found.gitDirs {
		dirs = append(dirs, dir.path, dir.path+"/hooks")
	}
	for _, t := range w.Trees {
		dirs = t.top.folders("", dirs)
	}
	return dirs
}

// matters returns the test of whether a change calls for a scan.
func (w *Watch) matters() func(change) bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	named, grants := slices.Concat(w.Absent, []string{w.Folder}), w.policy.Files
	for _, h := range w.layout.hooks {
		named = append(named, h.path)
	}
	for _, s := range w.shadows {
		named = append(named, s.Path, filepath.Join(s.Dir, s.Name))
	}
	return func(c change) bool {
		dir, name := filepath.Split(c.path)
		switch name {
		case ".git", "HEAD", "config", "config.worktree", "commondir", "index", "":
			return true
		}
		_, denied := files.Denied(grants.Deny, c.path)
		toSearch := c.dir && !files.Dependencies(filepath.Base(dir))
		kind := files.KindOf(name)
		toJudge := kind != files.Ordinary && kind != files.Key
		return toSearch || denied || toJudge || filepath.Base(dir) == "hooks" || isShutPipe(grants, c.path) ||
			slices.ContainsFunc(named, func(path string) bool { return policy.Within(c.path, path) })
	}
}

// mend brings the covers up to date with the host, and disarms what is new.
// It reports whether nothing had to be put off.
func (w *Watch) mend() (settled bool) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.journal.touch()
	gitWrites := w.use() == gitline.Writes
	w.found = scan(w.Trees, w.State)
	w.complain(w.look(moment{gitWrites: gitWrites}))
	w.applyPlan(true)
	return w.disarm(w.found, gitWrites) && !w.finder.unsure
}
