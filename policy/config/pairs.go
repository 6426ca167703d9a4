package config

import (
	"iter"
	"strconv"
	"strings"
	"unicode"
)

// formatPair spells one field of a table as name=value, quoted if it would not be one word.
func formatPair(name, value string) string {
	if strings.ContainsFunc(value, unicode.IsSpace) || strings.HasPrefix(value, `"`) {
		value = strconv.Quote(value)
	}
	return name + "=" + value
}

// pairs undoes Pair, for fields that are parted by spaces.
func pairs(text string) iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		for text = strings.TrimSpace(text); text != ""; text = strings.TrimSpace(text) {
			word, rest, _ := strings.Cut(text, " ")
			name, value, _ := strings.Cut(word, "=")
			if quoted, err := strconv.QuotedPrefix(text[len(word)-len(value):]); err == nil && quoted[0] == '"' {
				rest = text[len(word)-len(value)+len(quoted):]
				value, _ = strconv.Unquote(quoted)
			}
			if text = rest; !yield(name, value) {
				return
			}
		}
	}
}

// field is a field of a table, to be written as TOML.
type field struct {
	name   string
	values []string
	list   bool
}

func (f field) String() string {
	var quoted []string
	for _, value := range f.values {
		quoted = append(quoted, quote(value))
	}
	if f.list {
		return f.name + " = [" + strings.Join(quoted, ", ") + "]"
	}
	return f.name + " = " + quoted[0]
}
