package files

import (
	"slices"

	"cplt/classify"
	"cplt/policy"
	"cplt/policy/display"
)

// Lookup is a path as a program would name it, and what the caller has found out about it.
type Lookup struct {
	Path      string
	Target    string        // Where its symlinks lead.
	Links     []policy.Link // Those symlinks.
	Missing   bool
	Grantable bool // An allow key may name the target.
	Outside   bool // It was looked up on the host, and not in a session.

	Ambient []policy.Grant // What the back end provides whatever the grants are.
	InHome  func() string  // Says how the session's own home serves the path, or "" if it does not.
}

// JudgeLookup says whether a session may use a path, following its symlinks as the sandbox would.
func JudgeLookup(p *policy.Policy, states PathStates, l Lookup, want policy.Access) classify.Verdict {
	view := policy.Files{Grants: slices.Concat(l.Ambient, p.Files.Grants), Deny: p.Files.Deny}
	for _, device := range policy.Devices {
		view.Grants = append(view.Grants, policy.Grant{
			Path: device, Access: policy.Read | policy.Write, Rule: policy.RuleSystem,
		})
	}
	v := judge(p, view, states, l.stopsAt(view, states), want)
	inHostsTemp := v.Passes() && v.Rule == policy.RuleTempExec && l.Outside && l.Target != v.Element
	if inHostsTemp && p.Can().PrivateTemp && !l.Missing && !want.Has(policy.Write) {
		v = Judge(p, states, l.Target, want)
		v.Reason = "The sandbox has a temporary folder of its own, so the host's file looks absent."
	}
	if !v.Passes() && v.Rule == policy.RuleClosed {
		if reason := l.InHome(); reason != "" {
			v = classify.Verdict{Decision: classify.Allowed, Rule: policy.RuleHome, Reason: reason}
		}
	}
	if !v.Passes() && !l.Grantable {
		v.Rule, v.Fix = policy.RuleCredentials, ""
		v.Reason = "It holds credentials or cplt's own files, and no grant opens it."
	}
	v.Subject = display.Tilde(p.Dirs.Home, l.Path)
	return v
}

// stopsAt returns the first symlink on the way that a session cannot follow, or else the target.
func (l Lookup) stopsAt(view policy.Files, states PathStates) string {
	outOfReach := view.GrantAt(l.Target).Access == 0
	for _, link := range l.Links {
		// Inside, a cover may itself be a symlink.
		covered := slices.Contains(states.Hidden, link.Path) ||
			slices.Contains(states.Protected, link.Path) && outOfReach
		shown := slices.ContainsFunc(view.Grants, func(g policy.Grant) bool { return slices.Contains(g.Links, link) })
		if covered || !shown && view.GrantAt(link.Path).Access == 0 {
			return link.Path
		}
	}
	return l.Target
}
