// Package redact removes credentials and Norwegian national identity numbers from text.
package redact

import (
	"slices"
	"strings"

	"cplt/policy/secret"
)

// mark stands where something was removed.
const mark = "[masked]"

// Text returns s with its secrets replaced by Mark.
func Text(s string) string {
	if len(s) < len("_key=x") {
		return s
	}
	return identityNumbers(secret.Replace(s, secret.Find(s), func(secret.Span, string) string { return mark }))
}

// Words masks a command line, where a flag in one word can mark the next as secret.
func Words(words []string) []string {
	masked := slices.Clone(words)
	for i, word := range words {
		masked[i] = Text(word)
		if i > 0 && strings.HasPrefix(words[i-1], "-") {
			flag := words[i-1] + " "
			if words[0] == "curl" {
				flag = "curl " + flag
			}
			if rest, ok := strings.CutPrefix(Text(flag+masked[i]), flag); ok && rest != masked[i] {
				masked[i] = rest[:strings.Index(rest, mark)+len(mark)]
			}
		}
	}
	return masked
}
