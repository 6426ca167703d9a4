// Package hostns runs a session that has no namespaces, and so shares the
// host's processes, temporary folders and loopback: Seatbelt on macOS, or Landlock alone.
package hostns

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"cplt/classify/files"
	"cplt/policy"
	"cplt/policy/defaults"
	"cplt/policy/environ"
	"cplt/policy/snapshot/ipc"
	"cplt/policy/symlinks"
	"cplt/sandbox/backend"
	"cplt/sandbox/gate"
	"cplt/sandbox/warden"
	"cplt/sandbox/watch"
)

// Kernel is the part that differs between the two.
type Kernel interface {
	// Confine has the command run under the session's policy, and returns what the kernel cannot enforce.
	Confine(
		c *warden.Command, s backend.Session, states files.PathStates, gatePort uint16,
	) (lacking []string, err error)
}

// Sandbox is one such session.
type Sandbox struct {
	Kernel   Kernel
	session  backend.Session
	states   files.PathStates
	listener *net.TCPListener
	port     uint16
	server   uint16 // The port of the agent's own server, or 0.
	warden   *warden.Client
	spares   spares
}

// Folder is outside every grant. Its name is short, since tools put sockets in TMPDIR and such a path holds 104 bytes.
func (s *Sandbox) Folder(*policy.Policy, string) backend.Folder {
	parent, _ := filepath.EvalSymlinks("/var/tmp")
	dir := parent + "/cplt-" + rand.Text()[:12]
	return backend.Folder{Host: dir, Inside: dir, Scratch: dir + "/tmp", ScratchInside: dir + "/tmp"}
}

// ProxyPort implements backend.Backend.
func (s *Sandbox) ProxyPort(p *policy.Policy) (port uint16, err error) {
	s.listener, err = net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: int(p.Net.Port)})
	if err != nil {
		return 0, fmt.Errorf("%w: set proxy.port to a free port, or to 0", err)
	}
	s.port = uint16(s.listener.Addr().(*net.TCPAddr).Port)
	return s.port, nil
}

// Plan implements backend.Backend.
func (s *Sandbox) Plan(session backend.Session) error {
	s.session = session
	return nil
}

// Build implements backend.Backend.
func (s *Sandbox) Build() error {
	session := s.session
	binary, err := os.Executable()
	if err == nil {
		binary, err = filepath.EvalSymlinks(binary)
	}
	if err != nil {
		return err
	}
	dir := session.Folder.Host
	if err := errors.Join(os.Symlink(lastingName(session.Policy, binary), dir+"/cplt"),
		writeShellFiles(dir)); err != nil {
		return err
	}
	if err := session.Home.Populate(session.Home.Links()); err != nil {
		return err
	}
	if err := offerClones(session.Policy, session.Folder); err != nil {
		return err
	}
	s.session.Policy = WithFolder(session.Policy, session.Folder, binary)
	if p := s.session.Policy; p.Allow.Docker {
		ports, err := s.spares.reserve()
		if p.Net.Localhost = slices.Concat(p.Net.Localhost, ports); err != nil {
			return err
		}
	}
	if s.server, err = serverPort(session.Policy); err != nil {
		return err
	} else if p := s.session.Policy; s.server != 0 {
		p.Net.Localhost = append(slices.Clip(p.Net.Localhost), s.server)
	}
	s.warden, err = warden.Start()
	return err
}

// lastingName prefers the link that cplt was started by. Homebrew points that at each new version and removes the
// old one, which would break the shims of a running session.
func lastingName(p *policy.Policy, binary string) string {
	name, _ := exec.LookPath(os.Args[0])
	route := symlinks.Of(name)
	closed := func(link string) bool { return p.Files.GrantAt(filepath.Dir(link)).Access == 0 }
	if filepath.IsAbs(name) && route.Path == binary && route.LinkIn(closed) == "" && !route.Passes(p.Files.Writable) {
		return name
	}
	return binary
}

// WithFolder adds the grants on the session's own files and its home.
func WithFolder(p *policy.Policy, folder backend.Folder, binary string) *policy.Policy {
	const run = policy.Read | policy.Load | policy.Exec
	wider := *p
	wider.Files.Grants = append(slices.Clone(p.Files.Grants),
		policy.Grant{Path: folder.Host, Access: run | policy.Connect, Rule: policy.RuleSystem, Dir: true},
		policy.Grant{
			Path: folder.Scratch, Access: run | policy.Write | policy.Connect, Rule: policy.RuleSystem, Dir: true,
		},
		policy.Grant{Path: folder.Home, Access: run | policy.Write | policy.Connect, Rule: policy.RuleHome, Dir: true},
	)
	if !p.Files.GrantAt(binary).Access.Has(run) {
		wider.Files.Grants = append(wider.Files.Grants, policy.Grant{
			Path: binary, Access: run, Rule: policy.RuleSystem,
		})
	}
	slices.SortStableFunc(wider.Files.Grants, func(a, b policy.Grant) int { return strings.Compare(a.Path, b.Path) })
	return &wider
}

// Confine implements backend.Backend. The work waits for Run, since a profile is part of the command.
func (s *Sandbox) Confine(_ warden.Confinement, found backend.Found) (ready func() error) {
	s.states = found.PathStates
	return func() error { return nil }
}

// Run implements backend.Backend.
func (s *Sandbox) Run(c warden.Command, g *gate.Gate) (warden.Reply, error) {
	dir, password := s.session.Folder.Inside, rand.Text()
	proxy := fmt.Sprint("127.0.0.1:", s.port)
	for i, pair := range c.Env {
		if name, ok := strings.CutSuffix(pair, "=http://"+proxy); ok {
			c.Env[i] = name + "=http://" + user + ":" + password + "@" + proxy
		}
	}
	withServer(&c, s.session.Policy.Agent, s.server)
	c.Env = loopbackThroughGate(s.session.Policy, c.Env)
	c.Marker = s.family().Marker
	c.Env = append(c.Env, c.Marker, "BASH_ENV="+dir+"/bashenv", "ZDOTDIR="+dir)
	if _, err := os.Stat(filepath.Join(dir, ipc.ExcludesFile)); err == nil {
		c.Env = defaults.WithGitConfig(c.Env, "core.excludesFile", filepath.Join(dir, ipc.ExcludesFile))
	}
	var err error
	if c.Env, err = nameThisHost(dir, c.Env); err != nil {
		return warden.Reply{}, err
	}
	lacking, err := s.Kernel.Confine(&c, s.session, s.states, s.port)
	if err != nil {
		return warden.Reply{}, err
	}
	s.session.Lacks(lacking)
	g.UseOwnServers(&ownServers{family: s.family(), containers: s.spares.ports})
	go g.ServeProxy(newAuthListener(s.listener, password, s.family()))
	s.warden.Confine(c.Confinement)
	return s.warden.Run(c)
}

// nameThisHost lets Java look up the machine's own name, though there is no resolver.
func nameThisHost(dir string, env []string) ([]string, error) {
	name, _ := os.Hostname()
	hosts, _ := os.ReadFile("/etc/hosts")
	hosts = fmt.Appendf(hosts, "\n127.0.0.1 localhost %s\n", name)
	options := strings.TrimSpace(environ.Get(env, "JAVA_TOOL_OPTIONS") + " -Djdk.net.hosts.file=" + dir + "/hosts")
	return environ.Set(env, "JAVA_TOOL_OPTIONS", options), os.WriteFile(dir+"/hosts", hosts, 0o400)
}

func (s *Sandbox) family() warden.Family {
	return warden.Family{Root: s.warden.Pid, Marker: "__CPLT_SESSION=" + s.session.Folder.Host}
}

// Cover has nothing to do: rules here are on names, and outlast the file that bears one.
func (s *Sandbox) Cover(watch.Change) error { return nil }

// Warden implements backend.Backend.
func (s *Sandbox) Warden() *warden.Client { return s.warden }

// Close implements backend.Backend.
func (s *Sandbox) Close() {
	if s.listener != nil {
		s.listener.Close()
	}
	if s.warden != nil {
		s.warden.Close()
		// In case the warden was killed before it could.
		warden.Family{Marker: s.family().Marker}.Signal(syscall.SIGKILL)
	}
}
