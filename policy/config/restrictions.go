package config

import (
	"slices"
	"strings"
)

// strictest is the value that takes the most away, for the keys whose Force does not tell.
var strictest = [][2]string{
	{"sandbox.preset", "strict"}, {"sandbox.isolation", "namespaces"}, {"sandbox.deny_clipboard", "true"},
	{"gh_guard.mode", "block"}, {"git_guard.mode", "block"}, {"npm_guard.mode", "block"}, {"shell_guard.mode", "block"},
	{"gh_guard.unknown_command", "block"}, {"git_guard.protect_default_branch_only", "false"},
}

// Restrictions returns the settings of a file that can only take access away from the layers below it.
func (f File) Restrictions(below Merged) File {
	return f.Only(func(s Setting) bool {
		key := s.Key
		switch {
		case key.IsList():
			return key.Tightens
		case len(s.Values) == 0:
			return false
		case key.Name == "proxy.blocked_domains": // It would take the place of the file below.
			return below.Text(key.Name) == ""
		case key.Name == "proxy.allowed_domains": // It would add to an allowlist that is on.
			return below.Text(key.Name) == "" && !below.On("proxy.default_allowlist")
		case key.Kind == Switch && key.Force != "":
			return !key.NeedsForce(s.Values[0])
		case key.Kind == Switch && strings.Contains(key.Name, ".allow_"):
			return s.Values[0] == "false"
		}
		return slices.Contains(strictest, [2]string{key.Name, s.Values[0]})
	})
}
