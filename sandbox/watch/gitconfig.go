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
	"time"

	"cplt/classify/files"
	"cplt/policy/display"
	"cplt/policy/repo"
	"cplt/policy/safefile"
	"cplt/policy/symlinks"
)

// SaveTracking does for git push -u what git cannot where its config is read-only.
func (w *Watch) SaveTracking(dir, branch, remote, ref string) error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	checkout, err := repo.Find(dir)
	if err != nil {
		return err
	}
	tracking := repo.Config{
		{Key: "branch." + branch + ".remote", Value: remote}, {Key: "branch." + branch + ".merge", Value: ref},
	}
	if !w.Known[checkout.CommonDir] || !w.Files.Writable(checkout.CommonDir) ||
		!files.CarriedBack(tracking[0].Key, []string{remote}, false) {
		return errors.New("only a remote of a repository that was there at launch can be tracked")
	}
	return w.editHostConfig(checkout.CommonDir+"/config", []string{tracking[0].Key, tracking[1].Key}, tracking)
}

// saveConfig is the Saver of git's config. It saves the harmless changes, and at the end reports the rest.
func (k *keeper) saveConfig(e Edit) (all bool, err error) {
	if bytes.Equal(e.Base, e.Now) && bytes.Equal(e.Last, e.Now) {
		return true, nil
	}
	base, err := k.parseConfig(e.Base)
	if err != nil {
		return false, err
	}
	last, _ := k.parseConfig(e.Last)
	now, err := k.parseConfig(e.Now)
	changed, few := changedKeys(base, now)
	switch {
	case isTemporary(err):
		return false, err
	case !e.Final && (err != nil || !few):
		return false, errHalfWritten
	case err != nil:
		k.mention(e.Path, "The agent left its copy of this git config unreadable, so its last changes were not saved.")
		return false, nil
	case !few:
		k.keep(e.Path, e.Now, fmt.Sprintf(
			"The agent changed more than %d settings in this git config, so none was saved. "+
				"Read its version before you use it.", maxChanges))
		return false, nil
	}
	refused := slices.DeleteFunc(changed, func(key string) bool { return k.saved(e.Path, key, base, now) })
	if e.Final {
		k.noteUnsaved(e.Path, refused, now)
	}
	host := last
	if e.HostChanged {
		host, _ = repo.ConfigFile(e.Path)
	}
	var due []string
	fresh, _ := changedKeys(last, now)
	for _, key := range fresh {
		// Where both have changed a setting, the user's stands.
		if !k.saved(e.Path, key, base, now) || !slices.Equal(host.All(key), last.All(key)) {
			continue
		}
		due = append(due, key)
		section, remote, name := (repo.Entry{Key: key}).Split()
		if section == "remote" && name == "url" && now.Get(key) != "" {
			k.mention(e.Path, "The agent added the remote "+remote+": "+now.Get(key))
		}
	}
	if len(due) > 0 {
		err = k.editHostConfig(e.Path, due, now)
	}
	return len(refused) == 0, err
}

func (k *keeper) noteUnsaved(path string, keys []string, config repo.Config) {
	for _, key := range keys {
		fix := display.Shell("git", "config", "--file", path, "--unset-all", key)
		if len(config.All(key)) > 0 {
			fix = display.Shell("git", "config", "--file", path, key, config.Get(key))
		}
		k.attention(path, "The agent changed "+key+", which was not saved.", fix)
	}
}

// saved reports whether the host keeps a change to a key in the config at path. A new
// remote is kept only if the next launch would not let the agent push to it.
func (k *keeper) saved(path, key string, old, edited repo.Config) bool {
	section, name, _ := repo.Entry{Key: key}.Split()
	isNew := !slices.ContainsFunc(old, func(e repo.Entry) bool {
		return strings.HasPrefix(e.Key, section+"."+name+".")
	})
	inScope := old.Get("remote.origin.url") == "" || k.AnyRemote || slices.Contains(k.PushRemotes, name)
	url := "remote." + name + ".url"
	if section == "remote" && isNew && (inScope || !files.CarriedBack(url, edited.All(url), true)) {
		return false
	}
	if tree := edited.Get(key); key == "core.worktree" && tree != "" {
		dir := filepath.Dir(path)
		if checkout, _ := repo.At(symlinks.Join(dir, tree)); checkout.GitDir != dir {
			return false
		}
	}
	return files.CarriedBack(key, edited.All(key), isNew)
}

// noteHostChanges reports what changed on the host, since an agent could have done it while a mount was down.
func (k *keeper) noteHostChanges(path string, before []byte) {
	content, _ := safefile.Read(path, maxConfig)
	if bytes.Equal(content, before) {
		return
	}
	old, _ := k.parseConfig(before)
	now, _ := k.parseConfig(content)
	changed, few := changedKeys(old, now)
	if !few {
		k.mention(path, "Much of this was changed on the host during the session. Check it, unless that was you.")
		return
	}
	for _, key := range changed {
		if !files.HarmlessConfig(key, now.All(key)) {
			k.mention(path, key+" was changed on the host during the session. Check it, unless that was you.")
		}
	}
}

// editHostConfig follows git's locking, but writes in place. It holds the lock only for the write,
// so that a kill hardly ever leaves it, and the lock is a symlink that says whose it is.
func (k *keeper) editHostConfig(path string, keys []string, from repo.Config) error {
	lock := path + ".lock"
	for deadline := time.Now().Add(2 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		before, err := safefile.Read(path, maxConfig)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
		edited, err := k.editConfig(before, keys, from)
		if err != nil {
			return err
		}
		switch err := os.Symlink(k.ownName(), lock); {
		case err == nil:
			now, _ := safefile.Read(path, maxConfig)
			if bytes.Equal(now, before) {
				return errors.Join(overwrite(path, edited), os.Remove(lock))
			}
			_ = os.Remove(lock)
		case !errors.Is(err, fs.ErrExist):
			return err
		case time.Now().After(deadline):
			return laterError{fmt.Errorf("%s is in the way: remove it if no git is running", lock)}
		}
	}
}

// editConfig has git give each key the values that it has in from.
func (k *keeper) editConfig(content []byte, keys []string, from repo.Config) ([]byte, error) {
	err := k.withDraft(content, func(draft string) error {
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
func (k *keeper) parseConfig(content []byte) (config repo.Config, err error) {
	err = k.withDraft(content, func(draft string) error {
		config, err = repo.ConfigFile(draft)
		return err
	})
	return config, err
}

// withDraft puts content where the agent cannot see or change it.
func (k *keeper) withDraft(content []byte, use func(path string) error) error {
	draft := filepath.Join(k.State, k.ownName(), "config")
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
