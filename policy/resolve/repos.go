package resolve

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"cplt/policy"
	"cplt/policy/config"
	"cplt/policy/defaults"
	"cplt/policy/display"
	"cplt/policy/repo"
	"cplt/policy/symlinks"
	"cplt/policy/trust"
)

// member is a checkout that a session can write.
type member struct {
	*trust.Repo
	standing trust.Standing
	source   string
	former   string // The origin that a named checkout had when a session last saw it.
	unseen   bool   // No session has had it as its project, or a folder that holds it.
}

// record stores what the next launch must know. It writes only what has changed.
func (m member) record() error {
	m.KeepHead()
	err := errors.Join(m.Remember(), m.Settle())
	if m.standing == trust.New {
		err = errors.Join(err, m.KeepBorrowed(m.unseen), m.Vouch())
	}
	return err
}

// repositories puts the launch repository and the named ones in scope, and takes in the latter's [deny].
func (l *Layers) repositories(p *policy.Policy) ([]member, error) {
	if err := l.checkIntact(); err != nil {
		return nil, err
	}
	named, err := l.namedRepos()
	if err != nil {
		return nil, err
	}
	launch := member{Repo: l.Repo, standing: l.Standing, source: "launch repository", unseen: len(l.trees) == 0}
	members := append([]member{launch}, named...)
	for i, m := range members {
		if sign := defaults.HomeIn(m.Root, m.GitDir != "", l.denies); sign != "" {
			return nil, fmt.Errorf("%s is too wide to be the project: it holds a home's credentials, such as %s. "+
				"Start cplt in a project's own folder or, if this is one, close them with deny.paths", m.Root, sign)
		}
		vouch := "cplt -d " + display.Shell(display.Tilde(l.Dirs.Home, m.Root)) + " trust accept"
		scoped := policy.Repo{
			Checkout: m.Checkout, Source: m.source, Remotes: l.resolveAliases(m.Remotes),
			Nested: i > 0 && policy.Within(m.Root, l.Dirs.Project),
		}
		host, _, _ := scoped.Origin().OnForge()
		switch {
		case m.standing == trust.Borrowed:
			return nil, fmt.Errorf("%s/.git points at %s, which does not point back, "+
				"so an agent could have placed it. "+
				"Remove it or, if it is yours, run: %s", m.Root, m.GitDir, vouch)
		case m.standing == trust.Doubtful && len(m.Remotes) > 0:
			scoped.Remotes = nil
			l.warn("An earlier session could have written %s/.git, "+
				"so its remotes are out of scope for pushes and gh. If it is yours, run: %s", m.Root, vouch)
		case i > 0 && !slices.Contains(l.Values.List("gh_guard.hosts"), host):
			l.warn("%s has no GitHub origin: it gets files, [deny] and a report, but no gh scope.", m.Root)
		}
		if m.former != "" && !strings.EqualFold(m.former, m.Origin()) {
			l.warn("%s was a checkout of %s, and is now one of %s. If the session should not have it: %s",
				m.Root, m.former, cmp.Or(m.Origin(), "no origin"),
				display.SetLocal("sandbox.repo_dirs", m.Root, "--unset"))
		}
		if held := m.Held(); len(held.Settings) > 0 {
			l.warn("%s no longer has %s. That holds until you accept the change: %s", held.Path, Describe(held), vouch)
		}
		if i > 0 {
			l.restrictWithin(m.Repo)
		}
		if m.GitDir != "" {
			p.Repos = append(p.Repos, scoped)
		}
	}
	return members, nil
}

// denies reports whether deny.paths names a path, or a folder above it, outright.
func (l *Layers) denies(path string) bool {
	return slices.ContainsFunc(l.Values["deny.paths"], func(v config.Value) bool {
		return policy.Within(path, l.Absolute(v))
	})
}

// Describe lists a file's settings in one line.
func Describe(file config.File) string {
	var parts []string
	for _, s := range file.Settings {
		parts = append(parts, s.Key.Repo+" "+strings.Join(s.Values, ", "))
	}
	return strings.Join(parts, "; ")
}

// checkIntact refuses a checkout that git no longer knows as one, since its config would be lost with it.
func (l *Layers) checkIntact() error {
	for _, tree := range l.trees {
		if tree.GitDir == "" || tree.Checkout() == l.Checkout {
			continue
		}
		if _, err := os.Lstat(filepath.Join(tree.Root, ".git")); err == nil {
			if _, err := repo.At(tree.Root); err != nil {
				return fmt.Errorf("%s was a git checkout, and %s is now damaged. "+
					"Repair it, starting with its HEAD file",
					tree.Root, tree.GitDir)
			}
		}
	}
	return nil
}

// restrictWithin applies a named repository's deny.paths in its own tree, and its deny.env to all.
func (l *Layers) restrictWithin(named *trust.Repo) {
	l.Warnings = append(l.Warnings, named.Shown().Problems...)
	theirs := config.Merge(named.Restrictions()...)
	l.Values["deny.env"] = append(l.Values["deny.env"], theirs["deny.env"]...)
	for _, value := range theirs["deny.paths"] {
		if policy.Within(l.Absolute(value), named.Root) {
			l.Values["deny.paths"] = append(l.Values["deny.paths"], value)
		} else if inRepo, ok := fromTop(value); ok {
			l.Values["deny.paths"] = append(l.Values["deny.paths"], inRepo)
		}
	}
}

// ShowNamed adds to the values what other repositories bring to a launch, and warns of what would stop it.
func (l *Layers) ShowNamed() {
	named, err := l.namedRepos()
	if err != nil {
		l.warn("%v", err)
	}
	for _, m := range named {
		l.restrictWithin(m.Repo)
	}
	for _, link := range l.Repo.Linked() {
		l.Values["sandbox.repo_dirs"] = append(l.Values["sandbox.repo_dirs"],
			config.Value{Text: link.Path, Layer: policy.LayerRepo, File: l.Repo.Head.Path})
	}
}

func (l *Layers) namedRepos() ([]member, error) {
	values := slices.Clone(l.Values["sandbox.repo_dirs"])
	approved := map[string]string{}
	for _, link := range l.Repo.Linked() {
		values = append(values, config.Value{Text: link.Path, Layer: policy.LayerRepo})
		approved[link.Path] = link.Identity
	}
	members := make([]member, len(values))
	faults := make([]error, len(values))
	var wait sync.WaitGroup
	for i, value := range values {
		wait.Go(func() {
			m, err := l.openNamed(l.Absolute(value))
			if err == nil && value.Layer == policy.LayerRepo && m.Origin() != approved[value.Text] {
				err = fmt.Errorf("%s is no longer a checkout of %s", value.Text, approved[value.Text])
			}
			fix := ""
			switch value.Layer {
			case policy.LayerFlag:
				m.source = "--repo-dir"
			case policy.LayerRepo:
				m.source, fix = config.RepoFile, ". To go on without it: cplt trust revoke repos"
			default:
				m.source = "local config"
				fix = ". To remove it: " + display.SetLocal("sandbox.repo_dirs", value.Text, "--unset")
			}
			members[i] = m
			if err != nil {
				faults[i] = fmt.Errorf("sandbox.repo_dirs from %s: %w%s", cmp.Or(value.File, m.source), err, fix)
			}
		})
	}
	wait.Wait()
	if err := errors.Join(faults...); err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(members, func(m member) bool {
		repeated := seen[m.Root]
		seen[m.Root] = true
		return repeated
	}), nil
}

func (l *Layers) openNamed(path string) (member, error) {
	checkout, err := l.NamedCheckout(path)
	if err != nil {
		return member{}, err
	}
	opened, err := l.Store.Open(checkout)
	if err != nil {
		return member{}, err
	}
	trees, err := l.Store.Trees(checkout.Root)
	m := member{Repo: opened, standing: opened.Standing(trees), unseen: len(trees) == 0}
	// Naming a checkout vouches for it as it is first seen.
	if first := len(trees) == 0 || trees[0].Root != checkout.Root; first && m.standing == trust.Doubtful {
		m.standing = trust.New
	} else if !first {
		m.former = trees[0].Origin()
	}
	return m, err
}

// NamedCheckout checks a folder that is to join the project as a repository.
func (pl *Place) NamedCheckout(path string) (policy.Checkout, error) {
	root, err := realDir(path)
	if err != nil {
		return policy.Checkout{}, err
	}
	checkout, notTop := repo.At(root)
	switch info, _ := os.Lstat(path); {
	case info == nil || !info.IsDir():
		err = fmt.Errorf("%s is a symlink. Name the checkout itself", path)
	case defaults.UnsafeRoot(pl.Dirs.Home, root):
		err = fmt.Errorf("%s is too wide to be a repository of the session", path)
	case root == pl.Checkout.Root:
		err = fmt.Errorf("%s is the launch repository, which is always in scope", path)
	case policy.Within(pl.Dirs.Project, root):
		err = fmt.Errorf("%s contains the launch repository. Launch from there, and name the inner one", path)
	case notTop != nil:
		err = fmt.Errorf("%s is not the top level of a git checkout", path)
	default:
		err = pl.checkRoute(path)
	}
	return checkout, err
}

// checkRoute refuses a path that passes a symlink which a session could have placed.
func (pl *Place) checkRoute(path string) error {
	for _, link := range symlinks.Of(path).Links {
		trees, err := pl.Store.Trees(filepath.Dir(link.Path))
		if err != nil {
			return err
		}
		if len(trees) > 0 || policy.Within(link.Path, pl.Checkout.Root) {
			return fmt.Errorf("%s passes the symlink %s, which an agent could have placed. Name the checkout itself",
				path, link.Path)
		}
	}
	return nil
}
