package host

import (
	"fmt"
	"iter"
	"strings"
	"unicode/utf16"
)

// List is the hosts of a list file, which may hold a great many.
type List map[string]struct{}

// ParseList reads a host a line. Comments, schemes, ports, paths and a leading "*." are cut.
func ParseList(text string) (List, error) {
	list, number := List{}, 0
	for line := range lines(text) {
		number++
		line, _, _ = strings.Cut(line, "#")
		if _, rest, ok := strings.Cut(line, "://"); ok {
			line = rest
		}
		line, _, _ = strings.Cut(line, "/")
		line = strings.TrimLeft(strings.TrimSpace(line), "*.")
		if line == "" {
			continue
		}
		target, err := Parse(line, 443)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
		list[target.Name] = struct{}{}
	}
	return list, nil
}

// lines splits text as editors save it: with any line end, and in UTF-8 or, after its mark, UTF-16.
func lines(text string) iter.Seq[string] {
	low := strings.IndexByte(text, 0xff)
	if strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff") {
		units := make([]uint16, len(text)/2)
		for i := range units {
			units[i] = uint16(text[2*i+low]) | uint16(text[2*i+1-low])<<8
		}
		text = string(utf16.Decode(units))
	}
	ends := strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u0085", "\n", "\u2028", "\n", "\u2029", "\n", "\ufeff", "")
	return strings.Lines(ends.Replace(text))
}

// Has reports whether name or a domain above it is on the list.
func (l List) Has(name string) bool {
	for more := true; more; _, name, more = strings.Cut(name, ".") {
		if _, ok := l[name]; ok {
			return true
		}
	}
	return false
}
