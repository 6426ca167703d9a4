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
func Grants(p *policy.Policy, asked []policy.Grant) (grants []policy.Grant, warnings []string, err error) {
	b := &builder{p: p, finder: symlinks.Finder{}}
	etc := make(chan []etcEntry, 1)
	go func() { etc <- surveyEtc(symlinks.Of("/etc").Path, filepath.Join(p.Dirs.State, "etc")) }()
	if i := slices.IndexFunc(asked, func(g policy.Grant) bool { return b.finder.Of(g.Path).Path == "/" }); i >= 0 {
		return nil, nil, fmt.Errorf("%s cannot open the whole machine: "+
			"name the folders that the agent needs instead of %s",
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
		return nil, nil, err
	}
	b.widen()
	logins, err := b.placeAgentFolders()
	if err != nil {
		return nil, nil, err
	}
	b.protect()
	b.withholdConfigs()
	if err := b.withhold(logins); err != nil {
		return nil, nil, err
	}
	b.openEtc(<-etc)
	b.sort()
	return b.Grants, b.warnings, nil
}

type builder struct {
	policy.Files
	p        *policy.Policy
	finder   symlinks.Finder
	hostRun  []string
	warnings []string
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
				b.warnings = append(b.warnings, fmt.Sprintf(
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
	b.warnings = append(b.warnings, fmt.Sprintf("%s: %s does not exist, so it is not opened. Make it first: %s",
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
