package defaults

import (
	"cmp"
	"runtime"
	"slices"
	"strings"

	"cplt/policy"
)

// system is what differs between the platforms.
type system struct {
	shell, pnpmHome, pnpmConfig, cache, config string
	programs, files                            []string
}

// folder returns the default of a table's variable that differs between the platforms, or "".
func (s *system) folder(variable string) string {
	switch variable {
	case "USER_CONFIG":
		return s.config
	case "USER_CACHE":
		return s.cache
	case "PNPM_HOME":
		return s.pnpmHome
	case "PNPM_CONFIG":
		return s.pnpmConfig
	}
	return ""
}

// The back end writes hosts, resolv.conf, nsswitch.conf, passwd and profile itself.
var linux = system{
	shell: "/bin/bash", pnpmHome: "$XDG_DATA_HOME/pnpm", pnpmConfig: "$XDG_CONFIG_HOME/pnpm",
	cache: "$XDG_CACHE_HOME", config: "$XDG_CONFIG_HOME",
	programs: []string{
		"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/opt", "/snap", "/nix", "/run/current-system",
		"/home/linuxbrew/.linuxbrew",
	},
	files: []string{
		"/etc", "/sys/devices/system/cpu", "/sys/fs/cgroup",
		"/etc/ssl/certs", "/etc/ssl/ca-bundle.pem", // Some systems keep these in /var.
	},
}

var macOS = system{
	shell: "/bin/zsh", pnpmHome: "~/Library/pnpm", pnpmConfig: "~/Library/Preferences/pnpm",
	cache: "~/Library/Caches", config: "~/Library/Application Support",
	programs: []string{
		"/usr", "/bin", "/sbin", "/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot/Cryptexes",
		"/opt/homebrew", "/opt/local", "/nix", "/Library/Apple", "/Library/Developer", "/Library/Frameworks",
		"/Library/Java/JavaVirtualMachines", "/Applications/Xcode.app/Contents",
		"/var/db/xcode_select_link/..", // The Contents of the chosen Xcode, whatever its name.
	},
	files: []string{
		"/etc", "/etc/resolv.conf", "/var/db/mds", "/var/db/timezone", "/var/select", "/Library/Fonts",
		"/Library/Preferences/com.apple.dt.Xcode.plist", // Says that the licence is accepted.
		"/Library/Application Support/ClaudeCode",
	},
}

var onMac = runtime.GOOS == "darwin"

// OnMac reports whether the tables are a Mac's.
func OnMac() bool { return onMac }

// UseMacTables has a policy resolved as on a Mac, so that its profile can be printed anywhere.
func UseMacTables() { onMac = true }

func thisSystem() *system {
	if onMac {
		return &macOS
	}
	return &linux
}

// AsOnMac returns the grants with a Mac's system folders in place of this machine's.
func AsOnMac(grants []policy.Grant) []policy.Grant {
	if runtime.GOOS == "darwin" {
		return grants
	}
	grants = slices.DeleteFunc(slices.Clone(grants), func(g policy.Grant) bool { return g.Rule == policy.RuleSystem })
	for _, r := range []row{{policy.RuleSystem, run, macOS.programs}, {policy.RuleSystem, read, macOS.files}} {
		for _, path := range r.paths {
			if strings.HasPrefix(path, "/etc") || strings.HasPrefix(path, "/var/") {
				path = "/private" + path
			}
			if !strings.HasSuffix(path, "/..") { // Only a Mac knows where that leads.
				grants = append(grants, policy.Grant{Path: path, Access: r.access, Rule: r.rule, Dir: true})
			}
		}
	}
	slices.SortStableFunc(grants, func(a, b policy.Grant) int { return cmp.Compare(a.Path, b.Path) })
	return grants
}

// Ambient lists what a back end provides on a platform whatever the grants are, outermost first.
func Ambient(p *policy.Policy, goos string) []policy.Grant {
	temporary := []string{"/tmp", "/dev/shm"}
	readable := []string{"/proc"}
	if goos == "darwin" {
		// They hold the files of the host's programs, and caches that those trust.
		if temporary, readable = nil, nil; p.Allow.TmpExec {
			temporary = []string{"/private/tmp", "/private/var/folders"}
		}
	}
	var grants []policy.Grant
	for _, path := range temporary {
		grants = append(grants, policy.Grant{Path: path, Access: TempAccess(p), Rule: policy.RuleTempExec, Dir: true})
	}
	for _, path := range readable {
		grants = append(grants, policy.Grant{Path: path, Access: read, Rule: policy.RuleSystem})
	}
	// The home is closed even where it lies in one of those.
	return append(grants, policy.Grant{Path: p.Dirs.Home, Rule: policy.RuleHome, Dir: true})
}

// WritesOnHost reports whether a session can change a path of the host's,
// through a grant or in a shared temporary folder.
func WritesOnHost(p *policy.Policy, path string) bool {
	if grant := p.Files.GrantAt(path); grant.Path != "" || p.Can().PrivateTemp || policy.Within(path, p.Dirs.Home) {
		return grant.Writable()
	}
	shared := policy.Files{Grants: Ambient(p, runtime.GOOS)}.GrantAt(path)
	// Such a back end must leave the whole folder closed.
	if !p.Can().DenyWrites && policy.Within(p.Dirs.Home, shared.Path) {
		return false
	}
	return shared.Writable() || onMac && IsMktemp(path)
}

// IsMktemp reports whether a path lies in what a Mac's mktemp makes.
// It ignores TMPDIR, so a session may use such paths.
func IsMktemp(path string) bool {
	rest, ok := strings.CutPrefix(path, "/private/var/folders/")
	parts := strings.Split(rest, "/")
	return ok && len(parts) > 3 && parts[2] == "T" && strings.HasPrefix(parts[3], "tmp.")
}

// TempAccess is what an agent may do in /tmp.
func TempAccess(p *policy.Policy) policy.Access {
	if p.Allow.TmpExec {
		return build
	}
	return load
}
