// Package files judges paths.
package files

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"cplt/policy"
)

// Secret reports whether a file's name marks it as holding secrets.
func Secret(name string) bool {
	switch strings.ToLower(path.Ext(name)) {
	case ".pem", ".key", ".p12", ".pfx", ".jks":
		return true
	}
	return EnvFile(name)
}

// Templates are the endings of env files that hold no values.
var Templates = []string{".example", ".sample", ".template"}

// EnvFile reports whether a file is .env or one of its variants, templates aside.
func EnvFile(name string) bool {
	name = path.Base(name)
	if len(name) < 4 || !strings.EqualFold(name[:4], ".env") || len(name) > 4 && name[4] != '.' {
		return false
	}
	for _, ending := range Templates {
		if strings.EqualFold(path.Ext(name), ending) {
			return false
		}
	}
	return true
}

// Dependencies reports whether a folder holds other people's code, whose test keys are no secrets.
func Dependencies(name string) bool {
	switch name {
	case "node_modules", "bower_components", ".pnpm-store", "site-packages", "__pycache__", "vendor", ".terraform", "_deps", ".build":
		return true
	}
	return false
}

// Denied returns the deny.paths entry that matches a path or a folder above it.
func Denied(rules []policy.Deny, target string) (policy.Deny, bool) {
	for _, rule := range rules {
		for at := target; at != "/" && at != "."; at = path.Dir(at) {
			if doublestar.MatchUnvalidated(rule.Pattern, at) {
				return rule, true
			}
		}
	}
	return policy.Deny{}, false
}

// HiddenAsSecret reports whether the secret-file rule covers a file, which has
// one name and may be a symlink to another. Outside the repositories it covers
// only env files, since a granted folder of keys is granted for its keys.
func HiddenAsSecret(p *policy.Policy, name, target string) bool {
	grant := p.Files.GrantAt(target)
	if p.Allow.EnvFiles || !grant.Chosen() || grant.Path == target || !Secret(name) {
		return false
	}
	if folders := strings.Split(path.Dir(strings.TrimPrefix(name, grant.Path)), "/"); slices.ContainsFunc(folders, Dependencies) {
		return false
	}
	return EnvFile(name) || grant.Rule == policy.RuleRepository || grant.Access.Has(policy.Write)
}
