package repo

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"cplt/policy"
	"cplt/policy/secret"
)

var cacheDir atomic.Pointer[string]

// CacheIn keeps what is read of each checkout's config and index in a folder that
// no agent can write. Starting git is otherwise a sixth of a launch.
func CacheIn(dir string) { cacheDir.Store(&dir) }

func cachePath(dir string, checkout policy.Checkout) string {
	return filepath.Join(dir, fmt.Sprintf("%x", sha256.Sum256([]byte(checkout.Root))))
}

// Tick is how far a file's ctime may lag behind the clock.
const Tick = 20 * time.Millisecond

// Settled reports whether a change to a file after now is sure to give it another ctime.
func Settled(ctime, now time.Time) bool {
	if ctime.Nanosecond() == 0 {
		now = now.Add(-2 * time.Second)
	}
	return ctime.Before(now.Add(-Tick))
}

// readConfig takes a kept listing for as long as no file behind it has changed.
func (g *Git) readConfig() (Config, error) {
	dir := cacheDir.Load()
	if dir == nil {
		return g.listConfig()
	}
	path := cachePath(*dir, g.Checkout)
	if kept, _ := os.ReadFile(path); len(kept) > sha256.Size {
		config := g.parseListing(kept[sha256.Size:])
		if seal, _ := g.seal(config, kept[sha256.Size:]); bytes.HasPrefix(kept, seal) {
			return config, nil
		}
	}
	began := time.Now()
	listing, err := g.listing()
	config := g.parseListing(listing)
	seal, changed := g.seal(config, listing)
	if err == nil && Settled(changed, began) &&
		!slices.ContainsFunc(config, Entry.mayBeSecret) && os.MkdirAll(*dir, 0o700) == nil {
		_ = os.WriteFile(path, append(seal, listing...), 0o600) // One that is torn breaks its seal.
	}
	return config, err
}

// seal hashes a listing with all that it depends on, and says when the last of that changed.
func (g *Git) seal(config Config, listing []byte) (seal []byte, changed time.Time) {
	binary, _ := g.binary()
	home := os.Getenv("HOME")
	files := []string{
		binary, filepath.Join(binary, "../../etc/gitconfig"), "/etc/gitconfig",
		os.Getenv("GIT_CONFIG_SYSTEM"), os.Getenv("GIT_CONFIG_GLOBAL"),
		home + "/.gitconfig", home + "/.config/git/config", os.Getenv("XDG_CONFIG_HOME") + "/git/config",
		g.CommonDir + "/config", g.GitDir + "/config.worktree", g.GitDir + "/HEAD",
	}
	files = append(files, config.Files()...)
	slices.Sort(files)
	hash := sha256.New()
	hash.Write(listing)
	fmt.Fprintln(hash, home, os.Getenv("GIT_CONFIG_NOSYSTEM"))
	// Without these two, git takes the folder for no repository and skips its config.
	fmt.Fprintln(hash, unix.Access(g.CommonDir+"/objects", unix.X_OK), unix.Access(g.CommonDir+"/refs", unix.X_OK))
	for _, file := range slices.Compact(files) {
		var stat unix.Stat_t
		if unix.Stat(file, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG {
			continue
		}
		fmt.Fprintln(hash, file, stat.Ino, stat.Size, stat.Ctim.Nano())
		if ctime := time.Unix(stat.Ctim.Unix()); ctime.After(changed) {
			changed = ctime
		}
	}
	return hash.Sum(nil), changed
}

// mayBeSecret keeps a listing out of the cache, which costs only the time of running git.
func (e Entry) mayBeSecret() bool {
	return len(secret.InSettings(e.Key+" = "+e.Value)) > 0 || strings.HasSuffix(e.Key, "header")
}
