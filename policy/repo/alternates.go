package repo

import (
	"strings"

	"cplt/policy/safefile"
	"cplt/policy/symlinks"
)

// Alternates returns the object folders that a git folder borrows from, as after git clone --reference.
func Alternates(commonDir string) (folders []string) {
	if commonDir == "" {
		return nil
	}
	content, _ := safefile.Read(commonDir+"/objects/info/alternates", 1<<20)
	for line := range strings.Lines(string(content)) {
		line = strings.TrimRight(line, "\r\n")
		if line != "" && line[0] != '#' {
			folders = append(folders, symlinks.Join(commonDir+"/objects", line))
		}
	}
	return folders
}
