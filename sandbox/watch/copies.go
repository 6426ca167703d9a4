package watch

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"cplt/policy"
	"cplt/policy/defaults"
	"cplt/policy/plain"
	"cplt/policy/repo"
	"cplt/policy/route"
)

// privateCopy is a file that the agent edits in the session's folder, and whose changes are carried back.
type privateCopy struct {
	Path      string
	Copy      string
	GitConfig bool
	Launch    string // A copy that stays as the git config was at launch.

	host, copy stamp // As last carried.
}

const maxCopy = 256 << 20

// writeCopy puts content in a new file in a part of the session's folder.
func (w *Watch) writeCopy(dir string, content []byte, mode fs.FileMode) (string, error) {
	w.copyCount++
	name := filepath.Join(dir, "copy-"+strconv.Itoa(w.copyCount))
	file, err := os.OpenFile(filepath.Join(w.Folder, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return "", err
	}
	_, err = file.Write(content)
	return name, errors.Join(err, file.Close())
}

// conceal shows a read-only file with stand-ins, if it holds credentials.
func (w *Watch) conceal(path string) error {
	if w.surveying() {
		return nil
	}
	target := route.Of(path)
	content, _ := repo.ReadFile(target.Path, maxConfig)
	concealed := w.secrets.Conceal(content)
	if bytes.Equal(content, concealed) || w.exposed(path) {
		return nil
	}
	name, err := w.writeCopy("", concealed, 0o600)
	w.cover(Cover{Path: target.Path, Kind: Substitute, Copy: name})
	return err
}

// exposed owns up to a credential in a file that this back end cannot swap for a copy.
func (w *Watch) exposed(path string) bool {
	if w.Power != Mounts && !w.running() {
		w.Warnings = append(w.Warnings, plain.Tilde(w.policy.Dirs.Home, path)+
			" holds a credential that this sandbox cannot hide. Remove it there, and log in with gh auth login instead.")
	}
	return w.Power != Mounts
}

func (w *Watch) redirect(path string, content []byte) (*privateCopy, error) {
	concealed := w.secrets.Conceal(content)
	name, err := w.writeCopy(PrivateDir, concealed, 0o600)
	c := &privateCopy{Path: path, Copy: name, host: stampOf(path), copy: stampOf(w.Folder + "/" + name)}
	w.Copies, w.changed = append(w.Copies, c), true
	w.cover(Cover{Path: path, Kind: Redirect, Copy: name})
	return c, err
}

// copyFiles makes the copies that a launch needs.
func (w *Watch) copyFiles() error {
	if w.surveying() {
		return nil
	}
	config, _ := repo.Open(w.policy.LaunchCheckout()).Config()
	for _, path := range defaults.GitConfigFiles(config, policy.Checkout{}) {
		if w.covers[path].Kind != Redirect {
			if err := w.conceal(path); err != nil {
				return err
			}
		}
	}
	if w.Power == Mounts {
		w.loose = LooseFiles(w.policy)
	}
	for dir, names := range w.loose {
		for _, name := range names {
			if err := w.copyLooseFile(dir, name); err != nil {
				return err
			}
		}
	}
	return w.copyAgentFiles()
}

// carryBack saves what the agent has changed in the copies. Git's config waits for the end.
func (w *Watch) carryBack(final bool) (err error) {
	for _, c := range w.Copies {
		switch {
		case c.GitConfig && final:
			err = errors.Join(err, w.mergeConfig(c))
		case !c.GitConfig:
			err = errors.Join(err, w.carryWhole(c))
		}
	}
	if final && w.secrets != nil {
		w.noteStrays()
	}
	return errors.Join(err, w.saveAgentFiles(final))
}

func (w *Watch) carryWhole(c *privateCopy) error {
	path := filepath.Join(w.Folder, c.Copy)
	now := stampOf(path)
	crashed := w.secrets == nil
	outdated := crashed && now.Ctime < stampOf(c.Path).Ctime
	if now == c.copy || now == (stamp{}) || outdated {
		return nil
	}
	content, err := repo.ReadFile(path, maxCopy)
	if err != nil {
		return err
	}
	theirs, _ := repo.ReadFile(c.Path, maxCopy)
	c.copy = now
	if bytes.Equal(theirs, content) && exists(c.Path) {
		return nil
	}
	if !crashed && stampOf(c.Path) != c.host {
		w.keep(c.Path, theirs, "This file was changed both inside and outside the session. The version from inside was saved.")
	}
	if err = overwrite(c.Path, content); err != nil {
		// The copy stays due, and newer than the file that the attempt touched.
		c.copy = stamp{}
		_ = os.Chtimes(path, time.Time{}, time.Now())
	}
	c.host = stampOf(c.Path)
	return err
}

// keep stores content that would otherwise be lost, and says where.
func (w *Watch) keep(path string, content []byte, reason string) {
	kept := filepath.Join(w.State, "quarantine", w.ID, filepath.Base(path))
	if err := errors.Join(os.MkdirAll(filepath.Dir(kept), 0o700), os.WriteFile(kept, content, 0o600)); err != nil {
		w.complain(err)
		return
	}
	w.attention(path, reason, plain.Shell("cp", kept, path))
}
