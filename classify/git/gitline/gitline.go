// Package gitline splits a git command line as git does. It is all that runs
// before most git commands, so it imports nothing heavy.
package gitline

import (
	"slices"

	"cplt/policy/snapshot/lite"
)

// Line is a git command line.
type Line struct {
	Options []string // Git's own options, as given.
	Dirs    []string // The values of -C.
	GitDir  string
	Config  []string // The values of -c.
	Command string   // Empty when git will only print something.
	Args    []string
}

// Parse splits the words after "git". Git abbreviates none of its own options.
func Parse(args []string) Line {
	var line Line
	i := 0
	for ; i < len(args) && args[i] != "" && args[i][0] == '-'; i++ {
		name, value, attached := lite.Cut(args[i], '=')
		switch name {
		case "-h", "--help", "-v", "--version", "--html-path", "--man-path", "--info-path", "--list-cmds":
			return line
		case "-C", "-c", "--git-dir", "--work-tree", "--namespace",
			"--super-prefix", "--config-env", "--shallow-file", "--attr-source":
			if !attached && i+1 < len(args) {
				i++
				value = args[i]
			}
		}
		switch name {
		case "-C":
			line.Dirs = append(line.Dirs, value)
		case "-c":
			line.Config = append(line.Config, value)
		case "--git-dir":
			line.GitDir = value
		}
	}
	line.Options = args[:i:i]
	if i < len(args) {
		line.Command, line.Args = args[i], args[i+1:]
	}
	return line
}

// Subject names the command in a verdict.
func (l Line) Subject() string {
	if l.Command == "" {
		return "git"
	}
	return "git " + l.Command
}

// Dir returns the folder that git acts in when started in cwd. It is not cleaned.
func (l Line) Dir(cwd string) string {
	for _, dir := range l.Dirs {
		switch {
		case dir == "":
		case dir[0] == '/':
			cwd = dir
		default:
			cwd += "/" + dir
		}
	}
	return cwd
}

// Use is the most that a command does with the working tree.
type Use byte

// The kinds of Use, weakest first.
const (
	Leaves Use = iota
	Reads
	Stages
	Writes
)

// commands are git's own, by Use. No alias can replace them, and none of them updates a remote.
var commands = [...]string{
	Leaves: "annotate archive branch bundle cat-file check-attr check-ignore check-mailmap check-ref-format cherry" +
		" clone commit-graph commit-tree config count-objects credential diff-tree fast-export fast-import fetch" +
		" fetch-pack for-each-ref format-patch fsck gc hash-object help index-pack init interpret-trailers log" +
		" ls-remote ls-tree maintenance merge-base merge-file merge-tree mktag mktree name-rev notes pack-objects" +
		" pack-refs patch-id prune range-diff reflog remote repack replace rev-list rev-parse shortlog show" +
		" show-branch show-ref stripspace symbolic-ref tag update-ref upload-pack var verify-commit verify-pack" +
		" verify-tag version",
	Reads:  "blame describe diff diff-files diff-index difftool grep ls-files status",
	Stages: "add commit stage update-index write-tree",
	Writes: "am apply bisect checkout checkout-index cherry-pick clean merge mergetool mv pull read-tree rebase refs" +
		" rerere reset restore revert rm sparse-checkout stash submodule switch worktree",
}

// Local reports whether the command is one of git's own and cannot push.
func (l Line) Local() bool {
	return l.Command == "" || slices.ContainsFunc(commands[:], l.among)
}

func (l Line) among(commands string) bool { return lite.Has(commands, ' ', l.Command) }

// Use is Leaves for an alias or an external command, since those run git again for their work.
func (l Line) Use() Use {
	if l.among("stash submodule worktree sparse-checkout") &&
		len(l.Args) > 0 && lite.Has("list show status", ' ', l.Args[0]) {
		return Reads
	}
	return Use(max(slices.IndexFunc(commands[:], l.among), 0))
}
