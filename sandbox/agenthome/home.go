// Package agenthome keeps the folders that an agent finds in the place of its own on the host. The sessions of one
// repository share them. The user's settings are copied in, and only what the agent's row lists comes back.
// Everything in them is untrusted, since a session wrote it.
package agenthome

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"cplt/policy"
	"cplt/policy/defaults"
	"cplt/policy/display"
	"cplt/policy/safefile"
	"cplt/policy/symlinks"
	"cplt/report/event"
	"cplt/sandbox/watch"
)

// saveEvery bounds how much of a conversation the host lacks while a session runs, or after it was killed.
const saveEvery = 10 * time.Second

// Secrets swaps the credentials in an agent's file for stand-ins, and back.
type Secrets interface {
	ConcealFile(path string, content []byte) []byte
	RevealFile(content []byte) []byte

	// InKeychain returns the Keychain's item that stands for a file, or nil.
	InKeychain(path string) []byte
	SaveInKeychain(path string, content []byte) error
}

// Options ties the folders to a session.
type Options struct {
	ID      string
	Note    string // What the agent is told of its sandbox.
	Secrets Secrets
	Record  event.Recorder
}

// Home is one session's hold on its agent's folders.
type Home struct {
	Options
	Shadows  []watch.Shadow // The files that hold credentials, for the watch to keep in step.
	Warnings []string       // For the launch.

	policy  *policy.Policy
	folders []*folder
	stop    chan struct{}
	saving  sync.WaitGroup
}

// folder is one of them.
type folder struct {
	*Home
	defaults.AgentPlace
	root   *os.Root
	ledger *ledger // Set while it is locked.

	unindexed bool // The host has got conversations that its agent has not listed.
}

// Open brings the folders up to date with the host. It comes before any mount. Close is due if there is no error.
func Open(p *policy.Policy, o Options) (*Home, error) {
	h := &Home{Options: o, policy: p, stop: make(chan struct{})}
	for _, place := range defaults.AgentPlaces(p) {
		f := &folder{Home: h, AgentPlace: place}
		if err := f.open(); err != nil {
			return nil, fmt.Errorf("preparing %s for the sandbox: %w", f.shown(f.Host), err)
		}
		h.folders = append(h.folders, f)
	}
	for _, path := range p.Agent.Row.Reads {
		if path = defaults.Expand(p, path); path != "" && !p.Files.Writable(symlinks.Of(path).Path) {
			h.Shadows = append(h.Shadows, watch.Shadow{
				Path: symlinks.Of(path).Path, Out: watch.Discard, Kind: watch.Substitute, IfChanged: true,
				In: func(host []byte) []byte { return conceal(path, o.Secrets.ConcealFile(path, host)) },
			})
		}
	}
	return h, nil
}

func (f *folder) open() (err error) {
	if err := os.MkdirAll(f.Own, 0o700); err != nil {
		return err
	}
	_ = os.Chmod(f.Own, 0o700) // A session may have locked it up. OpenRoot says what else is wrong.
	if f.root, err = os.OpenRoot(f.Own); err != nil {
		return err
	}
	return f.locked(func() error {
		f.saveConversations(true) // What a killed session left.
		f.syncDatabase()
		if err := f.shadowFiles(); err != nil {
			return err
		}
		return errors.Join(f.copySettings(), f.copyConversations(), f.makeMountPoints())
	})
}

// Follow saves the conversations now and then, until Close.
func (h *Home) Follow() {
	if len(h.folders) == 0 {
		return
	}
	h.saving.Go(func() {
		for {
			select {
			case <-h.stop:
				return
			case <-time.After(saveEvery):
			}
			for _, f := range h.folders {
				if f.Conversations.Path != "" {
					_ = f.locked(func() error { f.saveConversations(false); return nil }) // Close tries again.
				}
			}
		}
	})
}

// Close saves the conversations, and reports the settings that stay behind. The sandbox must be gone.
func (h *Home) Close() {
	close(h.stop)
	h.saving.Wait()
	for _, f := range h.folders {
		_ = os.Chmod(f.Own, 0o700)
		err := f.locked(func() error {
			f.saveConversations(true)
			f.syncDatabase()
			f.reportSettings()
			return nil
		})
		if err != nil {
			f.attention(f.Host, "The session's conversations may not have been saved. The next launch tries again: "+
				err.Error()+".")
		}
		f.indexOnHost()
		f.root.Close()
	}
}

// makeMountPoints makes room for the grants that lie in the folder, such as the agent's own program.
func (f *folder) makeMountPoints() (err error) {
	if !f.policy.Can().Mounts {
		return nil
	}
	for _, grant := range f.policy.Files.Grants {
		for _, link := range grant.Links {
			if name, ok := below(link.Path, f.At); ok && f.policy.Files.GrantAt(filepath.Dir(link.Path)).Path == f.At {
				info, missing := f.root.Lstat(name)
				if missing != nil || !info.IsDir() && f.ledger.Settings[name] == (pair{}) {
					err = errors.Join(err, f.link(name, link.Target))
				}
			}
		}
		name, ok := below(grant.Path, f.At)
		if !ok || grant.Access == 0 || f.policy.Files.GrantAt(filepath.Dir(grant.Path)).Path != f.At {
			continue
		}
		if grant.Dir {
			err = errors.Join(err, safefile.MakeFolders(f.root, name))
		} else if info, missing := f.root.Lstat(name); !grant.Missing && (missing != nil || !info.Mode().IsRegular()) {
			err = errors.Join(err, f.write(name, nil))
		}
	}
	return err
}

// granted reports whether the user has opened this very path, which a session then sees as it is.
func (f *folder) granted(path string) bool {
	grant := f.policy.Files.GrantAt(path)
	return grant.Path == path && grant.Chosen() && grant.Rule != policy.RuleRepository
}

func (h *Home) shown(path string) string {
	return display.Text(display.Tilde(h.policy.Dirs.Home, path))
}

func (h *Home) warn(message string) {
	if !slices.Contains(h.Warnings, message) {
		h.Warnings = append(h.Warnings, message)
	}
}

func (h *Home) attention(path, reason string, fix ...string) {
	h.Record(event.NeedsAttention(path, reason, fix...))
}

// below returns a path's name in a folder that holds it.
func below(path, dir string) (name string, ok bool) {
	if path == dir || !policy.Within(path, dir) {
		return "", false
	}
	return path[len(dir)+1:], true
}
