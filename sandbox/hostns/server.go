package hostns

import (
	"crypto/rand"
	"fmt"
	"net"
	"slices"
	"strings"

	"cplt/policy"
	"cplt/policy/display"
	"cplt/policy/environ"
	"cplt/sandbox/warden"
)

// serverPort picks a port for an agent that would reach its own server on a random one, which the kernel keeps closed.
// 0 is none.
func serverPort(p *policy.Policy) (uint16, error) {
	if p.Agent.Row.Server.Serve == nil || p.Allow.LocalhostAny {
		return 0, nil
	}
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return 0, err
	}
	return uint16(listener.Addr().(*net.TCPAddr).Port), listener.Close()
}

// startsServer waits for the server's first line, and then becomes the command.
const startsServer = `ready=$TMPDIR/.cplt-server; mkfifo "$ready" || exit
%s </dev/null 2>/dev/null | { read -r _; : > "$ready"; cat; } >/dev/null 2>&1 &
cat "$ready"; rm "$ready"
exec "$@"`

// withServer starts the agent's server on a port, and has the agent join it there.
func withServer(c *warden.Command, agent policy.Agent, port uint16) {
	server, at := agent.Row.Server, slices.Index(c.Args, agent.Path)
	if port == 0 || at < 0 || !canJoin(server, c.Args[at+1:]) {
		return
	}
	spell := strings.NewReplacer("{}", fmt.Sprint(port)).Replace
	serve := []string{agent.Path}
	for _, word := range server.Serve {
		serve = append(serve, spell(word))
	}
	c.Env = environ.Set(environ.Set(c.Env, server.Password, rand.Text()), "CPLT_JOIN", spell(server.Join))
	args := slices.Insert(slices.Clone(c.Args), at+1, spell(server.Join))
	script := fmt.Sprintf(startsServer, display.Shell(serve...))
	c.Args = append([]string{"sh", "-c", script, "cplt", c.Path}, args[1:]...)
	c.Path = "/bin/sh"
}

// canJoin reports whether an agent's arguments let it use the session's server. A subcommand counts in first
// place, and a flag anywhere.
func canJoin(server policy.OwnServer, args []string) bool {
	for i, arg := range args {
		name, _, _ := strings.Cut(arg, "=")
		if (i == 0 || strings.HasPrefix(name, "-")) && slices.Contains(server.Without, name) {
			return false
		}
	}
	return true
}
