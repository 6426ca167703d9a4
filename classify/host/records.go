package host

import (
	"strings"

	"cplt/classify"
	"cplt/policy"
)

// Records judges a query for a name's SRV or TXT records. A query can carry data
// to the domain's owner, so the domain must be granted by name, allowlist or not.
func Records(p *policy.Policy, lists Lists, name, kind string) classify.Verdict {
	verdict := classify.Allow(name + " (" + kind + " record)")
	domain := name
	for strings.HasPrefix(domain, "_") && strings.Contains(domain, ".") {
		_, domain, _ = strings.Cut(domain, ".")
	}
	switch {
	case Matches(name, p.Net.Blocked), lists.Blocked.Has(name):
		verdict.Decision = classify.Refused
		verdict.Rule = RuleBlocklist
		verdict.Reason = domain + " is on a blocklist."
	case !listed(p, lists, name) && !Matches(name, p.Net.Private):
		verdict.Decision = classify.Refused
		verdict.Rule = RuleAllowlist
		verdict.Fix = Fix(p, RuleAllowlist, domain)
		verdict.Reason = kind + " records are looked up only for domains that are granted by name."
	}
	return verdict
}
