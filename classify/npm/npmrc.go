package npm

import "strings"

// RC is the settings of an .npmrc, with no variable expanded.
type RC map[string]string

// ParseRC reads the key = value lines.
func ParseRC(data []byte) RC {
	settings := RC{}
	for line := range strings.Lines(strings.TrimPrefix(string(data), "\ufeff")) {
		if key, value, ok := strings.Cut(strings.TrimSpace(line), "="); ok && strings.IndexAny(key, "#;") != 0 {
			settings[strings.Trim(key, " \t\"")] = strings.Trim(value, " \t\"'")
		}
	}
	return settings
}

// Variable returns the name in a value of the form ${NAME}.
func Variable(value string) (string, bool) {
	name, ok := strings.CutPrefix(value, "${")
	return strings.TrimRight(name, "?}"), ok && strings.HasSuffix(name, "}")
}

// TokenVariables returns, by key, the variables that should hold a token.
// Yarn 1 will not start while one of them is unset.
func (rc RC) TokenVariables() map[string]string {
	names := map[string]string{}
	for key, value := range rc {
		if name, ok := Variable(value); ok && isTokenName(name) {
			names[key] = name
		}
	}
	return names
}

// isTokenName reports whether a variable is named like a token. A repository must not get to set any other.
func isTokenName(name string) bool {
	const letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
	return (strings.Contains(name, "TOKEN") || strings.HasSuffix(name, "_PAT")) && strings.Trim(name, letters) == ""
}
