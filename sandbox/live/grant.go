package live

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"cplt/classify/git"
	"cplt/classify/host"
	"cplt/policy"
	"cplt/policy/config"
	"cplt/policy/display"
)

// Grant is a value for a config key, in its standard spelling.
type Grant struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

func (g Grant) String() string { return display.Text(display.Shell(g.Key, g.Value)) }

// NewGrant checks a key and its value.
func NewGrant(name, text string) (Grant, error) {
	key, err := config.Lookup(name)
	if err != nil {
		return Grant{}, err
	}
	value, err := key.Parse(text)
	return Grant{key.Name, value}, err
}

// LinkKey stands for cplt link, which finds the checkout of a repository.
const LinkKey = "repos"

// Grants are what one refusal needs: a grant for each rule that it breaks.
type Grants []Grant

// GrantsOf reads a verdict's fix. It returns none unless it can read the whole.
func GrantsOf(fix string) Grants {
	var grants Grants
	for command := range strings.SplitSeq(fix, " && ") {
		grant, ok := grantOf(command)
		if !ok {
			return nil
		}
		grants = append(grants, grant)
	}
	return grants
}

// Join joins what a method says of each grant.
func (gs Grants) Join(text func(Grant) string, separator string) string {
	var texts []string
	for _, g := range gs {
		if part := text(g); part != "" {
			texts = append(texts, part)
		}
	}
	return strings.Join(texts, separator)
}

func (gs Grants) String() string { return gs.Join(Grant.String, ", ") }

// cover reports whether the grants give all that a fix asks for.
func (gs Grants) cover(fix string) bool {
	asked := GrantsOf(fix)
	return len(asked) > 0 && !slices.ContainsFunc(asked, func(a Grant) bool {
		return !slices.ContainsFunc(gs, func(g Grant) bool { return g.covers(a) })
	})
}

func grantOf(fix string) (Grant, bool) {
	words, err := git.SplitWords(fix)
	if err != nil || display.Shell(words...) != fix {
		return Grant{}, false
	}
	words = slices.DeleteFunc(words, func(word string) bool { return word == "--local" || word == "--force" })
	var grant Grant
	switch {
	case len(words) == 3 && slices.Equal(words[:2], []string{"cplt", "link"}):
		grant, err = NewGrant(LinkKey, words[2])
	case len(words) == 5 && slices.Equal(words[:3], []string{"cplt", "config", "set"}):
		grant, err = NewGrant(words[3], words[4])
	default:
		return Grant{}, false
	}
	return grant, err == nil
}

// Fix is the command that stores the grant for this checkout.
func (g Grant) Fix() string {
	switch {
	case g.Key == LinkKey:
		return display.Shell("cplt", "link", g.Value)
	case g.Risk() != "":
		return display.SetLocal(g.Key, g.Value, "--force")
	}
	return display.SetLocal(g.Key, g.Value)
}

// Risk says what a grant gives away, if it takes --force.
func (g Grant) Risk() string {
	if key, err := config.Lookup(g.Key); err == nil && key.NeedsForce(g.Value) {
		return key.Risk
	}
	return ""
}

// Effect says in cplt's own words what a grant lets the agent do.
func (g Grant) Effect() string {
	if g.Key == "git_guard.allow_push" {
		return pushEffect(g.Value)
	}
	effect, ok := map[string]string{
		policy.RuleRead:               "Read %s.",
		policy.RuleWrite:              "Read and change %s.",
		policy.RuleExec:               "Read and run %s.",
		"allow.ports":                 "Connect to port %s of any host that is otherwise allowed.",
		"allow.localhost":             "Connect to port %s on your machine.",
		"allow.domains":               "Connect to %s and every name below it.",
		"proxy.allow_private_domains": "Connect to %s and every name below it, also at a private address.",
		"gh_guard.allow_repos":        "Change pull requests, issues and labels in %s.",
		LinkKey:                       "Read, change and push in your checkout of %s.",
	}[g.Key]
	if ok {
		return display.Text(fmt.Sprintf(effect, g.Value))
	}
	key, err := config.Lookup(g.Key)
	if err != nil {
		return ""
	} else if risk := g.Risk(); risk != "" {
		return strings.ToUpper(risk[:1]) + risk[1:] + "."
	}
	return key.Summary()
}

func pushEffect(text string) string {
	rule, _ := config.ParsePushRule(text)
	how := "Push"
	if rule.Force {
		how = "Push, force-push and delete"
	}
	branches := cmp.Or(strings.Join(rule.Branches, ", "), "every branch")
	return display.Text(how + " " + branches + " on " + cmp.Or(rule.Remote, "every remote in scope") + ".")
}

func (g Grant) covers(asked Grant) bool {
	if asked.Key != g.Key && (asked.Key != policy.RuleRead || g.Key != policy.RuleWrite) {
		return false
	}
	switch key, _ := config.Lookup(g.Key); key.Kind {
	case config.Paths:
		return policy.Within(asked.Value, g.Value)
	case config.Hosts, config.Networks:
		return host.Matches(asked.Value, []string{g.Value})
	case config.Rules:
		given, _ := config.ParsePushRule(g.Value)
		wanted, _ := config.ParsePushRule(asked.Value)
		return asked == g || git.Covers(given, wanted)
	}
	return asked == g
}
