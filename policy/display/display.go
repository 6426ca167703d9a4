// Package display keeps text from a repository or an agent harmless in a
// terminal or a command line.
package display

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"cplt/policy"
)

// Text escapes control characters, direction overrides and invalid UTF-8.
func Text(s string) string {
	var b strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if strconv.IsPrint(r) && (r != utf8.RuneError || size > 1) {
			b.WriteString(s[:size])
		} else {
			quoted := strconv.Quote(s[:size])
			b.WriteString(quoted[1 : len(quoted)-1])
		}
		s = s[size:]
	}
	return b.String()
}

// Tilde shortens a path in the home folder.
func Tilde(home, path string) string {
	if len(home) > 1 && policy.Within(path, home) {
		return "~" + path[len(home):]
	}
	return path
}

// Shell joins words into a line that a shell splits into the same words.
// A leading "~/" is left for the shell to expand.
func Shell(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = word
		// zsh replaces =name with that program's path.
		rest := strings.TrimPrefix(word, "~/")
		if word == "" || word[0] == '=' || strings.ContainsFunc(rest, needsQuotes) {
			quoted[i] = word[:len(word)-len(rest)] + "'" + strings.ReplaceAll(rest, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

func needsQuotes(r rune) bool {
	alphanumeric := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
	return !alphanumeric && !strings.ContainsRune("_-+=/.,:@%", r)
}

// SetLocal is the command that stores a setting for this checkout alone.
func SetLocal(words ...string) string { return "cplt config set --local " + Shell(words...) }

// Some joins the first items and counts the rest.
func Some(items []string, limit int) string {
	if len(items) <= limit {
		return strings.Join(items, ", ")
	}
	return strings.Join(items[:limit], ", ") + " and " + strconv.Itoa(len(items)-limit) + " more"
}
