package linux

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cplt/classify/files"
	"cplt/policy"
	"cplt/policy/defaults"
	"cplt/policy/display"
	"cplt/policy/safefile"
	"cplt/sandbox/backend"
	"cplt/sandbox/warden"
)

// Landlock confines a session where namespaces are refused.
// Its rules only add, so it can take nothing out of a writable tree.
type Landlock struct{}

// Confine implements hostns.Kernel.
func (Landlock) Confine(
	c *warden.Command, s backend.Session, states files.PathStates, gatePort uint16,
) (lacking []string, err error) {
	p := s.Policy
	c.Rules = []warden.Rule{
		{Path: "/proc", Access: policy.Read}, {Path: "/dev/shm", Access: policy.Read | policy.Write},
	}
	for _, device := range append([]string{"/dev/ptmx", "/dev/pts"}, policy.Devices...) {
		c.Rules = append(c.Rules, warden.Rule{Path: device, Access: policy.Read | policy.Write})
	}
	if path, err := filepath.EvalSymlinks("/etc/resolv.conf"); err == nil {
		c.Rules = append(c.Rules, warden.Rule{Path: path, Access: policy.Read})
	}
	if policy.Within(p.Dirs.Home, "/tmp") {
		lacking = append(lacking, "/tmp, because the home lies in it: programs must use $TMPDIR")
	} else {
		c.Rules = append(c.Rules, warden.Rule{Path: "/tmp", Access: defaults.TempAccess(p)})
	}
	closed := slices.Clone(states.Hidden)
	for _, grant := range p.Files.Grants {
		if grant.Access == 0 && (grant.Dir || grant.Concealed || grant.Rule == policy.RuleSystem) {
			closed = append(closed, grant.Path)
		}
	}
	var open []string // Closed by the policy, but in a writable tree.
	for _, grant := range p.Files.Grants {
		if _, denied := files.Denied(p.Files.Deny, grant.Path); denied || grant.Access == 0 {
			continue
		}
		within := slices.DeleteFunc(slices.Clone(closed), func(path string) bool {
			return !policy.Within(path, grant.Path)
		})
		if !grant.Access.Has(policy.Write) {
			c.Rules = append(c.Rules, around(grant.Path, grant.Access, within)...)
			continue
		}
		for _, path := range within {
			if grant.Chosen() && p.Files.GrantAt(path).Access == 0 {
				return nil, fmt.Errorf("%s holds %s, which Landlock alone cannot keep from the agent: "+
					"grant a narrower folder",
					grant.Path, path)
			} else if path != p.Dirs.Cache {
				open = append(open, display.Tilde(p.Dirs.Home, path))
			}
		}
		if grant.Missing && grant.Dir {
			if err := os.MkdirAll(grant.Path, 0o700); err != nil {
				return nil, err
			}
		}
		c.Rules = append(c.Rules, warden.Rule{Path: grant.Path, Access: grant.Access})
	}
	c.Rules = append(c.Rules, settingsAbove(p)...)
	if !p.Allow.LocalhostAny {
		c.Ports = append([]uint16{gatePort}, p.Net.Localhost...)
	}
	return append(landlockLacks(p, open), lacking...), nil
}

// settingsAbove opens the files of the host's home that Cargo and Yarn find on their way up from
// the project, and stop at if they cannot read. One that holds a credential stays closed.
func settingsAbove(p *policy.Policy) (rules []warden.Rule) {
	for _, name := range []string{".cargo/config.toml", ".cargo/config", ".yarnrc", ".yarnrc.yml"} {
		path := filepath.Join(p.Dirs.Home, name)
		content, err := safefile.Read(path, 1<<20) // It follows no symlink.
		_, denied := files.Denied(p.Files.Deny, path)
		if err == nil && !denied && bytes.Equal(defaults.ConcealSetting(path, content), content) {
			rules = append(rules, warden.Rule{Path: path, Access: policy.Read})
		}
	}
	return rules
}

// around grants a tree but for some paths in it, by granting their siblings.
func around(path string, access policy.Access, closed []string) []warden.Rule {
	if slices.Contains(closed, path) {
		return nil
	}
	if !slices.ContainsFunc(closed, func(inner string) bool { return policy.Within(inner, path) }) {
		return []warden.Rule{{Path: path, Access: access}}
	}
	rules := []warden.Rule{{Path: path}}
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if entry.Type() != os.ModeSymlink {
			rules = append(rules, around(filepath.Join(path, entry.Name()), access, closed)...)
		}
	}
	return rules
}

// landlockLacks lists what a session loses with Landlock alone, on this kernel.
// open are the closed paths that stay readable.
func landlockLacks(p *policy.Policy, open []string) []string {
	lacking := []string{"write protection inside writable trees: git's hooks and config are disarmed as they change"}
	slices.Sort(open)
	if len(open) > 0 {
		open = slices.Compact(open)
		lacking = append(lacking, fmt.Sprintf("hiding inside writable trees: "+
			"the agent can read %d secret or denied paths, such as %s",
			len(open), strings.Join(open[:min(len(open), 3)], ", ")))
	}
	abi := warden.LandlockABI()
	if abi < warden.TruncateABI {
		lacking = append(lacking, "full write protection outside the grants: "+
			"the agent can empty any file of yours, and change its mode")
	} else {
		lacking = append(lacking, "full write protection outside the grants: "+
			"the agent can change the mode of any file of yours")
	}
	if abi < warden.PortsABI || p.Allow.LocalhostAny {
		lacking = append(lacking, "a closed network: a program that ignores the proxy variables goes round the gate")
	} else {
		lacking = append(lacking, "a closed network: UDP is open, "+
			"as are the gate's and the granted port numbers on any host")
	}
	if abi < warden.SocketsABI {
		lacking = append(lacking, "closed Unix sockets: the SSH agent, D-Bus and Docker are in reach")
	}
	if abi < warden.ScopesABI {
		lacking = append(lacking, "closed signals: the agent can end your other processes, cplt among them")
	}
	return append(lacking, "a private /tmp, process list and set of terminals")
}
