package defaults

import (
	"cmp"
	"os"
	"slices"

	"cplt/policy"
	"cplt/policy/repo"
)

const systemGitConfig, systemGitAttributes = "/etc/gitconfig", "/etc/gitattributes"

// repositoryGrants opens the project and the repositories in scope. Where the project is
// only a part of the launch repository, the rest can be read, and only git may change it.
func repositoryGrants(p *policy.Policy) []policy.Grant {
	grants := []policy.Grant{{Path: p.Dirs.Project, Access: build, Rule: policy.RuleRepository}}
	for i, r := range p.Repos {
		tree := policy.Grant{Path: r.Root, Access: build, Rule: policy.RuleRepository}
		if i == 0 && r.Root != p.Dirs.Project {
			tree.Access, tree.GitWrites = run, true
		}
		grants = append(grants, tree, policy.Grant{Path: r.CommonDir, Access: build, Rule: policy.RuleRepository})
	}
	return grants
}

// openGitFiles opens the system's and the user's git config, and the files that it names.
func (b *builder) openGitFiles() error {
	var checkout policy.Checkout
	if len(b.p.Repos) > 0 {
		checkout = b.p.Repos[0].Checkout
	} else if _, err := repo.HostTool("git"); err != nil {
		return nil
	}
	config, err := repo.Open(checkout).Config()
	if err != nil {
		return err
	}
	b.hostRun = append(b.hostRun, GitConfigFiles(config, checkout)...)
	for _, path := range append(slices.Clip(b.hostRun), systemGitAttributes) {
		b.open(policy.Grant{Path: path, Access: read, Rule: policy.RuleTools})
	}
	top := cmp.Or(checkout.Root, b.p.Dirs.Project)
	for _, entry := range config {
		switch entry.Key {
		case "core.excludesfile", "core.attributesfile", "commit.template",
			"init.templatedir", "gpg.ssh.allowedsignersfile":
			b.open(policy.Grant{Path: entry.Path(top), Access: read, Rule: policy.RuleTools})
		case "core.hookspath":
			b.open(policy.Grant{Path: entry.Path(top), Access: run, Rule: policy.RuleTools})
		}
	}
	return nil
}

// GitConfigFiles lists the system's and the user's git config files, and all that they include.
func GitConfigFiles(config repo.Config, checkout policy.Checkout) []string {
	files := config.Files()
	// The git on PATH may have its own, and the system's git can be run inside all the same.
	if _, err := os.Stat(systemGitConfig); err == nil {
		files = append(files, systemGitConfig)
	}
	slices.Sort(files)
	return slices.DeleteFunc(slices.Compact(files), func(path string) bool {
		return checkout.Root != "" && (policy.Within(path, checkout.Root) || policy.Within(path, checkout.CommonDir))
	})
}
