// Package variables judges which of the user's variables reach the agent, and with what value.
package variables

import (
	"slices"
	"strings"

	"cplt/classify"
	"cplt/policy"
	"cplt/policy/display"
	"cplt/policy/secret"
)

// The rules that no config key stands behind.
const (
	RuleListed      = "build-variables"
	RuleCredentials = policy.RuleCredentials
)

// Filter is a session's rules for the environment.
type Filter struct {
	policy.Env
	Agent []string // The names, or starts of names, that the agent itself reads.
}

// FilterOf returns a policy's rules.
func FilterOf(p *policy.Policy) Filter { return Filter{p.Env, p.Agent.Row.PassEnv} }

// Apply returns those of the NAME=value pairs that pass, as they pass.
func (f Filter) Apply(pairs []string) (kept []string) {
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		if value, verdict := f.Judge(name, value); verdict.Passes() {
			kept = append(kept, name+"="+value)
		}
	}
	return kept
}

// Judge says whether a variable passes, and returns the value that the agent gets.
// Only one that the user passes by name, or with everything else, keeps its credentials.
func (f Filter) Judge(name, value string) (string, classify.Verdict) {
	allow := func(rule, reason string) classify.Verdict {
		return classify.Verdict{Decision: classify.Allowed, Subject: name, Rule: rule, Element: name, Reason: reason}
	}
	refuse := func(rule, reason string) (string, classify.Verdict) {
		v := classify.Verdict{Decision: classify.Refused, Subject: name, Rule: rule, Element: name, Reason: reason}
		if rule != "deny.env" {
			v.Fix = display.SetLocal("sandbox.pass_env", name)
		}
		return "", v
	}
	switch {
	case slices.Contains(f.Deny, name):
		return refuse("deny.env", "It is denied, which beats every grant.")
	case slices.Contains(f.Pass, name):
		return value, allow("sandbox.pass_env", "It is passed by name, as it is.")
	case slices.Contains(neverInherited, name):
		return refuse(RuleCredentials, "It leads to your SSH agent.")
	case f.Inherit:
		return value, allow("sandbox.inherit_env", "Every variable is inherited as it is.")
	}
	entry := listed(name)
	isAgents := slices.ContainsFunc(f.Agent, func(start string) bool { return strings.HasPrefix(name, start) })
	switch {
	case entry != name && secret.Suggests(name):
		return refuse(RuleCredentials, "Its name marks a credential, so its value stays outside.")
	case entry == "" && !isAgents:
		return refuse(RuleListed, "It is not among the variables that builds are known to read.")
	case entry != name && isBareKey(name, value):
		return refuse(RuleCredentials, "Its value looks like a key.")
	}
	for _, row := range withheld {
		if strings.HasSuffix(strings.ToUpper(name), row.ending) {
			return refuse(RuleListed, row.reason)
		}
	}
	switch cleaned := withoutCredentials(name, value); cleaned {
	case value:
		return value, allow(RuleListed, "Programs and builds read it.")
	case "", secret.StandIn:
		return refuse(RuleCredentials, "Its value is a credential.")
	default:
		return cleaned, allow(RuleCredentials, "It passes without the credentials in its value.")
	}
}

// isBareKey reports whether a whole value is one long, generated word.
func isBareKey(name, value string) bool {
	const shortest = 16
	word := strings.TrimRight(value, "=")
	return len(word) >= shortest && word[0] != '/' && word[0] != '-' && !strings.ContainsAny(word, " =,:.") &&
		!strings.HasSuffix(name, "_ID") && !secret.Plain(word)
}

func withoutCredentials(name, value string) string {
	if strings.HasSuffix(name, "_HEADERS") {
		// A service may call its header anything, so only those that are plainly harmless stay.
		value = strings.Join(slices.DeleteFunc(strings.Split(value, ","), func(header string) bool {
			key, _, _ := strings.Cut(header, "=")
			return secret.Suggests(key) || !secret.Plain(header) || len(secret.InSettings(header)) > 0
		}), ",")
	}
	value = withoutLogins(value)
	return secret.Replace(value, secret.InSettings(value), func(_ secret.Span, found string) string {
		if secret.IsGitHubToken(found) {
			return found // The broker swaps it for a stand-in that works.
		}
		return secret.StandIn
	})
}

// withoutLogins drops the whole login from each URL that has a secret in it, so that a mirror is asked anonymously.
func withoutLogins(value string) string {
	parts := strings.Split(value, "://")
	for i := 1; i < len(parts); i++ {
		if info := secret.UserInfo(parts[i]); info != "" && len(secret.InSettings("://"+info+"@")) > 0 {
			parts[i] = parts[i][len(info)+1:]
		}
	}
	return strings.Join(parts, "://")
}
