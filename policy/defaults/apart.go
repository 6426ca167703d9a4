package defaults

import "cplt/policy"

// setApart gives the sandbox its own copy of folders that it must write, but may not share with the host.
func (b *builder) setApart(agent Agent) {
	// gh's cache holds replies about other repositories.
	cache := policy.Grant{Path: Expand(b.p, "$XDG_CACHE_HOME/gh"), Access: load, Rule: policy.RuleCache}
	if b.finder.locate(&cache); cache.Dir && b.GrantAt(cache.Path).Rule == policy.RuleCache {
		b.standIn(cache, "$PROJECT_CACHE/gh")
	}
	for _, grant := range b.expand(row{policy.RuleTools, run, agent.Expected}) {
		if b.finder.locate(&grant); grant.Missing {
			grant.Dir = true
			b.put(grant)
		}
	}
	for _, grant := range b.expand(row{policy.RuleCache, build, agent.Programs}) {
		b.finder.locate(&grant)
		b.standIn(grant, "$AGENT_CACHE/programs")
	}
	for _, grant := range b.expand(row{policy.RuleAgent, load, agent.Apart}) {
		b.finder.locate(&grant)
		b.standIn(grant, "$XDG_DATA_HOME/cplt/agents/"+agent.Name)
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
