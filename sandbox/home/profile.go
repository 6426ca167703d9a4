package home

import (
	"path/filepath"

	"cplt/policy/defaults"
)

// loginFiles put the shims back at the front of PATH, which the system's profile has reordered in a login shell.
// Sessions share a home without mounts, so each finds its own folder in a variable.
var loginFiles = map[string]string{
	"~/.profile":                             `[ -z "$__CPLT_SESSION" ] || . "$__CPLT_SESSION/.zprofile"`,
	"$XDG_CONFIG_HOME/fish/conf.d/cplt.fish": `set -q __CPLT_SESSION; and set -gx PATH $__CPLT_SESSION/bin $PATH`,
}

func (f *populator) wantLoginFiles() {
	for path, line := range loginFiles {
		if name := f.place(defaults.Expand(f.policy, path)); f.isFree(name) {
			f.wantCopy(name, []byte(line+"\n"))
		}
	}
}

// isFree reports whether no grant is shown at a name, or at a folder above it.
func (f *populator) isFree(name string) bool {
	for ; name != "."; name = filepath.Dir(name) {
		if f.wanted[name].Kind == Symlink {
			return false
		}
	}
	return true
}
