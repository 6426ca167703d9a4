package seatbelt

import (
	"os"
	"strings"
	"testing"
)

// Each row of SECURITY.md's table that rests on the profile, against the one that a launch makes under the defaults.
func TestTheProfileEnforcesTheSecurityTable(t *testing.T) {
	const (
		home, repo = "/Users/me", "/Users/me/src/A"
		temp       = "/private/var/folders/ab/cd/T"
		reads      = "file-read-data file-link file-clone"
		changes    = "file-write-data file-write-create file-write-unlink file-write-mode file-link"
	)
	type cell struct {
		operations string
		allowed    bool
		subjects   []string
	}
	refuses := func(operations string, subjects ...string) cell { return cell{operations, false, subjects} }
	permits := func(operations string, subjects ...string) cell { return cell{operations, true, subjects} }
	text, err := os.ReadFile("../../testdata/profiles/standard.sb")
	if err != nil {
		t.Fatal(err)
	}
	profile := compile(t, string(text))
	for row, cells := range map[string][]cell{
		"caches": {
			permits("file-read-data file-clone", home+"/Library/Caches/go-build/00/a"),
			refuses(changes, home+"/Library/Caches/go-build/00/a", home+"/Library/Caches/go-build/"),
		},
		"home and credentials": {
			refuses(reads+" "+changes, home+"/.ssh/id_ed25519", home+"/Documents/a", home+"/.zshrc",
				home+"/.config/gh/hosts.yml", home+"/.config/cplt/config.toml",
				home+"/Library/Keychains/login.keychain-db"),
			refuses("mach-lookup", "com.apple.pasteboard.1", "com.apple.securityd.xpc"),
			permits("file-read-metadata", home+"/Documents/a"),
		},
		"secret files and deny.paths": {
			refuses(reads+" file-write-unlink", repo+"/.env",
				repo+"/keys/a.key", repo+"/conf/a.yaml", repo+"/later/.env.local"),
			refuses("file-write-unlink", repo+"/", repo+"/keys/", repo+"/conf/"),
			permits("file-read-data", repo+"/later/a.key"),
			permits("file-write-unlink", repo+"/later/"),
		},
		"hooks, git config, .cplt.toml": {
			refuses(changes, repo+"/.git/hooks/pre-commit",
				repo+"/.git/hooks/", repo+"/.git/config", repo+"/.git/commondir",
				repo+"/.git/config.worktree", repo+"/.cplt.toml", home+"/.gitconfig"),
			refuses("file-write-unlink", repo+"/.git/"),
		},
		"a token in git config": {refuses(reads, home+"/.gitconfig-work"),
			permits("file-read-data", home+"/.gitconfig")},
		"an agent's login": {
			refuses(reads, home+"/.local/share/opencode/auth.json", home+"/.claude/.credentials.json"),
		},
		"network and localhost": {
			permits("network-outbound", "localhost:4000"),
			refuses("network-outbound", "example.com:443", "example.com:53",
				"example.com:4000", "localhost:5432", "mapped:5432"),
			refuses("file-read-data file-write-data", "/dev/bpf0"), // Wireshark opens it to the user.
		},
		"the host's Unix sockets": {
			refuses("network-outbound", "/private/var/run/mDNSResponder",
				"/private/var/run/syslog", temp+"/tmp.Ab12/socket",
				"/private/tmp/com.apple.launchd.x/Listeners", home+"/.docker/run/docker.sock", repo+"/socket"),
		},
		"the system's services": {
			refuses("mach-lookup", "com.apple.dnssd.service",
				"com.apple.coreservices.appleevents", "com.apple.windowserver.active"),
			refuses("lsopen appleevent-send job-creation user-preference-write", ""),
		},
		"temporary folders": {
			refuses(reads+" "+changes, "/private/tmp/a", "/private/var/tmp/a",
				temp+"/a", "/private/var/tmp/cplt-OTHER/tmp/a"),
			refuses("file-read-data", "/private/tmp/", temp+"/"),
			permits("file-read-data", temp+"/tmp.Ab12/a"),
		},
		"other processes": {
			refuses("signal process-info-pidinfo process-info-pidfdinfo", "others"),
			refuses("sysctl-read", "kern.procargs2.1"),
			refuses("file-read-data file-write-data", "/dev/ttys001"),
			permits("sysctl-read", "kern.proc.all"),
		},
	} {
		for _, c := range cells {
			for operation := range strings.FieldsSeq(c.operations) {
				for _, subject := range c.subjects {
					if allows(profile, operation, subject) != c.allowed {
						t.Errorf("%s: %s on %q: want allowed = %t", row, operation, subject, c.allowed)
					}
				}
			}
		}
	}
}
