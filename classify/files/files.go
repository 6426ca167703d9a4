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
	if ending := name[max(len(name)-4, 0):]; strings.HasPrefix(ending, ".") {
		for _, key := range keyEndings {
			// Every name in the index comes by here, so the last byte is tried first, in lower case.
			if ending[len(ending)-1]|0x20 == key[3] && strings.EqualFold(ending, key) {
				return true
			}
		}
	}
	return EnvFile(name)
}

// keyEndings mark private keys and key stores. Each is four bytes long.
var keyEndings = []string{".pem", ".key", ".p12", ".pfx", ".jks"}

// Templates are the endings of env files that hold no values.
var Templates = []string{".example", ".sample", ".template"}

// EnvFile reports whether a file is .env or one of its variants, templates aside.
func EnvFile(name string) bool {
	name = name[strings.LastIndexByte(name, '/')+1:]
	if len(name) < 4 || name[0] != '.' || !strings.EqualFold(name[:4], ".env") || len(name) > 4 && name[4] != '.' {
		return false
	}
	for _, ending := range Templates {
		if strings.EqualFold(path.Ext(name), ending) {
			return false
		}
	}
	return true
}

// DependencyDirs hold other people's code, whose test keys are no secrets.
var DependencyDirs = []string{
	"node_modules", "bower_components", ".pnpm-store", "site-packages",
	"__pycache__", "vendor", ".terraform", "_deps", ".build",
}

// Dependencies reports whether a folder's name is one of DependencyDirs.
func Dependencies(name string) bool { return slices.Contains(DependencyDirs, name) }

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

// Hides says which secret files a grant leaves out. A folder that is granted
// for reading may be granted for its keys, so there only env files are.
func Hides(p *policy.Policy, grant policy.Grant) (envFiles, keys bool) {
	envFiles = !p.Allow.EnvFiles && grant.Searched()
	return envFiles, envFiles && grant.Writable()
}

// SecretKind returns the Kind of a file that the secret-file rule covers, and else Ordinary.
// The file has one name, and may be a symlink to another.
func SecretKind(p *policy.Policy, name, target string) Kind {
	return secretKind(p, p.Files.GrantAt(target), name, target)
}

func secretKind(p *policy.Policy, grant policy.Grant, name, target string) Kind {
	kind := KindOf(name)
	envFiles, keys := Hides(p, grant)
	folders := strings.Split(path.Dir(strings.TrimPrefix(name, grant.Path)), "/")
	switch grantedByName := grant.Path == target; {
	case !envFiles, kind == Key && !keys, grantedByName, slices.ContainsFunc(folders, Dependencies):
		return Ordinary
	case p.Allow.BuildCredentials && buildLogins(name):
		return Ordinary
	}
	return kind
}
