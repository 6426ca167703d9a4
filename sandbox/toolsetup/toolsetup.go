// Package toolsetup fills the folders that the agent and its tools get in place
// of their own on the host, and writes the agent's note.
package toolsetup

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"

	"cplt/policy"
	"cplt/policy/defaults"
	"cplt/policy/environ"
	"cplt/sandbox/backend"
)

// Folders are the folders of one session.
type Folders struct {
	Env []string // The agent's environment, with the variables that point at them.

	policy   *policy.Policy
	folder   backend.Folder
	gpgAgent net.Listener
}

// Prepare makes the folders. Close is due even after an error.
func Prepare(p *policy.Policy, folder backend.Folder, env []string) (*Folders, error) {
	t := &Folders{Env: env, policy: p, folder: folder}
	if err := errors.Join(t.agent(), t.gpg(), t.docker()); err != nil {
		return t, fmt.Errorf("preparing the tools' folders: %w", err)
	}
	return t, nil
}

// Close stops what serves them.
func (t *Folders) Close() {
	if t.gpgAgent != nil {
		t.gpgAgent.Close()
	}
}

func (t *Folders) get(name string) string { return environ.Get(t.Env, name) }

func (t *Folders) set(name, value string) { t.Env = environ.Set(t.Env, name, value) }

func (t *Folders) expand(path string) string { return defaults.Expand(t.policy, path) }

// scratchHome makes a folder for this session alone, names it in a variable, and returns its path on the host.
func (t *Folders) scratchHome(variable, name string) (string, error) {
	t.set(variable, filepath.Join(t.folder.ScratchInside, name))
	dir := filepath.Join(t.folder.Scratch, name)
	return dir, os.MkdirAll(dir, 0o700)
}

// granted asks the grants alone, and nothing of the disk. A path may be granted by way of a symlink.
func (t *Folders) granted(path string) bool {
	return t.policy.Files.GrantAt(path).Access != 0 ||
		slices.ContainsFunc(t.policy.Files.Grants, func(g policy.Grant) bool {
			return g.Access != 0 &&
				slices.ContainsFunc(g.Links, func(link policy.Link) bool { return policy.Within(path, link.Path) })
		})
}

// linkInto shows paths in dir under their own names. One that is not granted dangles, and so looks absent.
func linkInto(dir string, paths ...string) (err error) {
	for _, path := range paths {
		err = errors.Join(err, os.Symlink(path, filepath.Join(dir, filepath.Base(path))))
	}
	return err
}
