package host

import (
	"fmt"
	"strings"
)

// List is the hosts of a list file, which may hold a great many.
type List map[string]struct{}

// ParseList reads a host a line. Comments, schemes, ports, paths and a leading "*." are cut.
func ParseList(text string) (List, error) {
	list, number := List{}, 0
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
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

// Has reports whether name or a domain above it is on the list.
func (l List) Has(name string) bool {
	for more := true; more; _, name, more = strings.Cut(name, ".") {
		if _, ok := l[name]; ok {
			return true
		}
	}
	return false
}
