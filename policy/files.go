package policy

import "strings"

// Access is what a grant lets the agent do with a path and all below it.
type Access uint8

// Every grant includes Read.
const (
	Read    Access = 1 << iota
	Write          // Create, change and remove.
	Load           // Map as a library.
	Exec           // Run as a program.
	Connect        // Connect to a Unix socket of the host.
)

// Has reports whether a includes all of want.
func (a Access) Has(want Access) bool { return a&want == want }

func (a Access) String() string {
	var words []string
	for i, word := range []string{"read", "write", "load", "exec", "connect"} {
		if a.Has(1 << i) {
			words = append(words, word)
		}
	}
	if a == 0 {
		return "none"
	}
	return strings.Join(words, ",")
}

// Grant opens a path. The grant on the longest matching path decides, so one
// with no Access withholds a part of a wider one.
type Grant struct {
	Path      string // Symlinks resolved.
	Access    Access
	Rule      string // The config key behind it, or one of the built-in rules.
	Links     []Link // The symlinks that lead to Path from the name that was granted.
	Dir       bool
	Missing   bool   // The host has nothing there yet.
	Concealed bool   // A session sees a copy, with stand-ins for its credentials.
	OneWay    bool   // It can be written all the same, and the changes stay in the session's home.
	At        string // Where a session sees it, if not at Path.

	// Source is, with RuleHome, the folder of cplt's that is shown at Path, if it is not a part of the home.
	Source string `json:"StandIn"`

	// GitWrites marks the checkout around a project that is only a part of it.
	// Access has no Write, and git alone may change it.
	GitWrites bool
}

// Link is a symlink on the host.
type Link struct{ Path, Target string }

// The built-in rules behind grants.
const (
	RuleRepository  = "repository"
	RuleBorrowed    = "borrowed-objects" // Another repository's, after git clone --reference.
	RuleSystem      = "system"
	RuleTools       = "tools"
	RuleCache       = "cache"
	RuleHome        = "home"     // The host's folder is closed, and one of the session's home stands in its place.
	RuleHostRun     = "host-run" // Read-only, because the host runs what it holds.
	RuleClosed      = "closed"   // No grant reaches it.
	RuleCredentials = "credentials"
)

// The config keys behind grants.
const (
	RuleRead             = "allow.read"
	RuleWrite            = "allow.write"
	RuleExec             = "allow.exec"
	RuleSocket           = "allow.socket"
	RuleTempExec         = "sandbox.allow_tmp_exec"
	RuleDocker           = "sandbox.allow_docker"
	RuleBuildCredentials = "sandbox.allow_build_credentials"
)

// AccessOf returns what the paths of an allow key are opened for, and nothing for any other rule.
func AccessOf(rule string) Access {
	switch rule {
	case RuleRead:
		return Read
	case RuleWrite:
		return Read | Write
	case RuleExec:
		return Read | Load | Exec
	case RuleSocket:
		return Read | Connect
	}
	return 0
}

// Devices are the host's devices that every session can read and write.
var Devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}

// Deny is a deny.paths entry. It beats every grant.
type Deny struct {
	Pattern string // An absolute doublestar pattern; literal parts are escaped.
	Entry   string // As the user wrote it.
}

// Files is the agent's view of the file system.
type Files struct {
	Grants []Grant
	Deny   []Deny
}

// GrantAt returns the grant that decides a path, or the zero Grant.
func (f Files) GrantAt(path string) Grant {
	var found Grant
	for _, grant := range f.Grants {
		if len(grant.Path) >= len(found.Path) && Within(path, grant.Path) {
			found = grant
		}
	}
	return found
}

// Linked reports whether a path is one of the symlinks that lead to a grant.
func (f Files) Linked(path string) bool {
	for _, grant := range f.Grants {
		for _, link := range grant.Links {
			if link.Path == path {
				return true
			}
		}
	}
	return false
}

// InOwnHome reports whether a session finds its own home at a path, and nothing of the host's.
func (f Files) InOwnHome(home, path string) bool {
	grant := f.GrantAt(path)
	if grant.Rule == RuleHome || !Within(path, home) {
		return grant.Rule == RuleHome
	}
	return grant.Path == "" || grant.Rule == RuleClosed && Within(home, grant.Path)
}

// Writable reports whether a session can change a path, if only through git.
func (f Files) Writable(path string) bool { return f.GrantAt(path).Writable() }

// Writable reports whether a session can change what the grant opens, if only through git.
func (g Grant) Writable() bool { return g.Access.Has(Write) || g.GitWrites }

// Chosen reports whether the user picked the path, as a repository or with an allow key.
func (g Grant) Chosen() bool { return g.Rule == RuleRepository || g.Named() }

// Named reports whether the user named the path in an allow key.
func (g Grant) Named() bool { return AccessOf(g.Rule) != 0 }

// BySwitch reports whether a switch opened the path, which is then open even if it holds credentials.
func (g Grant) BySwitch() bool { return g.Rule == RuleDocker || g.Rule == RuleBuildCredentials }

// Searched reports whether the grant is a folder in which secret files are hidden.
func (g Grant) Searched() bool { return g.Chosen() && g.Dir && g.Rule != RuleExec }
