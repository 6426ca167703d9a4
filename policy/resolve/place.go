package resolve

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"cplt/policy"
	"cplt/policy/config"
	"cplt/policy/defaults"
	"cplt/policy/repo"
	"cplt/policy/symlinks"
	"cplt/policy/trust"
)

// Place is where cplt runs, and where its files are.
type Place struct {
	Dirs       policy.Dirs
	ConfigFile string
	Store      trust.Store
	// Checkout is the one whose config applies. It has only a Root when the project is in none.
	Checkout policy.Checkout
}

// Locate finds the project: the given folder, else the top of the current checkout, else the current folder.
func Locate(projectDir string) (*Place, error) {
	home, err := realDir(os.Getenv("HOME"))
	if err != nil || !filepath.IsAbs(os.Getenv("HOME")) {
		return nil, errors.New("HOME does not name a folder. Set it to your home folder")
	}
	work, err := realDir(".")
	project := work
	if projectDir != "" {
		project, err = realDir(config.Absolute(projectDir, home, "."))
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the project folder: %w", err)
	}
	checkout, err := repo.Find(project)
	// A home that is itself a checkout of dotfiles does not make every folder part of it.
	// In an earlier project, the sign of a Windows profile could be an agent's.
	state := xdg("XDG_STATE_HOME", home, ".local/state")
	isProfile := err == nil && defaults.IsWindowsProfile(checkout.Root) &&
		!trust.Store{StateDir: state}.Written(checkout.Root)
	if err != nil || isProfile || defaults.UnsafeRoot(home, checkout.Root) {
		checkout = policy.Checkout{Root: project}
	}
	if projectDir == "" {
		project = checkout.Root
	}
	if !policy.Within(work, project) {
		work = project
	}
	cache := xdg("XDG_CACHE_HOME", home, ".cache")
	if defaults.OnMac() {
		cache = filepath.Join(home, "Library", "Caches", "cplt")
	}
	place := &Place{Checkout: checkout, Dirs: policy.Dirs{
		Home: home, Project: project, Work: work,
		Config: filepath.Join(home, ".config", "cplt"), State: state, Cache: cache,
	}}
	repo.CacheIn(filepath.Join(place.Dirs.State, "git"))
	configFile := cmp.Or(os.Getenv("CPLT_CONFIG"), "~/.config/cplt/config.toml")
	place.ConfigFile, err = filepath.Abs(config.Absolute(configFile, home, "."))
	place.Store = trust.Store{ConfigDir: filepath.Dir(place.ConfigFile), StateDir: place.Dirs.State}
	repo.Distrust(place.written)
	return place, err
}

// written reports whether a path lies in this checkout, or where an earlier session could write.
func (pl *Place) written(path string) bool {
	own := []string{pl.Dirs.Cache, pl.Dirs.State}
	if !defaults.UnsafeRoot(pl.Dirs.Home, pl.Checkout.Root) {
		own = append(own, pl.Checkout.Root)
	}
	return slices.ContainsFunc(own, func(dir string) bool { return policy.Within(path, dir) }) || pl.Store.Written(path)
}

// LocalFile returns the path of the checkout's local config, whether or not it exists.
func (pl *Place) LocalFile() string { return config.LocalPath(pl.Store.ConfigDir, pl.Checkout.Root) }

// RepoFile returns the path of the working copy of .cplt.toml, whether or not it exists.
func (pl *Place) RepoFile() string { return filepath.Join(pl.Checkout.Root, config.RepoFile) }

func xdg(variable, home, fallback string) string {
	if dir := os.Getenv(variable); filepath.IsAbs(dir) {
		return filepath.Join(dir, "cplt")
	}
	return filepath.Join(home, fallback, "cplt")
}

func realDir(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(path + "/."); err != nil {
		return "", fmt.Errorf("%s: %w", path, errors.Unwrap(err))
	}
	return symlinks.Of(path).Path, nil
}

// InSession reports whether this process runs inside a sandbox.
func InSession() bool {
	return os.Getenv(policy.WrappedVar) != "" || os.Getenv(policy.TrustLockedVar) != ""
}
