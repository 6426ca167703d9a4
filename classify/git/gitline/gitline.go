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
		case "-C", "-c", "--git-dir", "--work-tree", "--namespace", "--super-prefix", "--config-env", "--shallow-file", "--attr-source":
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

// No alias can replace these, and none of them updates a remote.
const (
	readsTree = "add am apply bisect blame checkout checkout-index cherry-pick clean commit describe diff diff-files diff-index" +
		" difftool grep ls-files merge mergetool mv pull read-tree rebase reset restore revert rm sparse-checkout stage stash" +
		" status submodule switch update-index worktree write-tree"
	leavesTree = "annotate archive branch bundle cat-file check-attr check-ignore check-mailmap check-ref-format cherry clone" +
		" commit-graph commit-tree config count-objects credential diff-tree fast-export fast-import fetch fetch-pack for-each-ref" +
		" format-patch fsck gc hash-object help index-pack init interpret-trailers log ls-remote ls-tree maintenance merge-base" +
		" merge-file merge-tree mktag mktree name-rev notes pack-objects pack-refs patch-id prune range-diff reflog remote repack" +
		" replace rerere rev-list rev-parse shortlog show show-branch show-ref stripspace symbolic-ref tag update-ref" +
		" upload-pack var verify-commit verify-pack verify-tag version"
)

// Local reports whether the command is one of git's own and cannot push.
func (l Line) Local() bool { return !l.ReadsTree() || lite.Has(readsTree, ' ', l.Command) }

// Merges reports whether the command moves the working tree to another commit, and gives up at a file that it cannot replace.
func (l Line) Merges() bool {
	return lite.Has("am cherry-pick merge pull rebase revert", ' ', l.Command) || l.Command == "reset" && l.has("--hard --merge --keep")
}

// Unstages reports whether the command moves the index, and leaves the working tree alone.
func (l Line) Unstages() bool {
	return l.Command == "reset" && !l.Merges() || l.Command == "restore" && l.has("--staged -S") && !l.has("--worktree -W") || l.Command == "rm" && l.has("--cached")
}

func (l Line) has(options string) bool {
	return slices.ContainsFunc(l.Args, func(arg string) bool { return lite.Has(options, ' ', arg) })
}

// Sweeps reports whether the command may remove untracked files.
func (l Line) Sweeps() bool { return l.Command == "clean" || l.Command == "stash" }

// ReadsTree reports whether the command may read or stage the working tree. An unknown one may.
func (l Line) ReadsTree() bool { return l.Command != "" && !lite.Has(leavesTree, ' ', l.Command) }
