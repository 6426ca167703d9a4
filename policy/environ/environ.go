// Package environ reads and edits a list of NAME=value pairs, as os.Environ gives.
package environ

import (
	"slices"
	"strings"
)

// Get returns a variable's value, or "".
func Get(env []string, name string) string {
	for _, pair := range env {
		if key, value, _ := strings.Cut(pair, "="); key == name {
			return value
		}
	}
	return ""
}

// Set returns env with a variable set. Like append, it may reuse env.
func Set(env []string, name, value string) []string {
	prefix := name + "="
	env = slices.DeleteFunc(env, func(pair string) bool { return strings.HasPrefix(pair, prefix) })
	return append(env, prefix+value)
}
