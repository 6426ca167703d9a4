package main

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cplt/policy"
	"cplt/policy/config"
	"cplt/policy/display"
	"cplt/policy/repo"
	"cplt/policy/resolve"
	"cplt/policy/safefile"
	"cplt/policy/trust"
)

type linkCmd struct {
	Repository string `arg:"" name:"owner/name" help:"The repository."`
	Dir        string `arg:"" optional:"" help:"Its checkout. By default, cplt looks beside this one."`
	Unlink     bool   `help:"Take it out of this checkout's sessions again."`
}

func (linkCmd) Help() string {
	return "This adds the checkout to sandbox.repo_dirs in local config.\n\n" +
		example("cplt link navikt/sykepenger-model")
}

func (cmd linkCmd) Run(c *cli) error {
	place, err := c.placeToChange()
	if err != nil {
		return err
	}
	repos, _ := config.Lookup("repos")
	if _, err := repos.Parse(cmd.Repository); err != nil {
		return usagef("%q is not of the form owner/name", cmd.Repository)
	}
	set := configSetCmd{Key: "sandbox.repo_dirs", layerFlags: layerFlags{Local: true}, Unset: cmd.Unlink}
	if cmd.Unlink {
		defer cmd.warnIfProposed(place)
		set.Values, err = cmd.linkedPaths(place)
	} else {
		var link trust.Link
		link, err = findCheckout(place, cmd.Repository, cmd.Dir)
		set.Values = []string{display.Tilde(place.Dirs.Home, link.Path)}
	}
	if err != nil {
		return err
	}
	return set.Run(c)
}

func (cmd linkCmd) warnIfProposed(place *resolve.Place) {
	opened, err := place.Store.Open(place.Checkout)
	if err == nil && slices.ContainsFunc(opened.Linked(), func(link trust.Link) bool {
		_, name, _ := policy.SplitIdentity(link.Identity)
		return strings.EqualFold(name, cmd.Repository)
	}) {
		warnf("%s stays in the sessions, since you approved it in .cplt.toml. "+
			"To withdraw that: cplt trust revoke repos", cmd.Repository)
	}
}

func (cmd linkCmd) linkedPaths(place *resolve.Place) ([]string, error) {
	if cmd.Dir != "" {
		return []string{cmd.Dir}, nil
	}
	local, err := config.Read(place.LocalFile(), policy.LayerLocal)
	paths := slices.DeleteFunc(local.Values("sandbox.repo_dirs"), func(stored string) bool {
		path := config.Absolute(stored, place.Dirs.Home, "/")
		checkout, err := repo.At(path)
		if err != nil {
			// It is gone, so only its name is left to go by.
			return filepath.Base(path) != filepath.Base(cmd.Repository)
		}
		origin, _ := originOf(checkout)
		_, name, _ := policy.SplitIdentity(origin)
		return !strings.EqualFold(name, cmd.Repository)
	})
	if err == nil && len(paths) == 0 {
		err = fmt.Errorf("%s is not linked here. See `cplt config get sandbox.repo_dirs`", cmd.Repository)
	}
	return paths, err
}

// findCheckout returns the checkout of owner/name: dir, or the one near the project.
func findCheckout(place *resolve.Place, name, dir string) (trust.Link, error) {
	if dir != "" {
		return checkoutOf(place, name, storedPath(place, policy.LayerLocal, dir))
	}
	local, _ := config.Read(place.LocalFile(), policy.LayerLocal)
	for _, path := range local.Values("sandbox.repo_dirs") {
		if link, err := checkoutOf(place, name, path); err == nil {
			return link, nil
		}
	}
	var found []trust.Link
	for _, path := range nearbyFolders(place.Checkout, name) {
		if link, err := checkoutOf(place, name, path); err == nil && !slices.Contains(found, link) {
			found = append(found, link)
		}
	}
	named := slices.IndexFunc(found, func(l trust.Link) bool { return filepath.Base(l.Path) == filepath.Base(name) })
	switch {
	case len(found) == 0:
		return trust.Link{}, fmt.Errorf(
			"found no checkout of %s beside %s. Clone it there, or run: cplt link %[1]s DIR", name, place.Checkout.Root)
	case len(found) > 1 && named < 0:
		return trust.Link{}, fmt.Errorf("both %s and %s are checkouts of %s. Choose with: cplt link %[3]s DIR",
			found[0].Path, found[1].Path, name)
	}
	return found[max(named, 0)], nil
}

// nearbyFolders lists the likely checkouts of a repository. None is inside the project, where an agent could forge one.
func nearbyFolders(checkout policy.Checkout, name string) []string {
	var folders []string
	mainWorktree := filepath.Dir(cmp.Or(checkout.CommonDir, checkout.Root+"/.git"))
	for _, parent := range slices.Compact([]string{filepath.Dir(checkout.Root), filepath.Dir(mainWorktree)}) {
		folders = append(folders, filepath.Join(parent, filepath.Base(name)),
			filepath.Join(parent, name), filepath.Join(parent, "..", name))
		siblings, _ := os.ReadDir(parent)
		for _, sibling := range siblings {
			// A look at the text saves running git in each of a hundred clones.
			settings, _ := safefile.Read(filepath.Join(parent, sibling.Name(), ".git", "config"), config.MaxSize)
			if bytes.Contains(bytes.ToLower(settings), []byte(strings.ToLower(filepath.Base(name)))) {
				folders = append(folders, filepath.Join(parent, sibling.Name()))
			}
		}
	}
	return slices.DeleteFunc(folders, func(path string) bool { return policy.Within(path, checkout.Root) })
}

func checkoutOf(place *resolve.Place, name, path string) (trust.Link, error) {
	checkout, err := place.NamedCheckout(config.Absolute(path, place.Dirs.Home, "/"))
	if err != nil {
		return trust.Link{}, err
	}
	origin, err := originOf(checkout)
	own, _ := originOf(place.Checkout)
	ownHost, _, _ := policy.SplitIdentity(own)
	if err == nil && !strings.EqualFold(origin, "github.com/"+name) && !strings.EqualFold(origin, ownHost+"/"+name) {
		err = fmt.Errorf("%s is no checkout of %s: its origin is %q", path, name, origin)
	}
	return trust.Link{Identity: origin, Path: checkout.Root}, err
}
