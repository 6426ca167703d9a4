package homes

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"cplt/policy"
)

// gradleLinks are the parts of the host's Gradle home that the project's own shows, where they are granted.
var gradleLinks = []struct{ grant, pattern string }{
	{"gradle.properties", "gradle.properties"},
	{"init.d", "init.d"},
	{"init.gradle", "init.gradle"},
	{"init.gradle.kts", "init.gradle.kts"},
	// The wrapper takes a lock beside a distribution, so only what is in those folders can be linked.
	{"wrapper/dists", "wrapper/dists/*/*/*"},
	{"jdks", "jdks/*"},
}

// gradle brings the links in the project's lasting Gradle home up to date.
func (h *Homes) gradle() error {
	host := h.expand("$GRADLE_USER_HOME")
	var patterns []string
	for _, link := range gradleLinks {
		if h.granted(filepath.Join(host, link.grant)) {
			patterns = append(patterns, link.pattern)
		}
	}
	if len(patterns) == 0 {
		return nil
	}
	cache := h.expand("$PROJECT_CACHE")
	if err := os.MkdirAll(cache, 0o700); err != nil {
		return err
	}
	own, err := os.OpenRoot(cache)
	if err != nil {
		return err
	}
	defer own.Close()
	for _, pattern := range patterns {
		mirror(own, host, pattern)
	}
	return nil
}

// granted asks the grants alone, and nothing of the disk. A path may be granted by way of a symlink.
func (h *Homes) granted(path string) bool {
	return h.policy.Files.GrantAt(path).Access != 0 || slices.ContainsFunc(h.policy.Files.Grants, func(g policy.Grant) bool {
		return g.Access != 0 && slices.ContainsFunc(g.Links, func(link policy.Link) bool { return policy.Within(path, link.Path) })
	})
}

// mirror links what matches on the host, and drops the links to what is gone. What an
// earlier session has put in a link's place stays, and at worst Gradle downloads again.
func mirror(own *os.Root, host, pattern string) {
	wanted, _ := fs.Glob(os.DirFS(host), pattern)
	wanted = slices.DeleteFunc(wanted, func(name string) bool {
		return slices.Contains([]string{".lck", ".lock", ".part", ".zip"}, filepath.Ext(name))
	})
	present, _ := fs.Glob(own.FS(), "gradle/"+pattern)
	for _, name := range present {
		if !slices.Contains(wanted, name[len("gradle/"):]) {
			if _, err := own.Readlink(name); err == nil {
				_ = own.Remove(name)
			}
		}
	}
	for _, name := range wanted {
		if link := "gradle/" + name; !slices.Contains(present, link) {
			_ = errors.Join(own.MkdirAll(filepath.Dir(link), 0o700), own.Symlink(filepath.Join(host, name), link))
		}
	}
}
