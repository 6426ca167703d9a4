package defaults

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"cplt/policy"
	"cplt/policy/display"
)

// closeNeighbours withholds the home, and the project's siblings, where they lie in a system folder such as /opt.
func (b *builder) closeNeighbours() {
	top := cmp.Or(b.p.LaunchCheckout().Root, b.p.Dirs.Project)
	for _, dir := range []string{b.p.Dirs.Home, filepath.Dir(top)} {
		if b.GrantAt(dir).Rule == policy.RuleSystem &&
			!slices.Contains([]string{"/usr", "/usr/local", "/usr/lib", "/usr/share"}, dir) {
			b.replace(policy.Grant{Path: dir, Rule: policy.RuleClosed, Dir: true})
		}
	}
	// A clone or worktree beside the project is refused, since it would land in the session's home.
	home, dir := b.p.Dirs.Home, filepath.Dir(top)
	if b.p.Can().Mounts && b.InOwnHome(home, dir) && PlaceInHome(home, dir)[0] != '.' {
		b.replace(policy.Grant{Path: dir, Rule: policy.RuleClosed, Dir: true})
	}
}

// protect makes read-only what the host would run from a writable tree.
func (b *builder) protect() {
	paths := slices.Concat(b.hostRun, b.agentSettings())
	for _, path := range slices.Concat(paths, hostStartup) {
		grant := policy.Grant{Path: Expand(b.p, path), Access: run, Rule: policy.RuleHostRun}
		b.finder.Locate(&grant)
		outer := b.GrantAt(grant.Path)
		startup := slices.Contains(hostStartup, path)
		switch {
		case !b.writable(grant.Path), outer.Path == grant.Path && outer.Chosen():
		case startup && outer.Rule == policy.RuleRepository:
			// Editing one's dotfiles is the job, and the report names them.
		default:
			b.replace(grant)
		}
	}
}

// withhold takes credentials and cplt's own files out of the wider grants.
func (b *builder) withhold(agentSecrets []string) error {
	never := neverGrantedTo(b.p)
	paths := slices.Concat(
		never, credentialDirs, buildCredentials, privateFiles, agentSecrets, []string{b.p.Dirs.Cache},
	)
	for _, path := range paths {
		secret := policy.Grant{Path: Expand(b.p, path), Rule: policy.RuleCredentials}
		b.finder.Locate(&secret)
		shown := display.Text(display.Tilde(b.p.Dirs.Home, secret.Path))
		opened := false
		for _, grant := range b.Grants {
			same := grant.Path == secret.Path
			switch {
			case !grant.Chosen():
				opened = opened || same && grant.BySwitch()
			case slices.Contains(never, path) && policy.Within(grant.Path, secret.Path):
				return fmt.Errorf("%s can never be opened to an agent: remove it from %s", shown, grant.Rule)
			case slices.Contains(credentialDirs, path) && same:
				return fmt.Errorf("%s holds credentials and cannot be opened whole: "+
					"name the one file in it that %s needs",
					shown, grant.Rule)
			default:
				opened = opened || same
			}
		}
		// A missing path matters where it may yet appear. cplt's own folders are about to be made.
		outer := b.GrantAt(secret.Path)
		secret.Dir = secret.Dir || path == b.p.Dirs.Cache || path == b.p.Dirs.State
		if !opened && outer.Access != 0 && (!secret.Missing || secret.Dir || outer.Chosen()) {
			b.replace(secret)
		}
	}
	return nil
}

func neverGrantedTo(p *policy.Policy) []string {
	return append([]string{p.Dirs.Config, p.Dirs.State}, neverGranted...)
}

// Grantable reports whether an allow key may name a path.
func Grantable(p *policy.Policy, path string) bool {
	holds := func(never string) bool { return policy.Within(path, Expand(p, never)) }
	return !slices.ContainsFunc(neverGrantedTo(p), holds) &&
		!slices.ContainsFunc(credentialDirs, func(dir string) bool { return path == Expand(p, dir) })
}
