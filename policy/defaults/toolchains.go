package defaults

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cplt/policy"
	"cplt/policy/symlinks"
)

// openToolchains opens each folder on PATH, and the installations that its programs belong to.
func (b *builder) openToolchains() {
	for _, dir := range searchPath() {
		found := b.finder.Of(filepath.Clean(dir))
		outer := b.GrantAt(found.Path)
		// The system's own folders are large, and link only to each other.
		ofSystem := outer.Rule == policy.RuleSystem && found.Path != "/usr/local/bin" && len(found.Links) == 0
		if found.Missing || outer.Rule == policy.RuleRepository || ofSystem || isSystemBin(found.Path) {
			continue
		}
		b.openProgram(dir)
		if b.writable(found.Path) {
			continue
		}
		entries, _ := os.ReadDir(found.Path)
		for _, entry := range entries {
			if entry.Type() == fs.ModeSymlink {
				b.openProgram(filepath.Join(found.Path, entry.Name()))
			}
		}
	}
	if b.p.Agent.Path != "" {
		b.openProgram(b.p.Agent.Path)
	}
}

func isSystemBin(dir string) bool { return dir == "/usr/bin" || dir == "/usr/sbin" }

// openProgram opens a program or a folder of programs, with its installation.
func (b *builder) openProgram(path string) {
	found := b.finder.Of(filepath.Clean(path))
	reached := func(path string) bool { return b.GrantAt(path).Access.Has(policy.Exec) }
	outOfReach := func(l policy.Link) bool { return !reached(l.Path) }
	if found.Missing || reached(found.Path) && !slices.ContainsFunc(found.Links, outOfReach) {
		return
	}
	before := len(b.Grants)
	b.open(policy.Grant{Path: path, Access: run, Rule: policy.RuleTools})
	if root := b.installation(found); root != "" && len(b.Grants) > before && !b.GrantAt(root).OneWay {
		b.open(policy.Grant{Path: root, Access: run, Rule: policy.RuleTools})
	}
}

// installation returns the folder that holds a program's libraries. A checkout
// with a bin folder is somebody's work rather than a toolchain, and stays closed.
func (b *builder) installation(program symlinks.Resolved) string {
	if before, _, ok := strings.Cut(program.Path, "/node_modules/"); ok {
		return before + "/node_modules"
	}
	bin := program.Path
	if !program.Dir {
		bin = filepath.Dir(bin)
	}
	root := filepath.Dir(bin)
	has := func(name string) bool { return !b.finder.Of(filepath.Join(root, name)).Missing }
	if name := filepath.Base(bin); name != "bin" && name != "sbin" && name != "shims" {
		// An unpacked release, with its program at the top.
		if isVersioned(bin) && !has(name+"/.git") {
			return bin
		}
		return ""
	}
	if has(".git") {
		return ""
	}
	if isVersioned(root) || slices.ContainsFunc([]string{"lib", "libexec", "pkg/tool", "versions", "installs"}, has) {
		return root
	}
	// In ~/.local, share is where all programs keep their data.
	if has("share") && filepath.Base(root)[0] != '.' && root != b.p.Dirs.Home {
		return root + "/share"
	}
	return ""
}

// isVersioned reports whether a folder is named as a release is: tool-1.2, tool-v1, 3.1.0.
func isVersioned(dir string) bool {
	for _, word := range strings.FieldsFunc(filepath.Base(dir), func(r rune) bool {
		return strings.ContainsRune("-_@", r)
	}) {
		number, marked := strings.CutPrefix(word, "v")
		major, minor, dotted := strings.Cut(number, ".")
		if isNumber(major) && (marked || dotted && minor != "" && isNumber(minor[:1])) {
			return true
		}
	}
	return false
}

func isNumber(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }
