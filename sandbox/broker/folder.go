package broker

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cplt/classify/git"
	"cplt/classify/ssh"
	"cplt/policy/defaults"
	"cplt/policy/display"
	"cplt/policy/repo"
	"cplt/policy/snapshot/ipc"
)

const relayDir = "relay"

// configureFolders sends git through the ssh shim for each remote that is a folder out of its reach.
func (s *setup) configureFolders() error {
	quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	settings := map[string]string{} // By git folder, since other repositories have remotes of the same name.
	for _, f := range ssh.Folders(s.policy) {
		key := strings.ReplaceAll(strings.TrimPrefix(f.Service, "git-"), "-", "")
		config, _ := repo.Open(f.Repo.Checkout).Config()
		if s.logins.CanServe(f.Path) && config.Get("remote."+f.Remote+"."+key) == "" {
			command := display.Shell(s.inside(relayDir+"/ssh"), ssh.FolderHost, f.Repo.Root, f.Service)
			settings[f.Repo.CommonDir] += fmt.Sprintf("[remote \"%s\"]\n%s = \"%s\"\n",
				quoted.Replace(f.Remote), key, quoted.Replace(command))
		}
	}
	if len(settings) == 0 {
		return nil
	}
	dir := filepath.Join(s.hostDir, relayDir)
	err := s.linkRelay()
	for i, gitDir := range slices.Sorted(maps.Keys(settings)) {
		name := fmt.Sprint("gitconfig-", i)
		key := git.IncludeKey(gitDir)
		for _, key := range []string{key, strings.TrimSuffix(key, ".path") + "/worktrees/*.path"} {
			s.env = defaults.WithGitConfig(s.env, key, s.inside(relayDir+"/"+name))
		}
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(settings[gitDir]), 0o644))
	}
	return err
}

// linkRelay gives the ssh shim a link of its own, since ssh need not be installed.
func (s *setup) linkRelay() error {
	dir := filepath.Join(s.hostDir, relayDir)
	if err := os.Mkdir(dir, 0o755); errors.Is(err, os.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return os.Symlink("../"+ipc.Binary, dir+"/ssh")
}
