package watch

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"cplt/classify/files"
	"cplt/policy"
	"cplt/policy/plain"
	"cplt/policy/repo"
	"cplt/policy/route"
)

// disarmedSuffix ends the name of what was disarmed. It stays where it was, so nothing is lost.
const disarmedSuffix = ".disarmed"

// disarm renames what the host would run, in every place that no cover could protect.
func (w *Watch) disarm(found found) {
	for _, path := range w.Absent {
		if entries, err := os.ReadDir(path); exists(path) && (err != nil || len(entries) > 0) {
			w.setAside(path, "The host would run or trust this, and it was not there at launch.")
		}
	}
	var dirs []string
	for _, dir := range found.gitDirs {
		dirs = append(dirs, dir.path)
	}
	for _, link := range slices.Concat(found.gitLinks, w.stagedGitlinks()) {
		if checkout, err := repo.At(filepath.Dir(link)); err == nil {
			dirs = append(dirs, checkout.GitDir, checkout.CommonDir)
		}
	}
	slices.Sort(dirs)
	for _, dir := range slices.Compact(dirs) {
		if _, writable := w.writableTree(dir); writable {
			w.inspect(dir)
		}
	}
}

// watchedIndex is a checkout's index as it was last searched.
type watchedIndex struct {
	policy.Checkout
	Seen stamp
}

// stagedGitlinks finds the nested repositories that git status enters, even where no scan goes.
func (w *Watch) stagedGitlinks() []string {
	for i, checkout := range w.Checkouts {
		now := stampOf(checkout.GitDir + "/index")
		if now == checkout.Seen {
			continue
		}
		w.Checkouts[i].Seen = now
		index, err := repo.SelectIndex(checkout.Checkout, func(_ []byte, mode uint32) bool { return mode == repo.ModeGitlink })
		w.complain(err)
		for entry := range index.All() {
			w.gitlinks = append(w.gitlinks, filepath.Join(checkout.Root, string(entry.Path), ".git"))
		}
		slices.Sort(w.gitlinks)
		w.gitlinks = slices.Compact(w.gitlinks)
	}
	return w.gitlinks
}

// inspect disarms one git folder. In one that was there at launch, only what is newer counts.
func (w *Watch) inspect(dir string) {
	covered, known := w.Known[dir]
	changed := func(path string) bool {
		now := stampOf(path)
		fromBefore := known && now.Ctime < w.Started.Add(-repo.Tick).UnixNano()
		if now == (stamp{}) || now == w.checked[path] || fromBefore {
			return false
		}
		w.checked[path] = now
		return true
	}
	if path := dir + "/commondir"; changed(path) {
		content, _ := repo.ReadFile(path, maxConfig)
		ofWorktree := filepath.Base(filepath.Dir(dir)) == "worktrees" && string(content) == "../..\n"
		if !ofWorktree && string(content) != harmlessCommonDir {
			w.setAside(path, "This sends git to another folder for its config and hooks.")
		}
	}
	closed := func(folder string) bool {
		target := route.Of(folder)
		return !target.Missing && w.policy.Files.GrantAt(target.Path).Access == 0
	}
	if path := dir + "/objects/info/alternates"; changed(path) && slices.ContainsFunc(repo.Alternates(dir), closed) {
		w.setAside(path, "This would open another repository's history to the next session.")
	}
	if covered && w.Power != Nothing {
		return
	}
	for _, path := range []string{dir + "/config", dir + "/config.worktree"} {
		if changed(path) {
			w.disarmConfig(path)
		}
	}
	if info, err := os.Lstat(dir + "/hooks"); err == nil && info.Mode().Type() == fs.ModeSymlink && changed(dir+"/hooks") {
		w.setAside(dir+"/hooks", "This sends git to another folder for its hooks.")
	}
	hooks, err := os.ReadDir(dir + "/hooks")
	if errors.Is(err, fs.ErrPermission) {
		w.setAside(dir+"/hooks", "This hooks folder cannot be listed.")
	}
	for _, hook := range hooks {
		// No hook's name has a dot.
		if path := dir + "/hooks/" + hook.Name(); !strings.Contains(hook.Name(), ".") && changed(path) {
			w.setAside(path, "Git would run this hook on the host.")
		}
	}
}

// disarmConfig leaves a repository usable, with its harmless settings and those that it had at launch.
func (w *Watch) disarmConfig(path string) {
	content, err := repo.ReadFile(path, maxConfig)
	var config repo.Config
	if err == nil {
		config, err = w.parseConfig(content)
	}
	if err != nil {
		w.setAside(path, "This git config could not be checked.")
		return
	}
	var launch repo.Config
	for _, c := range w.Copies {
		if c.Path == path && c.GitConfig {
			launch, _ = repo.ConfigFile(filepath.Join(w.Folder, c.Launch))
		}
	}
	changed, few := changedKeys(launch, config)
	if !few {
		w.setAside(path, "This git config has too many new settings to be checked.")
		return
	}
	harmful := slices.DeleteFunc(changed, func(key string) bool {
		if launch != nil {
			return w.saved(key, launch, config)
		}
		return files.HarmlessConfig(key, config.All(key))
	})
	if len(harmful) == 0 {
		return
	}
	w.setAside(path, "Git on the host would obey "+strings.Join(harmful[:min(len(harmful), 5)], ", ")+" in this config.")
	if content, err = w.editConfig(content, harmful, launch); err == nil {
		err = w.within(path, func(root *os.Root, name string) error { return replaceIn(root, name, content, 0o666) })
	}
	w.complain(err)
}

func (w *Watch) setAside(path, reason string) {
	aside := path + disarmedSuffix
	for n := 2; exists(aside); n++ {
		aside = path + disarmedSuffix + "-" + strconv.Itoa(n)
	}
	err := w.within(path, func(root *os.Root, name string) error { return root.Rename(name, name+aside[len(path):]) })
	if err == nil {
		w.attention(path, reason+" It was disarmed.", plain.Shell("mv", aside, path))
	} else if !errors.Is(err, fs.ErrNotExist) {
		w.attention(path, reason+" It could NOT be disarmed: "+err.Error(), "")
	}
}

// restoreHeads puts back each remote's note of its default branch.
func (w *Watch) restoreHeads() {
	for path, want := range w.Restore {
		if content, _ := repo.ReadFile(path, maxConfig); bytes.Equal(content, want) || !exists(filepath.Dir(path)) {
			continue
		}
		w.complain(w.within(path, func(root *os.Root, name string) error { return replaceIn(root, name, want, 0o666) }))
		w.attention(path, "The remote's default branch was changed here during the session, and has been put back.", "")
	}
}

// noteUnsearched owns up to folders that were closed during the session.
func (w *Watch) noteUnsearched(found found) {
	for _, dir := range found.unreadable {
		_, writable := w.writableTree(dir)
		closedMeanwhile := stampOf(dir).Ctime > w.Started.Add(-repo.Tick).UnixNano()
		if writable && closedMeanwhile && w.covers[dir].Kind != Hidden {
			w.attention(dir, "This folder cannot be listed, so it was not searched for anything that git would run.", "")
		}
	}
}

// notePendingRebases reports commands that git rebase --continue would run on the host.
func (w *Watch) notePendingRebases() {
	for dir := range w.Known {
		path := dir + "/rebase-merge/git-rebase-todo"
		if stampOf(path).Ctime < w.Started.UnixNano() {
			continue
		}
		todo, _ := repo.ReadFile(path, maxConfig)
		for line := range strings.Lines(string(todo)) {
			if words := strings.Fields(line); len(words) > 1 && (words[0] == "exec" || words[0] == "x") {
				w.attention(path, "A rebase is unfinished, and continuing it would run: "+strings.Join(words[1:], " "), "")
				break
			}
		}
	}
}
