// Package ssh decides which ssh commands are run outside the sandbox, with the
// user's keys: git's own, to a server of a repository in scope.
package ssh

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"cplt/policy"
)

// The remote commands that are relayed.
const (
	Fetch    = "git-upload-pack"
	Push     = "git-receive-pack"
	LFSLogin = "git-lfs-authenticate"
)

// Server is where ssh connects. Empty parts are left to the user's ssh config.
type Server struct{ User, Host, Port string }

// Call is a git command for a server.
type Call struct {
	Server
	Service, Path string
	address       string // Of a remote that is a folder.
}

// Identity is the policy.Identity of the repository.
func (c Call) Identity() string {
	return policy.Identity(cmp.Or(c.address, "ssh://"+c.Host+"/"+c.Path))
}

// Relayed reads ssh's arguments, and reports whether they make a call that is relayed.
func Relayed(p *policy.Policy, args []string) (Call, bool) {
	if len(args) == 4 && args[0] == FolderHost {
		return relayedFolder(p, args[1], args[2], args[3])
	}
	c, ok := parse(args)
	if !ok || c.Host == FolderHost {
		return Call{}, false
	}
	onGitHub := c.User == "git" && slices.Contains(p.Guards.GH.Hosts, c.Host) && cmp.Or(c.Port, "22") == "22"
	if onGitHub || c.Server == (Server{"git", "ssh.github.com", "443"}) {
		return c, true
	}
	for _, remote := range Trusted(p) {
		for _, address := range []string{remote.URL, remote.PushURL} {
			server, ok := serverOf(address)
			if !ok || server != c.Server || c.Service == LFSLogin {
				continue
			}
			// The user git marks a forge. Any other account could read every repository on its machine.
			if c.User == "git" || policy.Identity(address) == c.Identity() {
				return c, true
			}
		}
	}
	return Call{}, false
}

// Trusted lists the remotes that the user's logins are used for: those in scope, and those of git_guard.allow_push.
func Trusted(p *policy.Policy) (remotes []policy.Remote) {
	for _, repo := range p.Repos {
		remotes = append(remotes, trustedOf(p, repo)...)
	}
	return remotes
}

func trustedOf(p *policy.Policy, repo policy.Repo) (remotes []policy.Remote) {
	for _, remote := range repo.Remotes {
		named := func(rule policy.PushRule) bool { return slices.Contains(rule.Targets, remote.PushID) }
		if remote == repo.Main() || slices.ContainsFunc(p.Guards.Git.AllowPush, named) {
			remotes = append(remotes, remote)
		}
	}
	return remotes
}

func serverOf(remote string) (s Server, ok bool) {
	if strings.Contains(remote, "://") {
		parsed, err := url.Parse(remote)
		if err != nil || !policy.IsSSH(parsed.Scheme) {
			return s, false
		}
		return Server{parsed.User.Username(), strings.ToLower(parsed.Hostname()), parsed.Port()}, true
	}
	destination, _, ok := strings.Cut(remote, ":")
	return at(destination), ok && !strings.Contains(destination, "/")
}

func at(destination string) Server {
	user, host, ok := strings.Cut(destination, "@")
	if !ok {
		user, host = "", user
	}
	return Server{User: user, Host: strings.ToLower(host)}
}

// parse keeps only the port and the user of the options. The rest never reach the real ssh.
func parse(args []string) (c Call, ok bool) {
	const takesValue = "BbcDEeFIiJLlmOoPpQRSWw"
	var port, user string
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		option := args[0]
		args = args[1:]
		i := strings.IndexAny(option, takesValue)
		if i < 0 {
			continue
		}
		value := option[i+1:]
		if value == "" && len(args) > 0 {
			value, args = args[0], args[1:]
		}
		switch option[i] {
		case 'p':
			port = value
		case 'l':
			user = value
		}
	}
	if len(args) < 2 {
		return c, false
	}
	c.Server = at(args[0])
	c.Port, c.User = port, cmp.Or(c.User, user)
	c.Service, c.Path, _ = strings.Cut(strings.Join(args[1:], " "), " ")
	if c.Service == LFSLogin {
		c.Path, _, _ = strings.Cut(c.Path, " ")
	}
	c.Path = strings.TrimSuffix(strings.TrimPrefix(c.Path, "'"), "'")
	return c, (c.Service == Fetch || c.Service == Push || c.Service == LFSLogin) && plainPath(c.Path)
}

// plainPath admits nothing that the server's shell, or git's options, would read.
func plainPath(path string) bool {
	return path != "" && path[0] != '-' && !slices.Contains(strings.Split(path, "/"), "..") &&
		!strings.ContainsFunc(path, func(r rune) bool {
			return r < ' ' || strings.ContainsRune("'\"\\`$!;&|<>()*?#", r)
		})
}
