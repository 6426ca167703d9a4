package resolve

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"cplt/policy"
	"cplt/policy/config"
	"cplt/policy/defaults"
	"cplt/policy/symlinks"
)

func opener(key string) func(*policy.Policy, string) error {
	return func(p *policy.Policy, value string) error { return openPath(p, key, value) }
}

// openPath works out a launch's grants anew, and takes only those at and below the path.
func openPath(p *policy.Policy, key, value string) error {
	if !config.IsAnchored(value) {
		return errors.New("a path must start with / or ~/")
	}
	named := config.Absolute(value, p.Dirs.Home, "/")
	asked := []policy.Grant{{Path: named, Access: policy.AccessOf(key), Rule: key}}
	for _, grant := range p.Files.Grants {
		if access := policy.AccessOf(grant.Rule); access != 0 {
			asked = append(asked, policy.Grant{Path: grant.Path, Access: access, Rule: grant.Rule})
		}
	}
	grants, warnings, err := defaults.Grants(p, asked)
	if err := cmp.Or(err, checkExec(asked, grants)); err != nil {
		return err
	}
	way := symlinks.Of(named)
	opened := policy.Files{Grants: grants}.GrantAt(way.Path)
	switch {
	case way.Missing:
		return errors.New("it does not exist")
	case opened.Path != way.Path && len(warnings) > 0:
		return errors.New(warnings[len(warnings)-1])
	case !opened.Access.Has(policy.AccessOf(key)):
		return errors.New("a launch would not open it either. See `cplt check path`")
	case !p.Can().Mounts, policy.Within(p.Dirs.Home, way.Path):
		return ErrNeedsLaunch
	}
	within := func(g policy.Grant) bool { return policy.Within(g.Path, way.Path) }
	kept := slices.DeleteFunc(slices.Clone(p.Files.Grants), within)
	p.Files.Grants = slices.Concat(kept, slices.DeleteFunc(grants, func(g policy.Grant) bool { return !within(g) }))
	slices.SortFunc(p.Files.Grants, func(x, y policy.Grant) int { return cmp.Compare(x.Path, y.Path) })
	p.Layers[key+"="+way.Path] = policy.LayerSession
	return checkOwnFiles(p)
}

// checkOwnFiles is the launch's check that the agent cannot edit what decides a launch.
func checkOwnFiles(p *policy.Policy) error {
	place, err := Locate(p.Dirs.Project)
	if err != nil {
		return err
	}
	if p.Net.LogFile != "" {
		if err := CheckOutput(p, p.Net.LogFile); err != nil {
			return fmt.Errorf("proxy.log_file: %w", err)
		}
	}
	l := Layers{Place: place, Local: config.File{Path: p.LocalFile}}
	if managed := os.Getenv("CPLT_MANAGED_CONFIG"); managed != "" {
		l.Managed.Path = config.Absolute(managed, p.Dirs.Home, "/")
	}
	return l.protectOwnFiles(p)
}

func showEnvFiles(p *policy.Policy, value string) error {
	if !p.Can().Mounts || value != "true" {
		return ErrNeedsLaunch
	}
	p.Allow.EnvFiles = true
	return nil
}

// NoteGranted records a session's writable paths, so that later launches distrust what lies there.
func NoteGranted(p *policy.Policy) error {
	place, err := Locate(p.Dirs.Project)
	if err != nil {
		return err
	}
	return place.Store.NoteGranted(p.Files.Grants)
}
