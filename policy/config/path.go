package config

import (
	"path/filepath"
	"strings"
)

// IsAnchored reports whether a path means the same from every folder.
func IsAnchored(path string) bool {
	return filepath.IsAbs(path) || path == "~" || strings.HasPrefix(path, "~/")
}

// Anchor parts a configured path into the folder that it starts in, and the rest.
func Anchor(path, home, dir string) (start, rest string) {
	switch {
	case filepath.IsAbs(path):
		return "/", path
	case IsAnchored(path):
		return home, path[1:]
	}
	return dir, path
}

// Absolute expands "~" in a configured path, and starts a relative one in dir.
func Absolute(path, home, dir string) string {
	start, rest := Anchor(path, home, dir)
	return filepath.Join(start, rest)
}
