// Package lite has the few string functions that the shims' fast path needs.
// Importing strings would hold its start back until unicode, and much else
// that sorts before that, has been initialised.
package lite

// CutPrefix is strings.CutPrefix.
func CutPrefix(s, prefix string) (after string, found bool) {
	if len(s) >= len(prefix) && s[:len(prefix)] == prefix {
		return s[len(prefix):], true
	}
	return s, false
}

// Cut is strings.Cut for one byte.
func Cut(s string, separator byte) (before, after string, found bool) {
	for i := range len(s) {
		if s[i] == separator {
			return s[:i], s[i+1:], true
		}
	}
	return s, "", false
}

// Has reports whether item is among the parts of a list.
func Has(list string, separator byte, item string) bool {
	for part := ""; list != ""; {
		if part, list, _ = Cut(list, separator); part == item {
			return true
		}
	}
	return false
}
