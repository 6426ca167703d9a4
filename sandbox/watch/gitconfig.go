package watch

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"cplt/classify/files"
	"cplt/policy"
	"cplt/policy/plain"
	"cplt/policy/repo"
	"cplt/policy/route"
)

// redirectConfig lets git edit a private copy of its config, so that git push -u does not lie.
func (w *Watch) redirectConfig(path string) error {
	target := route.Of(path)
	w.protect(path)
	if target.Missing || w.surveying() {
		return nil
	}
	content, err := repo.ReadFile(target.Path, maxConfig)
	if err != nil {
		return err
	}
	c := &privateCopy{Path: target.Path, host: stampOf(target.Path)}
	if w.Power == Mounts {
		c, err = w.redirect(target.Path, content)
	} else {
		w.Copies, err = append(w.Copies, c), w.conceal(target.Path)
	}
	if err != nil {
		return err
	}
	c.GitConfig = true
	if w.Power != Nothing { // There the real file is readable, and is restored from this one.
		content = w.secrets.Conceal(content)
	}
	c.Launch, err = w.writeCopy("", content, 0o600)
	return err
}

// SaveTracking does for git push -u what git cannot where its config is read-only.
func (w *Watch) SaveTracking(dir, branch, remote, ref string) error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	checkout, err := repo.Find(dir)
	if err != nil {
		return err
	}
	tracking := repo.Config{{Key: "branch." + branch + ".remote", Value: remote}, {Key: "branch." + branch + ".merge", Value: ref}}
	if !w.Known[checkout.CommonDir] || !w.writable(checkout.CommonDir) || !files.CarriedBack(tracking[0].Key, []string{remote}, false) {
		return errors.New("only a remote of a repository that was there at launch can be tracked")
	}
	return w.editHostConfig(checkout.CommonDir+"/config", []string{tracking[0].Key, tracking[1].Key}, tracking)
}

// mergeConfig carries the harmless changes back to the host's config, and reports the rest.
func (w *Watch) mergeConfig(c *privateCopy) error {
	launchFile := filepath.Join(w.Folder, c.Launch)
	before, err := os.ReadFile(launchFile)
	if err != nil {
		return nil // The folder did not outlast a reboot.
	}
	w.noteHostChanges(c, launchFile, before)
	after, err := repo.ReadFile(filepath.Join(w.Folder, c.Copy), maxConfig)
	if c.Copy == "" || bytes.Equal(before, after) || errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("nothing that the agent changed in %s was saved: %w", c.Path, err)
	}
	old, err := repo.ConfigFile(launchFile)
	if err != nil {
		return err
	}
	edited, err := w.parseConfig(after)
	if isTemporary(err) {
		return err
	} else if err != nil {
		w.attention(c.Path, "The agent left its copy of this git config unreadable, so nothing of it was saved.", "")
		return nil
	}
	changed, few := changedKeys(old, edited)
	if !few {
		w.keep(c.Path, after, fmt.Sprintf("The agent changed more than %d settings in this git config, so none was saved. Read its version before you use it.", maxChanges))
		return nil
	}
	var carried []string
	for _, key := range changed {
		values := edited.All(key)
		section, remote, name := repo.Entry{Key: key}.Split()
		switch {
		case !w.saved(key, old, edited):
			fix := plain.Shell("git", "config", "--file", c.Path, "--unset-all", key)
			if len(values) > 0 {
				fix = plain.Shell("git", "config", "--file", c.Path, key, values[len(values)-1])
			}
			w.attention(c.Path, "The agent changed "+key+", which was not saved.", fix)
			continue
		case section == "remote" && name == "url":
			w.attention(c.Path, "The agent added the remote "+remote+": "+values[0], "")
		}
		carried = append(carried, key)
	}
	if len(carried) == 0 {
		return nil
	}
	return w.editHostConfig(c.Path, carried, edited)
}

// saved reports whether the host keeps a change to a key. A new remote is kept
// only if the next launch would not let the agent push to it.
func (w *Watch) saved(key string, old, edited repo.Config) bool {
	section, name, _ := repo.Entry{Key: key}.Split()
	isNew := !slices.ContainsFunc(old, func(e repo.Entry) bool { return strings.HasPrefix(e.Key, section+"."+name+".") })
	inScope := old.Get("remote.origin.url") == "" ||
		slices.ContainsFunc(w.policy.Guards.Git.AllowPush, func(rule policy.PushRule) bool { return rule.Remote == name })
	url := "remote." + name + ".url"
	if section == "remote" && isNew && (inScope || !files.CarriedBack(url, edited.All(url), true)) {
		return false
	}
	return files.CarriedBack(key, edited.All(key), isNew)
}

// noteHostChanges reports what changed on the host, since an agent could have done it while a mount was down.
func (w *Watch) noteHostChanges(c *privateCopy, launchFile string, before []byte) {
	if stampOf(c.Path) == c.host || w.secrets == nil || w.Power == Nothing {
		return
	}
	content, _ := repo.ReadFile(c.Path, maxConfig)
	content = w.secrets.Conceal(content)
	if bytes.Equal(content, before) {
		return
	}
	old, _ := repo.ConfigFile(launchFile)
	now, _ := w.parseConfig(content)
	changed, few := changedKeys(old, now)
	if !few {
		w.attention(c.Path, "Much of this was changed on the host during the session. Check it, unless that was you.", "")
		return
	}
	for _, key := range changed {
		if !files.HarmlessConfig(key, now.All(key)) {
			w.attention(c.Path, key+" was changed on the host during the session. Check it, unless that was you.", "")
		}
	}
}

// editHostConfig follows git's locking, but writes in place. Its lock is a symlink, which says whose it is from the first instant.
func (w *Watch) editHostConfig(path string, keys []string, from repo.Config) error {
	return w.exclusively(func(*os.File) error {
		lock := path + ".lock"
		switch err := whileLocked(lock, func() error { return os.Symlink(w.ownName(), lock) }); {
		case errors.Is(err, fs.ErrExist):
			return laterError{fmt.Errorf("%s is in the way: remove it if no git is running", lock)}
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil:
			return err
		}
		defer os.Remove(lock)
		return w.editLockedConfig(path, keys, from)
	})
}

func (w *Watch) editLockedConfig(path string, keys []string, from repo.Config) error {
	content, err := repo.ReadFile(path, maxConfig)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if content, err = w.editConfig(content, keys, from); err != nil {
		return err
	}
	return overwrite(path, content)
}

// editConfig has git give each key the values that it has in from.
func (w *Watch) editConfig(content []byte, keys []string, from repo.Config) ([]byte, error) {
	err := w.withDraft(content, func(draft string) error {
		for _, key := range keys {
			if err := editDraft(draft, "--unset-all", "--", key); err != nil {
				return err
			}
			for _, value := range from.All(key) {
				if err := editDraft(draft, "--add", "--", key, value); err != nil {
					return err
				}
			}
		}
		var err error
		content, err = os.ReadFile(draft)
		return err
	})
	return content, err
}

func editDraft(draft string, args ...string) error {
	const unwritable, noSuchKey = 4, 5 // See git-config(1).
	err := repo.EditConfigFile(draft, args...)
	switch exit, _ := errors.AsType[*exec.ExitError](err); {
	case exit == nil:
	case exit.ExitCode() == noSuchKey:
		return nil
	case exit.ExitCode() == unwritable:
		return laterError{fmt.Errorf("the disk may be full: %w", err)}
	}
	return err
}

// parseConfig asks git, since any other parser might read a file differently.
func (w *Watch) parseConfig(content []byte) (config repo.Config, err error) {
	err = w.withDraft(content, func(draft string) error {
		config, err = repo.ConfigFile(draft)
		return err
	})
	return config, err
}

// withDraft puts content where the agent cannot see or change it.
func (w *Watch) withDraft(content []byte, use func(path string) error) error {
	draft := filepath.Join(w.State, w.ownName(), "config")
	if err := os.MkdirAll(filepath.Dir(draft), 0o700); err != nil {
		return err
	}
	defer os.RemoveAll(filepath.Dir(draft))
	if err := os.WriteFile(draft, content, 0o600); err != nil {
		return err
	}
	return use(draft)
}

// maxChanges bounds the settings that are judged and saved, since each costs a run of git.
const maxChanges = 1000

// changedKeys lists the keys whose values differ, and reports whether they are within maxChanges.
func changedKeys(before, after repo.Config) (keys []string, few bool) {
	values := map[string][2][]string{}
	for side, config := range []repo.Config{before, after} {
		for _, entry := range config {
			both := values[entry.Key]
			both[side] = append(both[side], entry.Value)
			values[entry.Key] = both
		}
	}
	changes := 0
	for _, entry := range slices.Concat(after, before) {
		if both := values[entry.Key]; !slices.Equal(both[0], both[1]) {
			keys, changes = append(keys, entry.Key), changes+max(len(both[1]), 1)
		}
		delete(values, entry.Key)
	}
	return keys, changes <= maxChanges
}
