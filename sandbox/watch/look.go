package watch

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"cplt/classify/git"
	"cplt/classify/git/gitline"
	"cplt/policy/defaults"
	"cplt/policy/repo"
	"cplt/policy/safefile"
	"cplt/policy/snapshot/ipc"
)

// look brings the findings up to date with the last scan.
func (w *Watch) look(at moment) error {
	at.gitRuns, at.gitHasRun = w.use() == gitline.Writes, w.gitHasRun && w.Can.Mounts
	var failure error
	var shown []finding // Git may track these, as in a repository of dotfiles.
	for _, s := range w.shadows {
		failure = errors.Join(failure, w.sync(s))
		if f, ok := s.finding(w.Folder); ok && f.reason == concealed {
			shown = append(shown, f)
		}
	}
	w.layout.protectNewWorktrees(w.found)
	findings, err := w.finder.find(w.Trees, w.found, shown, at)
	if err != nil && at.launch {
		return err
	}
	for i, f := range findings {
		if f.standing == git.Changed && w.writeVersion(f.version) != nil {
			findings[i].standing = git.Unreadable
		}
		if f.reason == secret && f.copy != "" && w.writeVersion(f.copy) != nil {
			findings[i].copy = ""
		}
		if f.appeared && w.Can.Mounts {
			w.noteAppeared(f)
		}
	}
	w.tellHidden(findings)
	failure = errors.Join(failure, w.adoptHooks(at))
	findings = append(findings, w.layout.findings()...)
	failure = errors.Join(failure, w.exclude(findings))
	for _, s := range w.shadows {
		if f, ok := s.finding(w.Folder); ok && f.reason != concealed {
			findings = append(findings, f)
		}
	}
	for _, m := range w.finder.memories {
		failure = errors.Join(failure, m.save())
	}
	failure = errors.Join(failure, w.engageShim(findings))
	w.findings = slices.Concat(findings, w.programs, w.pipes())
	return failure
}

// writeVersion puts a version of a file in the session's folder.
func (w *Watch) writeVersion(name string) (err error) {
	path, v := filepath.Join(w.Folder, name), w.finder.versions[name]
	if safefile.Exists(path) {
		return nil
	}
	content := v.standIns
	if content == nil {
		if content, err = repo.Open(v.checkout).Run("cat-file", "--filters", "--path="+v.name, v.hash); err != nil {
			return err
		}
		content = defaults.GitCryptFiller(content)
	}
	if err := os.WriteFile(path, content, fs.FileMode(v.mode).Perm()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	// Git reads a file again and again for as long as it is no older than the index.
	return os.Chtimes(path, time.Time{}, time.Unix(1, 0))
}

// engageShim makes git pass the shim, and wait for the watch, as soon as a cover could be in its way.
func (w *Watch) engageShim(findings []finding) (err error) {
	if !w.Can.Mounts {
		return nil
	}
	inTree := func(f finding) bool {
		return f.root != "" && (f.reason != secret || f.standing != git.Held) || f.reason == link || f.reason == outer
	}
	inGitsWay := len(w.policy.Files.Deny) > 0 || len(w.layout.hooks) > 0 || slices.ContainsFunc(findings, inTree)
	if !w.shimmed && inGitsWay {
		w.shimmed = true
		w.programs, err = w.shimGits()
	}
	// Git must see a tracked file as it is, or as its index has it, even to say what has changed.
	tracked := func(f finding) bool { return inTree(f) && f.standing != git.Untracked && f.reason != hook }
	if !w.readsWait && slices.ContainsFunc(findings, tracked) {
		w.readsWait = true
		err = errors.Join(err, os.WriteFile(filepath.Join(w.Folder, ipc.ReadsWait), nil, 0o400))
	}
	return err
}

// Change is what a back end must do to the covers: first add, parents first, and then remove.
type Change struct{ Add, Remove []Cover }

// mounts are the covers as the back end has them. The notifier uses them too, and must not wait for a scan.
type mounts struct {
	applying sync.Mutex
	applied  map[coverKey]Cover
	// On paths that were not found. They stay until judged, since the file may be back at any moment.
	stray map[coverKey]Cover
	apply func(Change)
}

type coverKey struct {
	path string
	pin  bool
}

func (c Cover) key() coverKey { return coverKey{c.Path, c.Kind == Pin} }

// replan returns the change that is due. With all it names every cover, since the host may have dropped any.
func (w *Watch) replan(all bool) (change Change) {
	before := w.applied
	w.applied = map[coverKey]Cover{}
	for _, c := range plan(w.findings, w.Can, w.use()) {
		if w.applied[c.key()] = c; all || before[c.key()] != c {
			change.Add = append(change.Add, c)
		}
	}
	due := map[coverKey]Cover{}
	maps.Copy(due, w.stray)
	maps.Copy(due, before)
	w.stray = map[coverKey]Cover{}
	for key, c := range due {
		inode, judged := w.finder.bare[c.Path]
		switch _, stays := w.applied[key]; {
		case stays:
		case judged || c.Kind < Substitute:
			c.Inode = inode
			change.Remove = append(change.Remove, c)
		default:
			w.stray[key] = c
		}
	}
	slices.SortFunc(change.Remove, func(a, b Cover) int { return len(b.Path) - len(a.Path) })
	return change
}

func (w *Watch) applyPlan(all bool) {
	w.applying.Lock()
	defer w.applying.Unlock()
	if change := w.replan(all); len(change.Add)+len(change.Remove) > 0 {
		w.apply(change)
	}
}

// remount puts back the covers on paths that the host has replaced, and reports whether there were any.
func (m *mounts) remount(changes []change) bool {
	m.applying.Lock()
	defer m.applying.Unlock()
	var dropped []Cover
	for _, c := range changes {
		if cover, ok := m.applied[coverKey{path: c.path}]; ok {
			dropped = append(dropped, cover)
		}
	}
	if len(dropped) > 0 {
		m.apply(Change{Add: dropped})
	}
	return len(dropped) > 0
}
