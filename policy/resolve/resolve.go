// Package resolve turns flags, config, trust and repositories into a Policy.
package resolve

import (
	"cmp"
	"os"
	"path/filepath"
	"time"

	"cplt/policy"
	"cplt/policy/defaults"
	"cplt/policy/repo"
)

// Request is what the command line asks for.
type Request struct {
	ProjectDir string
	Agent      string
	Yes, Quiet bool
}

// Policy resolves the policy of a launch from the current folder.
func Policy(r Request) (*policy.Policy, error) {
	home, err := filepath.EvalSymlinks(os.Getenv("HOME"))
	if err != nil {
		return nil, err
	}
	work, err := filepath.Abs(r.ProjectDir)
	if err != nil {
		return nil, err
	}
	p := &policy.Policy{
		Dirs: policy.Dirs{
			Home: home, Project: work, Work: work, Config: home + "/.config/cplt",
			State: cmp.Or(os.Getenv("XDG_STATE_HOME"), home+"/.local/state") + "/cplt",
			Cache: cmp.Or(os.Getenv("XDG_CACHE_HOME"), home+"/.cache") + "/cplt",
		},
		Preset: "standard",
		Launch: policy.Launch{Isolation: policy.Namespaces, Yes: r.Yes, Quiet: r.Quiet, Report: true},
		Net:    policy.Net{ProxyVars: true, Timeout: time.Minute, Blocked: defaults.Blocklist, Upstream: os.Getenv("HTTPS_PROXY")},
		Guards: policy.Guards{
			GH:  policy.GHGuard{Mode: policy.Block, Hosts: []string{"github.com"}, ScopeCheck: true, BlockAuthToken: true},
			Git: policy.GitGuard{Mode: policy.Block, PreventPush: true, PreventForcePush: true, DefaultBranchOnly: true},
			NPM: policy.Block, Shell: policy.Audit,
		},
	}
	if checkout, err := repo.Find(work); err == nil {
		remotes, err := repo.Open(checkout).Remotes()
		if err != nil {
			return nil, err
		}
		p.Dirs.Project = checkout.Root
		p.Repos = []policy.Repo{{Checkout: checkout, Source: "launch repository", Remotes: remotes}}
	}
	p.Agent.Name = r.Agent
	return p, nil
}
