package files

import (
	"path"
	"slices"

	"cplt/classify"
	"cplt/policy"
	"cplt/policy/display"
)

// PathStates are what a launch finds in the granted trees.
type PathStates struct {
	Protected   []string // What git or the host would run or obey.
	Hidden      []string // Secret and denied paths, and what their symlinks lead to.
	Replaceable []string // The hidden paths that git tracks, and must be able to replace where nothing can be mounted.
	Visible     []string // Files with a secret's name whose content git holds anyway, or is harmless.
	Concealed   []string // Secret files that are shown with stand-ins, or as git has them.
}

// The rules that no grant stands behind.
const (
	RuleSecretFiles = "secret-files"
	RuleDeny        = "deny.paths"
)

// Judge says whether an agent may use a path, which has its symlinks resolved.
func Judge(p *policy.Policy, states PathStates, target string, want policy.Access) classify.Verdict {
	return judge(p, p.Files, states, target, want)
}

// judge is Judge for a view that may hold more than the policy's grants.
func judge(p *policy.Policy, view policy.Files, states PathStates, target string, want policy.Access) classify.Verdict {
	shown := display.Tilde(p.Dirs.Home, target)
	refuse := func(rule, reason string, fix ...string) classify.Verdict {
		v := classify.Verdict{Decision: classify.Refused, Subject: shown, Rule: rule, Reason: reason}
		if len(fix) > 0 {
			v.Fix = display.SetLocal(fix...)
		}
		return v
	}
	under := func(paths []string) bool {
		return slices.ContainsFunc(paths, func(dir string) bool { return policy.Within(target, dir) })
	}
	grant := view.GrantAt(target)
	key := policy.RuleRead
	if want.Has(policy.Write) {
		key = policy.RuleWrite
	}
	if rule, denied := Denied(view.Deny, target); denied {
		v := refuse(RuleDeny, "It matches the entry "+rule.Entry+", which beats every grant.")
		v.Element = rule.Entry
		return v
	}
	switch {
	case grant.Rule == policy.RuleCredentials:
		return refuse(grant.Rule, "It holds credentials, so only a grant on this very path opens it.", key, shown)
	case grant.Access == 0 && want.Has(policy.Write) && view.InOwnHome(p.Dirs.Home, target):
		return refuse(policy.RuleClosed,
			"No grant covers it, so what is written there stays in the sandbox's own home.", key, shown)
	case grant.Access == 0 && want.Has(policy.Exec):
		return refuse(policy.RuleClosed, "No grant covers it, so it looks absent.",
			policy.RuleExec, execGrant(p, target), "--force")
	case grant.Access == 0:
		return refuse(policy.RuleClosed, "No grant covers it, so it looks absent.", key, shown)
	case slices.Contains(states.Concealed, target):
		return refuse(RuleSecretFiles, "It holds a secret, so the agent gets a read-only copy without it.", key, shown)
	case under(states.Hidden),
		secretKind(p, grant, target, target) >= DotEnv && !slices.Contains(states.Visible, target):
		return refuse(RuleSecretFiles, "It is a secret file, or one leads to it.", key, shown)
	case want.Has(policy.Write) && (grant.Rule == policy.RuleHostRun || under(states.Protected)):
		return refuse(policy.RuleHostRun, "The host would run or obey it later, so change it outside the sandbox.")
	case want.Has(policy.Write) && !grant.Access.Has(policy.Write) && !grant.OneWay:
		return refuse(grant.Rule, "It is granted for reading only.", key, shown)
	case want.Has(policy.Exec) && !grant.Access.Has(policy.Exec) && grant.Rule == policy.RuleTempExec:
		return refuse(grant.Rule, "No program may run from /tmp, though one may from $TMPDIR.",
			grant.Rule, "true", "--force")
	case want.Has(policy.Exec) && !grant.Access.Has(policy.Exec) && grant.Access.Has(policy.Write):
		return refuse(grant.Rule, "A writable folder runs no programs, unless it is a repository in scope.")
	case want.Has(policy.Exec) && !grant.Access.Has(policy.Exec):
		return refuse(grant.Rule, "Its grant lets no program run.", policy.RuleExec, execGrant(p, target), "--force")
	}
	return allowedBy(p, grant, target)
}

// execGrant is a program's folder, unless that would open the whole home.
func execGrant(p *policy.Policy, program string) string {
	if dir := path.Dir(program); !policy.Within(p.Dirs.Home, dir) {
		program = dir
	}
	return display.Tilde(p.Dirs.Home, program)
}
