package hostns

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"cplt/policy"
	"cplt/policy/defaults"
	"cplt/policy/snapshot"
	"cplt/policy/snapshot/ipc"
	"cplt/policy/symlinks"
	"cplt/sandbox/backend"
)

// offerClones lists the host's caches that the home has no copy of yet, and gives their tools a shim, which makes one.
// A launch thus pays for no cache, and a home only for those that are used.
func offerClones(p *policy.Policy, folder backend.Folder) error {
	var clones []snapshot.Clone
	var tools []string
	for _, cache := range defaults.Caches(p) {
		if cache.Tools == nil {
			continue
		}
		from := symlinks.Of(cache.Path)
		to := defaults.Places{Home: folder.Home}.Writable(p, cache.Path)
		_, err := os.Lstat(to)
		if errors.Is(err, fs.ErrNotExist) && from.Dir && p.Files.GrantAt(from.Path).Access != 0 {
			clones = append(clones, snapshot.Clone{Tools: cache.Tools, From: from.Path, To: to})
			tools = append(tools, cache.Tools...)
		}
	}
	if len(clones) == 0 {
		return nil
	}
	bin := filepath.Join(folder.Host, ipc.BinDir)
	err := errors.Join(snapshot.WriteClones(folder.Host, clones), os.MkdirAll(bin, 0o755))
	for _, tool := range ipc.CacheTools {
		if !slices.Contains(tools, tool) {
			continue
		}
		if _, missing := exec.LookPath(tool); missing == nil {
			err = errors.Join(err, os.Symlink("../"+ipc.Binary, filepath.Join(bin, tool)))
		}
	}
	return err
}
