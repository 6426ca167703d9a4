package config

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"cplt/policy"
)

// ParsePushRule reads a git_guard.allow_push rule: "remote=NAME branches=GLOB force=true".
func ParsePushRule(text string) (policy.PushRule, error) {
	var rule policy.PushRule
	for word := range strings.FieldsSeq(text) {
		switch field, value, _ := strings.Cut(word, "="); {
		case field == "remote" && value != "" && rule.Remote == "":
			rule.Remote = value
		case (field == "branches" || field == "branch") && value != "" && doublestar.ValidatePattern(value):
			rule.Branches = append(rule.Branches, value)
		case field == "force" && (value == "true" || value == "false"):
			rule.Force = value == "true"
		default:
			return rule, fmt.Errorf("has %q, which is none of remote=NAME, branches=GLOB and force=true", word)
		}
	}
	return rule, require(rule.Remote != "" || len(rule.Branches) > 0, "names neither a remote nor branches")
}

func formatPushRule(rule policy.PushRule) string {
	var words []string
	if rule.Remote != "" {
		words = append(words, "remote="+rule.Remote)
	}
	for _, branch := range rule.Branches {
		words = append(words, "branches="+branch)
	}
	if rule.Force {
		words = append(words, "force=true")
	}
	return strings.Join(words, " ")
}

func rulePairs(value string) []string {
	rule, _ := ParsePushRule(value)
	var pairs, branches []string
	if rule.Remote != "" {
		pairs = append(pairs, "remote = "+quote(rule.Remote))
	}
	for _, branch := range rule.Branches {
		branches = append(branches, quote(branch))
	}
	if len(branches) > 0 {
		pairs = append(pairs, "branches = ["+strings.Join(branches, ", ")+"]")
	}
	return append(pairs, "force = "+strconv.FormatBool(rule.Force))
}
