package resolve

import (
	"os"
	"path/filepath"
	"strings"
)

// way is how a path resolves.
type way struct {
	links  []string // Each symlink that is followed.
	target string   // It need not exist.
}

func route(path string) way {
	const maxLinks = 40
	w := way{target: "/"}
	for rest := strings.Split(path, "/"); len(rest) > 0; {
		next := filepath.Join(w.target, rest[0])
		rest = rest[1:]
		link, err := os.Readlink(next)
		if err != nil || len(w.links) == maxLinks {
			w.target = next
			continue
		}
		w.links, rest = append(w.links, next), append(strings.Split(link, "/"), rest...)
		if filepath.IsAbs(link) {
			w.target = "/"
		}
	}
	return w
}
