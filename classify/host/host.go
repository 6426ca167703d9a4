// Package host judges where a connection may go: first by name, then by what the name resolves to.
package host

import (
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strconv"

	"cplt/classify"
	"cplt/policy"
)

// The rules that refuse a connection.
const (
	RulePort      = "allow.ports"
	RuleLocalhost = "allow.localhost"
	RuleAllowlist = "allow.domains"
	RuleBlocklist = "built-in blocklist"
	RuleBlockFile = "proxy.blocked_domains"
	RuleAddress   = "private address"
	RulePrivate   = "proxy.allow_private_domains"
)

// Lists holds the contents of the policy's list files, and the names that this machine gives its loopback.
type Lists struct{ Allowed, Blocked, Aliases List }

// Name judges a target before anything is resolved. The first rule that it breaks
// gives the reason, and the fix lifts every rule that it breaks.
func Name(p *policy.Policy, lists Lists, t Target) classify.Verdict {
	addr, literal := t.Addr()
	switch {
	case OnLocalhost(p, lists, t):
		verdict := Localhost(p, t.Port)
		verdict.Subject = t.String()
		return verdict
	case Matches(t.Name, p.Net.Blocked):
		return refuse(p, t, RuleBlocklist, t.Name+" is a service that is mainly used to carry data out.", "")
	case lists.Blocked.Has(t.Name):
		return refuse(p, t, RuleBlockFile, t.Name+" is listed in "+p.Net.BlockedFile+".", "")
	case literal && isPrivate(addr) && !ordinary(addr) && !addressGranted(p, addr):
		return refuse(p, t, RuleAddress, t.Name+" is a private address.", "")
	}
	verdict, private := classify.Allow(t.String()), literal && isPrivate(addr)
	if private && !mayBePrivate(p, t) {
		verdict = refuse(p, t, RulePrivate, t.Name+" is a private address.", t.Name)
		verdict.Rule = RuleAddress
	}
	if !portOpen(p, t) {
		reason := fmt.Sprintf("Port %d is not open for outgoing connections.", t.Port)
		verdict = verdict.And(refuse(p, t, RulePort, reason, strconv.Itoa(int(t.Port))))
	}
	if p.Net.Allowlist && !private && !listed(p, lists, t.Name) && !isServer(p, t) {
		verdict = verdict.And(refuse(p, t, RuleAllowlist, t.Name+" is not on the allowlist.", t.Name))
	}
	if within(t.Name, "local") && !mayBePrivate(p, t) {
		verdict = verdict.And(refuse(p, t, RulePrivate, t.Name+" is a name on the local network.", t.Name))
	}
	return verdict
}

// Resolved judges the addresses of a target that Name has passed, and that is not OnLocalhost.
func Resolved(p *policy.Policy, t Target, addrs []netip.Addr) classify.Verdict {
	closed := func(addr netip.Addr) bool { return isPrivate(addr) && !addressGranted(p, addr) }
	if i := slices.IndexFunc(addrs, closed); i >= 0 && !mayBePrivate(p, t) {
		return refuse(p, t, RulePrivate,
			fmt.Sprintf("%s resolves to the private address %s.", t.Name, addrs[i]), t.Name)
	}
	return classify.Allow(t.String())
}

// Localhost judges a connection to a service on the host's loopback.
func Localhost(p *policy.Policy, port uint16) classify.Verdict {
	t := Target{"localhost", port}
	if p.Allow.LocalhostAny && !p.Net.Forced || slices.Contains(p.Net.Localhost, port) {
		return classify.Allow(t.String())
	}
	return refuse(p, t, RuleLocalhost,
		fmt.Sprintf("Port %d on the host's localhost is not open to the sandbox.", port), strconv.Itoa(int(port)))
}

func portOpen(p *policy.Policy, t Target) bool {
	return t.Port == 443 || t.Port == 80 || slices.Contains(p.Net.Ports, t.Port) || isOrigin(p, t) || isServer(p, t)
}

// listed reports whether an allowlist, were there one, would have the name.
func listed(p *policy.Policy, lists Lists, name string) bool {
	return Matches(name, p.Net.Allowed) || lists.Allowed.Has(name) || slices.Contains(p.Net.Registries, name)
}

func mayBePrivate(p *policy.Policy, t Target) bool {
	return Matches(t.Name, p.Net.Private) || isOrigin(p, t) || isServer(p, t)
}

// isServer reports whether the user has a credential sent to the target.
func isServer(p *policy.Policy, t Target) bool { return slices.Contains(p.Net.Servers, t.String()) }

// isOrigin reports whether a target serves the origin of a repository in scope, so that a company's own forge
// works with no set-up. Only origin counts, since an agent can add other remotes.
func isOrigin(p *policy.Policy, t Target) bool {
	return slices.ContainsFunc(p.Repos, func(r policy.Repo) bool {
		origin, ok := OfRemote(r.Origin().URL)
		return ok && origin == t
	})
}

// OfRemote returns the target of a git remote that is reached over HTTP.
func OfRemote(remote string) (Target, bool) {
	parsed, err := url.Parse(remote)
	if err != nil {
		return Target{}, false
	}
	t, err := ParseURL(parsed.Scheme, parsed.Host)
	return t, err == nil
}

// refuse offers to add entry to the rule's list, unless it is empty.
func refuse(p *policy.Policy, t Target, rule, reason, entry string) classify.Verdict {
	verdict := classify.Verdict{Decision: classify.Refused, Subject: t.String(), Rule: rule, Reason: reason}
	if entry != "" {
		verdict.Fix = Fix(p, rule, entry)
	}
	return verdict
}

// Fix is the command that adds an entry to a list, for this checkout alone where that can be done.
func Fix(p *policy.Policy, key, entry string) string {
	// A local list of private domains would replace the global one.
	if len(p.Repos) == 0 || key == RulePrivate && p.LayerOf(key, "") != policy.LayerLocal && len(p.Net.Private) > 0 {
		return "cplt config set " + key + " " + entry
	}
	return "cplt config set --local " + key + " " + entry
}
