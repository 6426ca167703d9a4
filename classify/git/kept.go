package git

import (
	"bufio"
	"fmt"
	"strings"
)

// Standing is how a covered path stands to the repository around it.
type Standing byte

// The kinds of Standing.
const (
	Untracked Standing = iota
	Held               // Git holds its content, or wrote it. Of a folder: git tracks files in it.
	Changed            // Tracked, with an edit of the user's. Git is shown the index's version.
	// Tracked, and git can be shown no version: it is unmerged or only meant to be added, or nothing can be mounted.
	Unreadable
	LinkStaged // The index holds the link that hides it.
	Protected  // A part of a git folder, which no command may rewrite.
	Project    // The only part of its checkout that git can write.
)

// Kept is a path that stays covered while git runs.
type Kept struct {
	Path     string
	Root     string // Of its checkout.
	Standing Standing
	Dir      bool
	Pinned   bool // No folder above it can be renamed.
}

const keptFormat = "%q %q %d %t %t\n"

// EncodeKept gives a line for each path, and then an empty one.
func EncodeKept(kept []Kept) []byte {
	var text []byte
	for _, k := range kept {
		text = fmt.Appendf(text, keptFormat, k.Path, k.Root, k.Standing, k.Dir, k.Pinned)
	}
	return append(text, '\n')
}

// DecodeKept is the inverse of EncodeKept.
func DecodeKept(r *bufio.Reader) (kept []Kept, err error) {
	for {
		line, err := r.ReadString('\n')
		if err != nil || line == "\n" {
			return kept, err
		}
		var k Kept
		if _, err := fmt.Sscanf(line, keptFormat, &k.Path, &k.Root, &k.Standing, &k.Dir, &k.Pinned); err != nil {
			return nil, err
		}
		kept = append(kept, k)
	}
}

// IgnorePattern matches one path of a checkout, and nothing else.
func IgnorePattern(name string) string { return "/" + escapePattern(name) }

var escapePattern = strings.NewReplacer(
	`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?", "\r", "?",
).Replace

// JujutsuOptions keep jj from tracking the links that hide files, whatever .gitignore says. ask runs jj.
func JujutsuOptions(ask func(args ...string) string, kept []Kept) []string {
	var root, spared string
	for _, k := range kept {
		if k.Standing != Untracked {
			continue
		}
		if root == "" {
			root = ask("root", "--ignore-working-copy") + "/"
		}
		if name, ok := strings.CutPrefix(k.Path, root); ok && root != "/" {
			spared += ` ~ root:"` + escapeString(name) + `"`
		}
	}
	if spared == "" {
		return nil
	}
	const key = "snapshot.auto-track"
	fileset := "(" + ask("config", "get", "--ignore-working-copy", key) + ")" + spared
	return []string{"--config", key + `="` + escapeString(fileset) + `"`}
}

// escapeString serves jj's filesets and TOML alike.
var escapeString = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`).Replace
