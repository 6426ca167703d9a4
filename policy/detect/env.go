package detect

import (
	"slices"
	"strings"
)

var (
	// An assignment, also one that is commented out. A quoted value may span lines.
	assignment = lazyRegexp(`(?m)^[ \t]*(?:#[ \t]*)?(?:export[ \t]+)?([A-Za-z_]\w*)[ \t]*(?:$|=[ \t]*(?:"(?:[^"\\]|\\.)*"|'[^']*')?)`)

	// ${NAME:-value} and ${NAME-value} in a shell or Compose, ${NAME:value} in Spring.
	variableWithDefault = lazyRegexp(`\$\{[\w.]+(?::-|[:-])([^${}]*)\}`)
)

// secretNames denies the variables of an env template whose names suggest a secret.
func secretNames(f *file) ([]Finding, error) {
	var findings []Finding
	for _, match := range assignment().FindAllStringSubmatch(f.text, -1) {
		line, name := match[0], match[1]
		if heading := strings.Contains(line, "#") && !strings.Contains(line, "="); !heading && looksSecret(name) {
			findings = append(findings, Finding{Key: "deny.env", Value: name, Why: "named like a secret"})
		}
	}
	return findings, nil
}

func looksSecret(name string) bool {
	// cplt's own variables cannot be denied.
	if strings.HasPrefix(name, "__CPLT_") {
		return false
	}
	return slices.ContainsFunc([]string{"SECRET", "KEY", "TOKEN", "PASSWORD", "CREDENTIAL", "PRIVATE"},
		func(word string) bool {
			return strings.Contains(strings.ToUpper(name), word)
		})
}

// withDefaults replaces each variable that has a default with that default.
func withDefaults(text string) string {
	// The innermost go first. Three levels is more than people write.
	for range 3 {
		if strings.Contains(text, "${") {
			text = variableWithDefault().ReplaceAllString(text, "$1")
		}
	}
	return text
}
