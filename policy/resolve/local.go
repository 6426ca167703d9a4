package resolve

import (
	"slices"
	"strings"

	"cplt/policy"
	"cplt/policy/config"
	"cplt/policy/trust"
)

// readLocal reads the checkout's own local config, and the one that it inherits.
func (l *Layers) readLocal() (err error) {
	if l.Local, err = l.localOf(l.Checkout.Root); err != nil {
		return err
	}
	if main := trust.MainRoot(l.Checkout); l.Checkout.GitDir != l.Checkout.CommonDir && l.Standing != trust.Borrowed {
		l.Inherited, err = l.localOf(main)
		l.dropEnclosingRepos()
	}
	if err != nil || l.Local.Path != "" || l.Inherited.Path != "" {
		return err
	}
	return l.inheritEnclosing()
}

// localOf reads the local config that is stored for a root. Of one for another origin, only the restrictions count.
func (l *Layers) localOf(root string) (config.File, error) {
	file, err := config.Read(config.LocalPath(l.Store.ConfigDir, root), policy.LayerLocal)
	written, origin := file.Meta["local.remote"], l.Repo.Origin()
	if written == "" || written == origin || policy.Identity(written) == origin {
		return file, err
	}
	l.warn("%s was written for %s, and this checkout's origin is now %q. Only its restrictions apply. "+
		"To use all of it again, set any key with `cplt config set --local` in %s.", file.Path, written, origin, root)
	return file.Restrictions(config.Merge(l.Global)), nil
}

// dropEnclosingRepos leaves out the inherited repositories that are this worktree or hold it.
func (l *Layers) dropEnclosingRepos() {
	for i, setting := range l.Inherited.Settings {
		if setting.Key.Name == "sandbox.repo_dirs" {
			l.Inherited.Settings[i].Values = slices.DeleteFunc(setting.Values, func(dir string) bool {
				path, _ := realDir(config.Absolute(dir, l.Dirs.Home, l.Inherited.Dir))
				return path != "" && policy.Within(l.Checkout.Root, path)
			})
		}
	}
}

// inheritEnclosing keeps the enclosing project's local config for a checkout that an agent could have made in it.
func (l *Layers) inheritEnclosing() error {
	for _, tree := range l.trees {
		if tree.Root == l.Checkout.Root || l.Standing < trust.Doubtful && tree.CommonDir != l.Checkout.CommonDir {
			continue
		}
		file, err := config.Read(config.LocalPath(l.Store.ConfigDir, tree.Root), policy.LayerLocal)
		if err != nil {
			return err
		}
		if file.Path == "" {
			continue
		}
		if strings.Contains(tree.Remotes, file.Meta["local.remote"]) {
			l.Inherited = file.Only(func(s config.Setting) bool { return s.Key.Name != "sandbox.repo_dirs" })
			break
		}
		if l.Inherited.Path == "" {
			l.Inherited = file.Restrictions(config.Merge(l.Global))
		}
	}
	return nil
}
