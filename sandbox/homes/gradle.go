package homes

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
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

// gradle gives the session a lasting Gradle home, and brings its links up to date.
func (h *Homes) gradle() (err error) {
	const variable = "GRADLE_USER_HOME"
	if h.get(variable) != "" && slices.Contains(h.policy.Env.Pass, variable) {
		return nil
	}
	cache, host := h.expand("$PROJECT_CACHE"), h.expand("$"+variable)
	name := h.claimGradleHome(cache)
	h.set(variable, filepath.Join(cache, name))
	for _, link := range gradleLinks {
		if h.granted(filepath.Join(host, link.grant)) {
			err = errors.Join(err, mirror(cache, name, host, link.pattern))
		}
	}
	return err
}

// claimGradleHome names the project's first home that no other session has. An idle daemon
// keeps its locks until it is asked over loopback, and two sessions have no loopback in common.
func (h *Homes) claimGradleHome(cache string) string {
	_ = os.MkdirAll(cache, 0o700) // Without a lock, the first home does.
	for n := 1; ; n++ {
		name := fmt.Sprint("gradle-", n)
		lock, err := os.OpenFile(cache+"."+name+".lock", os.O_RDONLY|os.O_CREATE|syscall.O_NOFOLLOW, 0o600)
		if err != nil || !errors.Is(syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
			h.gradleLock = lock
			return name
		}
		lock.Close()
	}
}

// mirror links what matches on the host, and drops the links to what is gone. What an
// earlier session has put in a link's place stays, and at worst Gradle downloads again.
func mirror(cache, home, host, pattern string) error {
	own, err := openFolder(cache)
	if err != nil {
		return err
	}
	defer own.Close()
	wanted, _ := fs.Glob(os.DirFS(host), pattern)
	wanted = slices.DeleteFunc(wanted, func(name string) bool {
		return slices.Contains([]string{".lck", ".lock", ".part", ".zip"}, filepath.Ext(name))
	})
	present, _ := fs.Glob(own.FS(), home+"/"+pattern)
	for _, link := range present {
		if !slices.Contains(wanted, link[len(home)+1:]) {
			if _, err := own.Readlink(link); err == nil {
				_ = own.Remove(link)
			}
		}
	}
	for _, name := range wanted {
		if link := home + "/" + name; !slices.Contains(present, link) {
			_ = errors.Join(own.MkdirAll(filepath.Dir(link), 0o700), own.Symlink(filepath.Join(host, name), link))
		}
	}
	return nil
}
