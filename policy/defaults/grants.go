package defaults

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cplt/policy"
	"cplt/policy/display"
	"cplt/policy/symlinks"
)

// Grants adds the repositories and the built-in paths to those that the user
// asked for. The result is sorted, so a grant follows those that contain it.
func Grants(p *policy.Policy, asked []policy.Grant) ([]policy.Grant, error) {
	b := &builder{p: p, finder: symlinks.Finder{}}
	etc := make(chan []etcEntry, 1)
	go func() { etc <- surveyEtc(symlinks.Of("/etc").Path, filepath.Join(p.Dirs.State, "etc")) }()
	if i := slices.IndexFunc(asked, func(g policy.Grant) bool { return b.finder.Of(g.Path).Path == "/" }); i >= 0 {
		return nil, fmt.Errorf("%s cannot open the whole machine: name the folders that the agent needs instead of %s",
			asked[i].Rule, display.Text(asked[i].Path))
	}
	wanted := slices.Concat(asked, repositoryGrants(p),
		b.expand(toolRows...), b.expand(searchRow()), b.expand(agentGrants(p)...),
		b.expand(switchRows(p.Allow)...), b.expand(systemRows()...))

	// Writable trees come first, outermost first, so that no symlink within one is followed.
	slices.SortStableFunc(wanted, func(x, y policy.Grant) int {
		if x.Writable() == y.Writable() {
			return cmp.Compare(len(x.Path), len(y.Path))
		} else if x.Writable() {
			return -1
		}
		return 1
	})
	for _, grant := range wanted {
		b.open(grant)
	}
	b.closeNeighbours()
	b.ownToolFolders()
	b.openCaches()
	b.openToolchains()
	if err := b.openGitFiles(); err != nil {
		return nil, err
	}
	b.widen()
	logins, err := b.placeAgentFolders()
	if err != nil {
		return nil, err
	}
	b.protect()
	b.withholdConfigs()
	if err := b.withhold(logins); err != nil {
		return nil, err
	}
	b.openEtc(<-etc)
	b.sort()
	return b.Grants, nil
}

type builder struct {
	policy.Files
	p       *policy.Policy
	finder  symlinks.Finder
	hostRun []string
}

func systemRows() []row {
	return []row{{policy.RuleSystem, run, thisSystem().programs}, {policy.RuleSystem, read, thisSystem().files}}
}

func (b *builder) expand(rows ...row) []policy.Grant {
	var grants []policy.Grant
	for _, row := range rows {
		for _, path := range row.paths {
			for _, path := range b.paths(path) {
				grants = append(grants, policy.Grant{Path: path, Access: row.access, Rule: row.rule})
			}
		}
	}
	return grants
}

// paths returns what a row's path stands for.
func (b *builder) paths(path string) (paths []string) {
	path, each := strings.CutSuffix(path, "/*")
	if path = Expand(b.p, path); path == "" || each && b.finder.Of(path).Missing {
		return nil
	} else if !each {
		return []string{path}
	}
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if entry.Name()[0] != '.' {
			paths = append(paths, filepath.Join(path, entry.Name()))
		}
	}
	return paths
}

// open adds a grant at the path that its symlinks lead to.
func (b *builder) open(grant policy.Grant) {
	named := grant.Path
	b.finder.Locate(&grant)
	for _, link := range grant.Links {
		if b.writable(filepath.Dir(link.Path)) && !b.GrantAt(grant.Path).Chosen() {
			if grant.Chosen() {
				b.p.Warnings = append(b.p.Warnings, fmt.Sprintf(
					"%s: %s is not opened, because an agent could have placed the symlink %s. "+
						"Grant its target by name.",
					grant.Rule, display.Text(named), display.Text(link.Path)))
			}
			return
		}
	}
	if grant.Missing && !b.expect(&grant) {
		return
	}
	if !grant.Chosen() && UnsafeRoot(b.p.Dirs.Home, grant.Path) && grant.Rule != policy.RuleSystem {
		return
	}
	b.put(grant)
}

// expect reports whether a path that is not there yet gets its grant, and decides whether it is a folder.
func (b *builder) expect(grant *policy.Grant) bool {
	switch {
	case !grant.Chosen() || !grant.Access.Has(policy.Write):
		return false
	case !Grantable(b.p, grant.Path):
		return true // For withhold to refuse.
	}
	// A name with an extension is a state file that a program is yet to save.
	if b.writable(grant.Path) ||
		strings.Contains(filepath.Base(grant.Path)[1:], ".") && policy.Within(grant.Path, b.p.Dirs.Home) {
		return true
	}
	shown := display.Tilde(b.p.Dirs.Home, grant.Path)
	b.p.Warnings = append(b.p.Warnings, fmt.Sprintf("%s: %s does not exist, so it is not opened. Make it first: %s",
		grant.Rule, display.Text(shown), display.Text(display.Shell("mkdir", "-p", grant.Path))))
	return false
}

// put adds a grant, or merges it with the one on the same path.
func (b *builder) put(grant policy.Grant) {
	i := slices.IndexFunc(b.Grants, func(g policy.Grant) bool { return g.Path == grant.Path })
	if i < 0 {
		b.Grants = append(b.Grants, grant)
		return
	}
	same := &b.Grants[i]
	same.Links = append(same.Links, grant.Links...)
	if same.Rule != policy.RuleRepository && (grant.Chosen() || !same.Chosen()) &&
		(grant.Chosen() || !same.Access.Has(grant.Access)) {
		same.Rule = grant.Rule
	}
	same.Access |= grant.Access
	same.OneWay = same.OneWay || grant.OneWay
	same.GitWrites = (same.GitWrites || grant.GitWrites) && !same.Access.Has(policy.Write)
}

func (b *builder) writable(path string) bool {
	return slices.ContainsFunc(b.Grants, func(g policy.Grant) bool {
		return g.Writable() && policy.Within(path, g.Path)
	})
}

// widen keeps a narrow grant from taking away what a wider one gives. Only
// the user's own programs stay read-only, unless they are part of a repository.
func (b *builder) widen() {
	b.sort()
	var kept policy.Files
	for _, grant := range b.Grants {
		outer := kept.GrantAt(grant.Path)
		switch {
		case grant.Rule == policy.RuleHome, grant.OneWay && outer.Rule != policy.RuleRepository:
		case outer.Rule == policy.RuleRepository && !grant.Chosen() && outer.Access.Has(grant.Access):
			i := slices.IndexFunc(kept.Grants, func(g policy.Grant) bool { return g.Path == outer.Path })
			kept.Grants[i].Links = append(kept.Grants[i].Links, grant.Links...)
			continue
		case outer.Rule == policy.RuleRepository:
			grant.Access |= outer.Access
			grant.GitWrites = outer.GitWrites && !grant.Access.Has(policy.Write)
		case grant.Rule == policy.RuleWrite, grant.Rule == policy.RuleExec,
			!grant.Chosen() && grant.Access == run && grant.Rule != policy.RuleSystem:
		case grant.Access.Has(policy.Write):
			grant.Access |= outer.Access & load
		default:
			grant.Access |= outer.Access & build
		}
		kept.Grants = append(kept.Grants, grant)
	}
	b.Files = kept
}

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
	for _, path := range slices.Concat(
		never, credentialDirs, BuildCredentials, privateFiles, agentSecrets, []string{b.p.Dirs.Cache},
	) {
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

func (b *builder) replace(grant policy.Grant) {
	b.put(grant)
	for i := range b.Grants {
		if same := &b.Grants[i]; same.Path == grant.Path {
			same.Access = grant.Access
			same.Rule = grant.Rule
			same.Concealed = grant.Concealed
			same.GitWrites, same.OneWay = false, false
		}
	}
}

func (b *builder) sort() {
	slices.SortFunc(b.Grants, func(x, y policy.Grant) int { return cmp.Compare(x.Path, y.Path) })
}
