package resolve

import (
	"os"
	"slices"
	"strings"

	"github.com/kevinburke/ssh_config"

	"cplt/policy"
)

// resolveAliases finds the GitHub host behind each remote that names it by an alias of the user's ssh config.
func (l *Layers) resolveAliases(remotes []policy.Remote) []policy.Remote {
	remotes = slices.Clone(remotes)
	forges := l.Values.List("gh_guard.hosts")
	for i, remote := range remotes {
		alias, isSSH := policy.SSHHost(remote.URL)
		if !isSSH || slices.Contains(forges, strings.ToLower(alias)) {
			continue
		}
		if host := l.sshHostName(alias); slices.Contains(forges, host) {
			remotes[i].AliasOf = host
		}
	}
	return remotes
}

// sshHostName reads the config rather than asking ssh -G, as go-gh does, which would run its Match commands.
func (l *Layers) sshHostName(alias string) string {
	text, _ := os.ReadFile(l.Dirs.Home + "/.ssh/config")
	config, err := ssh_config.DecodeBytes(text)
	if err != nil {
		return ""
	}
	host, _ := config.Get(alias, "HostName")
	return policy.ForgeHost(host)
}
