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
	"cplt/policy/display"
	"cplt/policy/repo"
	"cplt/policy/safefile"
	"cplt/policy/symlinks"
)

// disarmedSuffix ends the name of what was disarmed. It stays where it was, so nothing is lost.
const disarmedSuffix = ".disarmed"

// disarm renames what the host would run, in every place that no cover could protect.
// gitRuns says that one of the session's git commands may be writing a working tree.
// It reports whether it put nothing off.
func (k *keeper) disarm(found found, gitRuns bool) (done bool) {
	done = true
	// What appears in a working tree while git writes it may be git's own, and is judged afterwards.
	checkouts := checkoutsByDir{}
	busy := func(path string) bool {
		checkout := checkouts.around(path)
		busy := checkout.Root != "" && !k.over && (gitRuns || locked(checkout))
		done = done && !busy
		return busy
	}
	absent := slices.Clone(k.Absent)
	for path, set := range k.hooks {
		if set.Missing {
			absent = append(absent, path)
		}
	}
	for _, path := range absent {
		if entries, err := os.ReadDir(path); safefile.Exists(path) && (err != nil || len(entries) > 0) && !busy(path) {
			k.setAside(path, "The host would run or trust this, and it was not there at launch.")
		}
	}
	var dirs []string
	for _, dir := range found.gitDirs {
		dirs = append(dirs, dir.path)
	}
	for _, link := range slices.Concat(found.gitLinks, k.stagedGitlinks()) {
		if checkout, err := repo.At(filepath.Dir(link)); err == nil {
			dirs = append(dirs, checkout.GitDir, checkout.CommonDir)
		}
	}
	slices.Sort(dirs)
	for _, dir := range slices.Compact(dirs) {
		if _, writable := writableTree(k.Files, dir); writable && (filepath.Base(dir) == ".git" || !busy(dir)) {
			k.inspect(dir)
		}
	}
	return done
}

// stagedGitlinks finds the nested repositories that git status enters, even where no scan goes.
func (k *keeper) stagedGitlinks() []string {
	for _, checkout := range k.Checkouts {
		if !k.changed(checkout.GitDir+"/index", true) {
			continue
		}
		index, err := repo.SelectIndex(checkout, func(_ []byte, mode uint32) bool { return mode == repo.ModeGitlink })
		k.complain(err)
		for entry := range index.All() {
			k.gitlinks = append(k.gitlinks, filepath.Join(checkout.Root, string(entry.Path), ".git"))
		}
		slices.Sort(k.gitlinks)
		k.gitlinks = slices.Compact(k.gitlinks)
	}
	return k.gitlinks
}

// changed reports whether a file is new since the last call. If it may be from before the session, that does not count.
func (k *keeper) changed(path string, mayBeOld bool) bool {
	now := stampOf(path)
	if now == (stamp{}) || now == k.checked[path] || mayBeOld && !k.during(now) {
		return false
	}
	k.checked[path] = now
	return true
}

func (k *keeper) during(s stamp) bool { return s.Ctime >= k.Started.Add(-repo.Tick).UnixNano() }

// inspect disarms one git folder.
func (k *keeper) inspect(dir string) {
	covered, known := k.Known[dir]
	covered = covered && k.Can.DenyWrites
	changed := func(path string) bool { return k.changed(path, known) }
	if path := dir + "/commondir"; changed(path) {
		content, err := safefile.Read(path, maxConfig)
		ofWorktree := filepath.Base(filepath.Dir(dir)) == "worktrees" && string(content) == "../..\n"
		if err == nil && len(content) == 0 && !k.over {
			delete(k.checked, path) // Git may be about to write it, and stops at an empty one.
		} else if !ofWorktree && string(content) != harmlessCommonDir {
			k.setAside(path, "This sends git to another folder for its config and hooks.")
		}
	}
	closed := func(folder string) bool {
		target := symlinks.Of(folder)
		return !target.Missing && k.Files.GrantAt(target.Path).Access == 0
	}
	if path := dir + "/objects/info/alternates"; changed(path) && slices.ContainsFunc(repo.Alternates(dir), closed) {
		k.setAside(path, "This would open another repository's history to the next session.")
	}
	if path := dir + "/config.worktree"; (!k.Can.DenyWrites || !slices.Contains(k.Covered, path)) && changed(path) {
		k.disarmConfig(path)
	}
	if covered {
		return
	}
	if changed(dir + "/config") {
		k.disarmConfig(dir + "/config")
	}
	if info, err := os.Lstat(dir + "/hooks"); err == nil &&
		info.Mode().Type() == fs.ModeSymlink && changed(dir+"/hooks") {
		k.setAside(dir+"/hooks", "This sends git to another folder for its hooks.")
	}
	hooks, err := os.ReadDir(dir + "/hooks")
	if errors.Is(err, fs.ErrPermission) {
		k.setAside(dir+"/hooks", "This hooks folder cannot be listed.")
	}
	for _, hook := range hooks {
		// No hook's name has a dot.
		path := dir + "/hooks/" + hook.Name()
		if strings.Contains(hook.Name(), ".") || !changed(path) {
			continue
		}
		if whole, begun := usersHook(path); begun && !k.over {
			delete(k.checked, path) // It may still be being written.
		} else if !whole {
			k.setAside(path, "Git would run this hook on the host.")
		}
	}
}

// disarmConfig leaves a repository usable, with its harmless settings and those that it had at launch.
func (k *keeper) disarmConfig(path string) {
	content, err := safefile.Read(path, maxConfig)
	var config repo.Config
	if err == nil {
		config, err = k.parseConfig(content)
	}
	if err != nil {
		k.setAside(path, "This git config could not be checked.")
		return
	}
	var launch repo.Config
	if before, ok := k.Configs[path]; ok {
		launch, _ = k.parseConfig(before)
	}
	changed, few := changedKeys(launch, config)
	if !few {
		k.setAside(path, "This git config has too many new settings to be checked.")
		return
	}
	harmful := slices.DeleteFunc(changed, func(key string) bool {
		// In a repository from before, where a push goes is for the user to say.
		section, _, _ := strings.Cut(key, ".")
		if launch != nil && slices.Contains([]string{"remote", "branch", "submodule"}, section) {
			return k.saved(path, key, launch, config)
		}
		return files.HarmlessConfig(key, config.All(key)) || usersSetting(key, config.All(key))
	})
	reason := "Git on the host would obey " + strings.Join(harmful[:min(len(harmful), 5)], ", ") + " in this config."
	if len(harmful) == 0 || !k.setAside(path, reason) {
		return
	}
	if content, err = k.editConfig(content, harmful, launch); err == nil {
		err = k.within(path, func(root *os.Root, name string) error { return replaceIn(root, name, content, 0o666) })
	}
	k.complain(err)
}

// setAside renames a path, and reports whether it did.
// It only reports what git tracks, or what is newer than the session.
func (k *keeper) setAside(path, reason string) bool {
	if stampOf(path).Ctime > k.death {
		k.mention(path, reason+" It is newer than the session, and was left as it is.")
		return false
	}
	if tracks(checkoutsByDir{}.around(path), path) {
		k.mention(path, reason+" Git tracks it, so it was left as it is.")
		return false
	}
	aside := path + disarmedSuffix
	for n := 2; safefile.Exists(aside); n++ {
		aside = path + disarmedSuffix + "-" + strconv.Itoa(n)
	}
	err := k.within(path, func(root *os.Root, name string) error { return root.Rename(name, name+aside[len(path):]) })
	if err == nil {
		k.attention(path, reason+" It was disarmed.", display.Shell("mv", aside, path))
	} else if !errors.Is(err, fs.ErrNotExist) {
		k.mention(path, reason+" It could NOT be disarmed: "+err.Error())
	}
	return err == nil
}

// restoreHeads puts back each remote's note of its default branch.
func (k *keeper) restoreHeads() {
	for path, want := range k.Heads {
		content, _ := safefile.Read(path, maxConfig)
		if bytes.Equal(content, want) || !safefile.Exists(filepath.Dir(path)) {
			continue
		}
		if stampOf(path).Ctime > k.death {
			k.mention(path, "The remote's default branch was changed here after the session.")
			continue
		}
		k.complain(k.within(path, func(root *os.Root, name string) error { return replaceIn(root, name, want, 0o666) }))
		k.mention(path, "The remote's default branch was changed here during the session, and has been put back.")
	}
}

// noteUnsearched owns up to folders that were closed during the session.
func (k *keeper) noteUnsearched(found found) {
	for _, dir := range found.unreadable {
		_, writable := writableTree(k.Files, dir)
		if writable && k.during(stampOf(dir)) && !slices.Contains(k.Unlisted, dir) {
			k.mention(dir, "This folder cannot be listed, so it was not searched for anything that git would run.")
		}
	}
}

// notePendingRebases reports commands that git rebase --continue would run on the host.
func (k *keeper) notePendingRebases() {
	for dir := range k.Known {
		path := dir + "/rebase-merge/git-rebase-todo"
		if stampOf(path).Ctime < k.Started.UnixNano() {
			continue
		}
		todo, _ := safefile.Read(path, maxConfig)
		for line := range strings.Lines(string(todo)) {
			if words := strings.Fields(line); len(words) > 1 && (words[0] == "exec" || words[0] == "x") {
				k.mention(path, "A rebase is unfinished, and continuing it would run: "+strings.Join(words[1:], " "))
				break
			}
		}
	}
}
