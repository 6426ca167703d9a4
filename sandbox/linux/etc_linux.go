package linux

import (
	"cmp"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"cplt/policy"
	"cplt/policy/defaults"
	"cplt/policy/display"
	"cplt/policy/safefile"
	"cplt/policy/snapshot/ipc"
	"cplt/sandbox/backend"
	"cplt/sandbox/warden"
)

// etcFiles are the files in /etc that differ from the host's.
func etcFiles(p *policy.Policy, folder backend.Folder) map[string]string {
	hostname, _ := os.Hostname()
	// Debian's profile resets PATH, which would drop the shims and the user's toolchains.
	profile, _ := os.ReadFile("/etc/profile")
	return map[string]string{
		"hosts":         "127.0.0.1 localhost " + hostname + "\n::1 localhost\n",
		"resolv.conf":   "nameserver " + netip.AddrFrom4(warden.ResolverAddress).String() + "\n",
		"nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
		"bazel.bazelrc": bazelrc(folder.Inside),
		"passwd":        passwd(p, folder),
		"profile": fmt.Sprintf("%s\nexport PATH=%s:\"$PATH\"\n",
			profile, display.Shell(defaults.Path(folder.Inside))),
	}
}

// passwd gives the user's account the shim for a shell, since some agents run the account's shell by its full path.
func passwd(p *policy.Policy, folder backend.Folder) string {
	host, _ := os.ReadFile("/etc/passwd")
	lines := strings.Split(strings.TrimSpace(string(host)), "\n")
	uid := strconv.Itoa(os.Getuid())
	const uidField, fields = 2, 7
	own := slices.IndexFunc(lines, func(line string) bool {
		entry := strings.Split(line, ":")
		return len(entry) == fields && entry[uidField] == uid
	})
	// A user who comes from LDAP is not in the file, and the daemon that knows them is out of reach.
	if own < 0 {
		name := cmp.Or(os.Getenv("USER"), "user")
		shell := cmp.Or(os.Getenv("SHELL"), "/bin/sh")
		own = len(lines)
		lines = append(lines, fmt.Sprintf("%s:x:%s:%d::%s:%s", name, uid, os.Getgid(), p.Dirs.Home, shell))
	}
	last := strings.LastIndexByte(lines[own], ':') + 1
	if shell := filepath.Base(lines[own][last:]); ipc.IsShell(shell) {
		lines[own] = lines[own][:last] + filepath.Join(folder.Inside, ipc.BinDir, shell)
	}
	return strings.Join(lines, "\n") + "\n"
}

// addEtc plans the layer over the host's /etc, with the files that differ, and a whiteout for each that is withheld.
// A mount on such a file would come off when the host replaces it. It returns the grants that are left to mount.
func (v *view) addEtc(grants []policy.Grant) (rest []policy.Grant) {
	texts := etcFiles(v.policy, v.folder)
	var closed []string
	for _, grant := range grants {
		name, inEtc := strings.CutPrefix(grant.Path, "/etc/")
		opens := func(g policy.Grant) bool { return g.Access != 0 && policy.Within(g.Path, grant.Path) }
		switch {
		case grant.Path == "/etc" && !grant.Writable():
		case inEtc && grant.Concealed:
			content, _ := safefile.Read(grant.Path, defaults.MaxEtcFile)
			texts[name] = string(v.home.Conceal(grant.Path, []byte(cmp.Or(texts[name], string(content)))))
		case inEtc && grant.Access == 0 && grant.Rule == policy.RuleSystem && !slices.ContainsFunc(grants, opens):
			if unix.Access(grant.Path, unix.R_OK) == nil || grant.Dir && unix.Access(grant.Path, unix.X_OK) == nil {
				closed = append(closed, name) // Its own mode keeps any other closed.
			}
		default:
			rest = append(rest, grant)
		}
	}
	for name, file := range trustFiles(v.policy) {
		if !slices.ContainsFunc(closed, func(shut string) bool { return policy.Within("/"+name, "/"+shut) }) {
			texts[name] = "" // A mount point.
			v.trust = append(v.trust, warden.Mount{
				Source: filepath.Join(v.folder.Inside, file), Target: "/etc/" + name, Access: policy.Read,
			})
		}
	}
	for name, text := range texts {
		v.etc = append(v.etc, warden.LayerFile{Name: name, Content: text})
	}
	for _, name := range closed {
		if _, replaced := texts[name]; !replaced {
			v.etc = append(v.etc, warden.LayerFile{Name: name, Whiteout: true})
		}
	}
	v.shown = append(v.shown, shown{"/etc", policy.Read, ofHost})
	return rest
}
