package symlinks

import (
	"path/filepath"
	"strings"
)

// dataVolume is where a Mac shows /Users, /private and others a second time.
const dataVolume = "/System/Volumes/Data"

// respell gives a path's last name the case that the file system has stored,
// so that two spellings of a file compare equal.
// A hard link or a volume may be stored under another name altogether, which is not taken.
func respell(path, stored string, same func(a, b string) bool) string {
	dir, name := filepath.Split(path)
	if strings.EqualFold(name, stored) {
		path = dir + stored
	}
	if short, ok := strings.CutPrefix(path, dataVolume+"/"); ok && same(path, "/"+short) {
		return "/" + short
	}
	return path
}
