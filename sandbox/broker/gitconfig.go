package broker

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cplt/classify/files"
	"cplt/policy/defaults"
	"cplt/policy/repo"
	"cplt/policy/secret"
	"cplt/policy/symlinks"
)

// copyGitConfig gives git copies of the system's and the user's config, where there are no mounts and the originals
// will not do: one is withheld for its credentials, or has a condition such as gitdir:~/work/, which HOME has left.
func (s *setup) copyGitConfig(config repo.Config) error {
	p := s.policy
	if p.Can().Mounts {
		return nil
	}
	withheld := func(path string) bool { return p.Files.GrantAt(symlinks.Of(path).Path).Concealed }
	originals := slices.DeleteFunc(defaults.GitConfigFiles(config, p.LaunchCheckout()), func(path string) bool {
		target := symlinks.Of(path).Path
		_, denied := files.Denied(p.Files.Deny, target)
		return denied || p.Files.GrantAt(target).Access == 0 && !withheld(path)
	})
	namesHome := func(e repo.Entry) bool { return e.Includes() && strings.Contains(e.Key, ":~/") }
	if !slices.ContainsFunc(originals, withheld) && !slices.ContainsFunc(config, namesHome) {
		return nil
	}
	copyOf := func(path string) string {
		if i := slices.Index(originals, path); i >= 0 {
			return s.inside(fmt.Sprint("gitconfig-", i))
		}
		return path
	}
	var err error
	for _, path := range originals {
		entries, _ := repo.ConfigFile(path) // An include may name a file that is not there.
		for i, entry := range entries {
			if dir := filepath.Dir(path); entry.Includes() {
				entries[i].Key = strings.NewReplacer(":~/", ":"+p.Dirs.Home+"/", ":./", ":"+dir+"/").Replace(entry.Key)
				entries[i].Value = copyOf(entry.Path(dir))
			}
		}
		text := formatGitConfig(entries)
		err = errors.Join(err, os.WriteFile(copyOf(path), secret.ConcealRest(s.Conceal(text), text), 0o400))
	}
	var includes repo.Config
	for _, path := range outermost(config) {
		if slices.Contains(originals, path) {
			includes = append(includes, repo.Entry{Key: "include.path", Value: copyOf(path)})
		}
	}
	s.set("GIT_CONFIG_GLOBAL", s.inside("gitconfig"))
	s.set("GIT_CONFIG_NOSYSTEM", "1")
	return errors.Join(err, os.WriteFile(s.inside("gitconfig"), formatGitConfig(includes), 0o400))
}

// outermost lists the files that git has read of itself, in order.
func outermost(config repo.Config) (paths []string) {
	seen := map[string]bool{}
	for _, entry := range config {
		if !seen[entry.File] {
			paths, seen[entry.File] = append(paths, entry.File), true
		}
		if entry.Includes() {
			seen[entry.Path(filepath.Dir(entry.File))] = true
		}
	}
	return paths
}

func formatGitConfig(config repo.Config) (text []byte) {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace
	for _, entry := range config {
		section, subsection, name := entry.Split()
		if subsection != "" {
			section += ` "` + escape(subsection) + `"`
		}
		text = fmt.Appendf(text, "[%s]\n\t%s = \"%s\"\n", section, name, escape(entry.Value))
	}
	return text
}
