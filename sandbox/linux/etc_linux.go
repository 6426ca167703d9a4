package linux

import (
	"cmp"
	"fmt"
	"net/netip"
	"os"
	"strings"

	"cplt/policy"
	"cplt/policy/defaults"
	"cplt/policy/plain"
	"cplt/sandbox/backend"
	"cplt/sandbox/warden"
)

// etcFiles are the files in /etc that differ from the host's.
func etcFiles(p *policy.Policy, folder backend.Folder) map[string]string {
	hostname, _ := os.Hostname()
	passwd, _ := os.ReadFile("/etc/passwd")
	// A user who comes from LDAP is not in the file, and the daemon that knows them is out of reach.
	if entry := fmt.Sprintf(":x:%d:", os.Getuid()); !strings.Contains(string(passwd), entry) {
		passwd = fmt.Appendf(passwd, "%s%s%d::%s:/bin/sh\n", cmp.Or(os.Getenv("USER"), "user"), entry, os.Getgid(), p.Dirs.Home)
	}
	// Debian's profile resets PATH, which would drop the shims and the user's toolchains.
	profile, _ := os.ReadFile("/etc/profile")
	return map[string]string{
		"hosts":         "127.0.0.1 localhost " + hostname + "\n::1 localhost\n",
		"resolv.conf":   "nameserver " + netip.AddrFrom4(warden.ResolverAddress).String() + "\n",
		"nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
		"passwd":        string(passwd),
		"profile":       fmt.Sprintf("%s\nexport PATH=%s:\"$PATH\"\n", profile, plain.Shell(defaults.Path(folder.Inside))),
	}
}
