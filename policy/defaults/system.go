package defaults

import (
	"cmp"
	"runtime"
	"slices"
	"strings"

	"cplt/policy"
)

// system is what differs between the platforms. Its files may end in "*".
type system struct {
	shell, pnpmHome, pnpmConfig, cache string
	programs, files                    []string
}

// The back end writes hosts, resolv.conf, nsswitch.conf, passwd and profile itself.
var linux = system{
	shell: "/bin/bash", pnpmHome: "$XDG_DATA_HOME/pnpm", pnpmConfig: "$XDG_CONFIG_HOME/pnpm", cache: "$XDG_CACHE_HOME",
	programs: []string{
		"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/opt", "/snap", "/nix", "/run/current-system",
		"/home/linuxbrew/.linuxbrew",
	},
	files: []string{
		"/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/openssl.cnf", "/etc/pki/tls/certs", "/etc/pki/tls/cert.pem",
		"/etc/pki/tls/openssl.cnf", "/etc/pki/ca-trust", "/etc/pki/java", "/etc/ca-certificates", "/etc/crypto-policies",
		"/etc/alternatives", "/etc/ld.so.cache", "/etc/group", "/etc/shells", "/etc/localtime", "/etc/timezone",
		"/etc/os-release", "/etc/debian_version", "/etc/protocols", "/etc/services", "/etc/mime.types", "/etc/inputrc",
		"/etc/terminfo", "/etc/profile.d", "/etc/bashrc", "/etc/bash.bashrc", "/etc/zshrc", "/etc/zsh", "/etc/fonts",
		"/etc/java*", "/etc/maven", "/etc/groovy", "/etc/chromium*", "/etc/postgresql-common", "/etc/github-copilot",
		"/etc/opencode", "/etc/manpath.config", "/etc/man_db.conf", "/etc/groff",
		"/etc/static", "/etc/profiles", "/sys/devices/system/cpu", "/sys/fs/cgroup",
	},
}

var macOS = system{
	shell: "/bin/zsh", pnpmHome: "~/Library/pnpm", pnpmConfig: "~/Library/Preferences/pnpm", cache: "~/Library/Caches",
	programs: []string{
		"/usr", "/bin", "/sbin", "/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot/Cryptexes",
		"/opt/homebrew", "/nix", "/Library/Developer/CommandLineTools",
		"/Library/Java/JavaVirtualMachines", "/Applications/Xcode.app/Contents", "/var/db/xcode_select_link",
	},
	files: []string{
		"/etc/ssl", "/etc/resolv.conf", "/etc/hosts", "/etc/shells", "/etc/passwd", "/etc/localtime", "/etc/zshrc",
		"/etc/zprofile", "/etc/bashrc", "/etc/profile", "/etc/paths", "/etc/paths.d", "/var/db/mds",
	},
}

func thisSystem() *system {
	if runtime.GOOS == "darwin" {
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
			if strings.HasPrefix(path, "/etc/") || strings.HasPrefix(path, "/var/") {
				path = "/private" + path
			}
			grants = append(grants, policy.Grant{Path: path, Access: r.access, Rule: r.rule, Dir: true})
		}
	}
	slices.SortStableFunc(grants, func(a, b policy.Grant) int { return cmp.Compare(a.Path, b.Path) })
	return grants
}

// Ambient lists what a back end provides on a platform whatever the grants are, outermost first.
func Ambient(p *policy.Policy, goos string) []policy.Grant {
	temporary := []string{"/tmp", "/dev/shm"}
	readable := []string{"/proc", "/etc/hosts", "/etc/resolv.conf", "/etc/nsswitch.conf", "/etc/passwd", "/etc/profile"}
	if goos == "darwin" {
		temporary, readable = []string{"/private/tmp", "/private/var/folders"}, nil
	}
	var grants []policy.Grant
	for _, path := range temporary {
		grants = append(grants, policy.Grant{Path: path, Access: TempAccess(p), Rule: "sandbox.allow_tmp_exec", Dir: true})
	}
	for _, path := range readable {
		grants = append(grants, policy.Grant{Path: path, Access: read, Rule: policy.RuleSystem})
	}
	// The home is closed even where it lies in one of those.
	return append(grants, policy.Grant{Path: p.Dirs.Home, Rule: policy.RuleClosed, Dir: true})
}

// TempAccess is what an agent may do in /tmp.
func TempAccess(p *policy.Policy) policy.Access {
	if p.Allow.TmpExec {
		return build
	}
	return load
}
