package watch

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"cplt/policy/defaults"
	"cplt/policy/repo"
	"cplt/policy/route"
)

const maxAgentFile = 16 << 20

// mergedCopy is a JSON file of the agent's. Its changes are saved key by key, so that the host's
// own changes last too, and so that no hook and no misplaced token gets in among them.
type mergedCopy struct {
	path       string
	root, name string // Where the copy is. The agent can write all below root.
	base       members
	seen       stamp
}

// copyAgentFiles furnishes the agent's home, and finds its other logins.
func (w *Watch) copyAgentFiles() error {
	agent := defaults.AgentOf(w.policy)
	for _, login := range agent.Logins {
		if path := route.Of(defaults.Expand(w.policy, login)).Path; w.writable(path) {
			w.logins = append(w.logins, path)
		}
	}
	for _, setting := range slices.Concat(agent.Settings, agent.Home.Linked(w.policy)) {
		// An MCP server's entry often holds a token.
		if path := defaults.Expand(w.policy, setting); strings.HasPrefix(filepath.Ext(path), ".json") && !w.writable(route.Of(path).Path) {
			if err := w.conceal(path); err != nil {
				return err
			}
		}
	}
	if dir := agent.Home.Path(w.policy); dir != "" {
		w.home = filepath.Join(w.Scratch, defaults.HomeFolder)
		if err := os.MkdirAll(w.home, 0o700); err != nil {
			return err
		}
		for _, name := range agent.Home.Copied {
			if err := w.copyToMerge(route.Of(filepath.Join(dir, name)).Path, w.Scratch, filepath.Join(defaults.HomeFolder, name)); err != nil {
				return err
			}
		}
	}
	return w.copyLogins()
}

func (w *Watch) copyToMerge(path, root, name string) error {
	c := &mergedCopy{path: path, root: root, name: name}
	w.merged = append(w.merged, c)
	content, err := repo.ReadFile(path, maxAgentFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	content = w.secrets.Conceal(content)
	c.base, _ = parseMembers(content)
	dir, err := os.OpenRoot(root)
	if err != nil {
		return err
	}
	defer dir.Close()
	err = replaceIn(dir, name, content, 0o600)
	c.seen = stampOf(filepath.Join(root, name))
	return err
}

// copyLogins redirects the agent's state files, as soon as they hold a token.
func (w *Watch) copyLogins() error {
	for _, path := range w.logins {
		if w.covers[path].Kind == Redirect {
			continue
		}
		content, _ := repo.ReadFile(path, maxAgentFile)
		if bytes.Equal(content, w.secrets.Conceal(content)) || w.exposed(path) {
			continue
		}
		name := "login-" + filepath.Base(path)
		if err := w.copyToMerge(path, filepath.Join(w.Folder, PrivateDir), name); err != nil {
			return err
		}
		w.cover(Cover{Path: path, Kind: Redirect, Copy: filepath.Join(PrivateDir, name)})
	}
	return nil
}

func (w *Watch) saveAgentFiles(final bool) (err error) {
	for _, c := range w.merged {
		err = errors.Join(err, w.saveMerged(c, final))
	}
	if !final {
		return err
	}
	// A login that was made inside gave the agent a stand-in to store.
	for _, path := range w.logins {
		if content, _ := repo.ReadFile(path, maxAgentFile); !bytes.Equal(content, w.secrets.Reveal(content)) {
			err = errors.Join(err, overwrite(path, w.secrets.Reveal(content)))
		}
	}
	if w.home != "" {
		w.noteUnsavedSettings()
	}
	return err
}

func (w *Watch) saveMerged(c *mergedCopy, final bool) error {
	now := stampOf(filepath.Join(c.root, c.name))
	if now == c.seen {
		return nil
	}
	content, err := readBelow(c.root, c.name)
	if err != nil {
		return nil // What the agent has removed stays on the host.
	}
	ours, err := parseMembers(content)
	var theirs members
	if err == nil {
		theirs, err = readMembers(c.path)
	}
	if err != nil { // Either may be half written.
		if final {
			w.keep(c.path, content, "The agent's changes to this file were not saved: "+err.Error()+".")
		}
		return nil
	}
	saved, refused := theirs.merge(c.base, ours, w.policy.Guards.GH.Hosts)
	if saved {
		merged, err := json.MarshalIndent(theirs, "", "  ")
		if err == nil {
			err = errors.Join(os.MkdirAll(filepath.Dir(c.path), 0o700), overwrite(c.path, w.secrets.Reveal(append(merged, '\n'))))
		}
		if err != nil {
			return err
		}
	}
	if len(refused) > 0 {
		w.attention(c.path, "The agent's change to "+strings.Join(refused[:min(len(refused), 5)], ", ")+
			" was not saved, because the host would run or trust it. Make it outside the sandbox if you want it.", "")
	}
	c.base, c.seen = ours, now
	return nil
}

// noteUnsavedSettings owns up to settings that were made in the session's home, and end with it.
func (w *Watch) noteUnsavedSettings() {
	agent := defaults.AgentOf(w.policy)
	for _, setting := range agent.Settings {
		path := defaults.Expand(w.policy, setting)
		if filepath.Dir(path) != agent.Home.Path(w.policy) {
			continue
		}
		own := filepath.Join(w.home, filepath.Base(path))
		info, err := os.Lstat(own)
		if err != nil || info.Mode().Type() == fs.ModeSymlink {
			continue
		}
		const reason = "The agent made this setting, and it was not saved, because the host would run what it names."
		if entries, _ := os.ReadDir(own); len(entries) > 0 {
			w.attention(path, reason, "")
		} else if content, err := readBelow(w.Scratch, filepath.Join(defaults.HomeFolder, info.Name())); err == nil {
			w.keep(path, content, reason)
		}
	}
}

// readBelow reads a file that no symlink of the agent's can place outside root.
func readBelow(root, name string) ([]byte, error) {
	dir, err := os.OpenRoot(root)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	file, err := dir.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, fs.ErrInvalid
	}
	return io.ReadAll(io.LimitReader(file, maxAgentFile))
}
