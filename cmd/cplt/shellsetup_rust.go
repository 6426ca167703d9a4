package main

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"cplt/policy/defaults"
	"cplt/policy/display"
)

// withoutRustShims takes the Rust cplt's shims off a PATH. Each would start cplt again in place of the agent.
func withoutRustShims(path string) string {
	return strings.Join(slices.DeleteFunc(strings.Split(path, ":"), func(dir string) bool {
		return strings.HasSuffix(filepath.Clean(dir), defaults.RustShims)
	}), ":")
}

// rustStartupFiles are those that the Rust cplt's --shell-install may have edited.
func rustStartupFiles(home string) (paths []string) {
	const names = ".zshenv .zprofile .zshrc .profile .bash_profile .bash_login .bashrc .config/fish/conf.d/cplt.fish"
	for name := range strings.FieldsSeq(names) {
		paths = append(paths, filepath.Join(home, name))
	}
	return paths
}

// withoutRustLines removes what it wrote there. A line of the user's stays, also inside its block.
func withoutRustLines(text string) string {
	anywhere := regexp.MustCompile(`^(# >>> cplt >>>|# <<< cplt <<<|eval "\$\(cplt --shell-setup( --agent \S+)?\)"|alias copilot cplt|alias \S+ 'cplt --agent \S+')$`)
	inBlock := regexp.MustCompile(`\.local/share/cplt/bin|cplt --shell-setup|'cplt --agent `)
	inside := false
	return strings.Join(slices.DeleteFunc(strings.SplitAfter(text, "\n"), func(line string) bool {
		line = strings.TrimSpace(line)
		inside = line == "# >>> cplt >>>" || inside && line != "# <<< cplt <<<"
		return anywhere.MatchString(line) || inside && inBlock.MatchString(line)
	}), "")
}

// removeRustShims removes the Rust cplt's shims, and leaves any other file in their folder.
func removeRustShims(home string) (found bool, failures error) {
	dir := home + defaults.RustShims
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if defaults.IsRustShim(path) || entry.Name() == ".manifest" {
			found, failures = true, errors.Join(failures, os.Remove(path))
		}
	}
	if found && failures == nil {
		notef("Removed the agent shims from %s.", display.Tilde(home, dir))
		_ = os.Remove(dir) // Only if it is empty.
	}
	return found, failures
}
