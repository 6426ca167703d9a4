package seatbelt

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// quote writes a string that nothing in it can end.
func quote(s string) string {
	var b strings.Builder
	for _, c := range []byte(s) {
		switch {
		case c == '"' || c == '\\':
			b.WriteString(`\` + string(rune(c)))
		case c < ' ' || c == 0x7f:
			fmt.Fprintf(&b, `\x%02x`, c)
		default:
			b.WriteByte(c)
		}
	}
	return `"` + b.String() + `"`
}

// filter matches text in both of Unicode's forms: a Mac may store "å" as one character or as two.
func filter(kind, text string) string {
	var filters []string
	for _, form := range slices.Compact([]string{text, norm.NFC.String(text), norm.NFD.String(text)}) {
		if f := "(" + kind + " " + quote(form) + ")"; !slices.Contains(filters, f) {
			filters = append(filters, f)
		}
	}
	return group("require-any", filters...)
}

func subpath(path string) string  { return filter("subpath", path) }
func literal(path string) string  { return filter("literal", path) }
func regex(pattern string) string { return filter("regex", pattern) }
func not(filter string) string    { return "(require-not " + filter + ")" }

func group(kind string, filters ...string) string {
	if len(filters) == 1 {
		return filters[0]
	}
	return "(" + kind + " " + strings.Join(filters, " ") + ")"
}

// anyOf matches any of some words, in any case if asked.
func anyOf(words []string, anyCase bool) string {
	var patterns []string
	for _, word := range words {
		pattern := ""
		for _, r := range word {
			if upper := unicode.ToUpper(r); anyCase && upper != r {
				pattern += "[" + string(r) + string(upper) + "]"
			} else {
				pattern += regexp.QuoteMeta(string(r))
			}
		}
		patterns = append(patterns, pattern)
	}
	return "(" + strings.Join(patterns, "|") + ")"
}

// globPattern translates a doublestar pattern, and also matches what lies below a match.
func globPattern(glob string) string {
	pattern, braces := "^", 0
	for rest := strings.TrimSuffix(glob, "/**"); rest != ""; {
		size, piece := 1, regexp.QuoteMeta(rest[:1])
		switch c := rest[0]; {
		case strings.HasPrefix(rest, "/**/"):
			size, piece = 3, "(/.*)?"
		case c == '\\' && len(rest) > 1:
			size, piece = 2, regexp.QuoteMeta(rest[1:2])
		case c == '*':
			piece = "[^/]*"
		case c == '?':
			piece = "[^/]"
		case c == '[' && strings.Contains(rest[1:], "]"):
			size = strings.IndexByte(rest, ']') + 1
			piece = rest[:size]
			if rest[1] == '!' || rest[1] == '^' {
				piece = "[^/" + rest[2:size]
			}
		case c == '{':
			piece, braces = "(", braces+1
		case c == '}' && braces > 0:
			piece, braces = ")", braces-1
		case c == ',' && braces > 0:
			piece = "|"
		}
		pattern, rest = pattern+piece, rest[size:]
	}
	return pattern + "(/.*)?$"
}
