package inbox

import (
	"slices"
	"strings"

	"cplt/classify"
	"cplt/classify/git"
	"cplt/policy"
	"cplt/policy/config"
	"cplt/policy/display"
	"cplt/sandbox/live"
)

// shimGrants are what a shim's refusal may ask for, besides a push and a repository.
var shimGrants = []live.Grant{
	{Key: "gh_guard.allow_pr_merge", Value: "true"},
	{Key: "gh_guard.allow_api_write", Value: "true"},
	{Key: "gh_guard.allow_run_rerun", Value: "true"},
	{Key: "gh_guard.unknown_command", Value: "allow"},
	{Key: "shell_guard.mode", Value: "audit"},
	{Key: "sandbox.allow_lifecycle_scripts", Value: "true"},
}

// vet keeps a fix only if a shim could have given it for that rule. The agent can forge
// the verdict, and cplt offers the fix in its own voice.
func vet(p *policy.Policy, sent classify.Verdict) classify.Verdict {
	sent.Number = 0
	grants := live.GrantsOf(sent.Fix)
	otherKey := func(g live.Grant) bool { return g.Key != "git_guard.allow_push" }
	if len(grants) > 0 && !slices.ContainsFunc(grants, otherKey) {
		all := vetPush(p, sent, grants[0].Value)
		for _, grant := range grants[1:] {
			all = all.And(vetPush(p, sent, grant.Value))
		}
		return all
	}
	repository := func(g live.Grant) bool { return g.Key == live.LinkKey || g.Key == "gh_guard.allow_repos" }
	foreign := func(g live.Grant) bool { return !repository(g) && !slices.Contains(shimGrants, g) }
	if len(grants) == 0 || slices.ContainsFunc(grants, foreign) ||
		!repository(grants[0]) && grants[0].Key != sent.Rule {
		sent.Fix = ""
	}
	return sent
}

// vetPush judges the one update that a rule names. Unless the shim's words are those of
// that verdict, they are replaced, so that no refusal passes itself off as another.
func vetPush(p *policy.Policy, sent classify.Verdict, text string) classify.Verdict {
	rule, _ := config.ParsePushRule(text)
	fix := display.SetLocal("git_guard.allow_push", text)
	sent.Fix = ""
	if len(rule.Branches) == 0 || strings.ContainsAny(rule.Branches[0], `*?[\`) {
		return sent
	}
	ref := rule.Branches[0]
	if !strings.HasPrefix(ref, "refs/") {
		ref = "refs/heads/" + ref
	}
	own := sent
	for _, repo := range p.Repos {
		for _, remote := range repo.Remotes {
			for _, deletes := range []bool{true, false} {
				update := git.RefUpdate{
					Remote: remote.PushID, Ref: ref, Force: rule.Force,
					Delete: deletes, MayBeTag: deletes && len(rule.Branches) > 1,
				}
				if v := git.Update(p.Guards.Git, p.Repos, update); v.Fix == fix && v.Subject == sent.Subject {
					return v
				} else if v.Fix == fix {
					own = v
				}
			}
		}
	}
	return own
}
