package defaults

import (
	"path/filepath"

	"cplt/policy"
)

// setApart gives the sandbox its own copy of folders that it must write, but may not share with the host.
func (b *builder) setApart(agent Agent) {
	// gh's cache holds replies about other repositories.
	cache := policy.Grant{Path: Expand(b.p, "$XDG_CACHE_HOME/gh"), Access: load, Rule: policy.RuleCache}
	if b.finder.locate(&cache); cache.Dir && b.GrantAt(cache.Path).Rule == policy.RuleCache {
		b.standIn(cache, "$PROJECT_CACHE/gh")
	}
	for _, path := range agent.Programs {
		programs := policy.Grant{Path: Expand(b.p, path), Access: build, Rule: policy.RuleCache}
		b.finder.locate(&programs)
		b.standIn(programs, "$AGENT_CACHE/"+filepath.Base(path))
	}
}

func (b *builder) standIn(grant policy.Grant, folder string) {
	grant.Dir = true
	b.put(grant)
	for i := range b.Grants {
		if same := &b.Grants[i]; same.Path == grant.Path && !same.Chosen() {
			same.StandIn = Expand(b.p, folder)
		}
	}
}
