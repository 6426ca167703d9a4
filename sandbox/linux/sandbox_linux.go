package linux

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"cplt/policy"
	"cplt/policy/defaults"
	"cplt/report/event"
	"cplt/sandbox/apparmor"
	"cplt/sandbox/backend"
	"cplt/sandbox/gate"
	"cplt/sandbox/warden"
	"cplt/sandbox/watch"
)

// Sandbox is one session's namespaces.
type Sandbox struct {
	warden   func() (warden.Isolated, error)
	session  backend.Session
	view     *view
	unplaced []warden.Mount // What Plan leaves to Build.
	building func() (warden.Reply, error)
	built    warden.Reply
	lacking  []string
	exchange *exchange
	misses   *misses
}

// New starts making the namespaces, which needs no policy and takes as long as resolving one.
func New() *Sandbox { return &Sandbox{warden: warden.StartIsolated()} }

// explain adds the fix to a host's refusal.
func explain(err error) error {
	if err == nil || !strings.Contains(err.Error(), warden.NamespacesRefused) {
		return err
	}
	return fmt.Errorf(`%w
On Ubuntu 24.04 and later, allow them for cplt alone:
  %s
Elsewhere, as in a container, there is a weaker sandbox that lists what it loses:
  cplt config set sandbox.isolation landlock --force`, err, apparmor.InstallCommand)
}

// Folder is kept in memory where it can be, since a launch makes and removes some twenty names in it.
func (s *Sandbox) Folder(p *policy.Policy, id string) backend.Folder {
	folder := backend.Folder{
		Inside: warden.SessionDir, ScratchInside: warden.SessionDir + "/tmp",
		Host: "/dev/shm/" + backend.SharedName(id), Scratch: filepath.Join(p.Dirs.Cache, "tmp", id),
	}
	if p.Files.GrantAt(folder.Host).Access != 0 || unix.Access("/dev/shm", unix.W_OK) != nil {
		folder.Host = filepath.Join(p.Dirs.State, "run", id)
	}
	return folder
}

// defaultProxyPort lies above the ephemeral range, in a network that no one else uses.
const defaultProxyPort = 61080

// ProxyPort implements backend.Backend.
func (s *Sandbox) ProxyPort(p *policy.Policy) (uint16, error) {
	return cmp.Or(p.Net.Port, defaultProxyPort), nil
}

// Plan implements backend.Backend.
func (s *Sandbox) Plan(session backend.Session) (err error) {
	s.session = session
	if s.view, err = planView(session); err != nil {
		return err
	}
	w, err := s.warden()
	if err != nil {
		return explain(err)
	}
	if w.Facade != nil {
		s.misses = &misses{tree: w.Facade}
		s.misses.show(s.view, s.view.mounts)
	}
	var first []warden.Mount
	first, s.unplaced = s.view.split()
	w.Place(warden.Placement{Etc: s.view.etc, Mounts: first})
	return nil
}

// Build implements backend.Backend.
func (s *Sandbox) Build() error {
	dir := s.session.Folder.Host
	err := errors.Join(os.Mkdir(dir+"/tmp", 0o700), os.WriteFile(dir+"/cplt", nil, 0o700),
		s.view.makeTrustFiles(), s.view.populateHome())
	if err == nil && s.misses != nil {
		s.misses.showHome(s.view)
		// The link over a hidden file leads here.
		err = os.Symlink(hiddenName, filepath.Join(dir, filepath.Base(watch.Withheld(""))))
	}
	if err != nil {
		return err
	}
	port, _ := s.ProxyPort(s.session.Policy)
	s.building = s.Warden().Build(warden.View{Mounts: s.unplaced, Overlays: s.view.overlays, ProxyPort: port})
	return nil
}

// Confine implements backend.Backend.
func (s *Sandbox) Confine(c warden.Confinement, found backend.Found) (ready func() error) {
	c.Rules = s.view.rules
	c.Covers = slices.Concat(s.view.trust, s.view.covers(watch.Change{Add: found.Covers}, s.view.pins...))
	c.Stubs = found.Stubs
	s.misses.showCovers(found.Covers)
	s.Warden().Confine(c)
	return func() (err error) {
		s.built, err = s.building()
		s.lacking = s.built.Lacking
		if s.built.Cold != "" && s.session.Policy.Launch.Verbose {
			s.lacking = append(s.lacking,
				"overlays ("+s.built.Cold+"), so the host's caches do not show and builds start cold")
		}
		return explain(err)
	}
}

// Run implements backend.Backend.
func (s *Sandbox) Run(c warden.Command, g *gate.Gate) (warden.Reply, error) {
	c.ProxyOnly = []string{defaults.NodeProxyVariable + "=1"}
	if s.misses != nil {
		s.misses.start(s.session, s.built)
	}
	if s.built.Observed {
		s.session.Record(event.Event{Kind: event.Observed})
	}
	reply, err := s.Warden().Run(c)
	if err != nil {
		return reply, err
	}
	s.session.Lacks(append(s.lacking, reply.Lacking...))
	proxy, err := adopt(s.built.FD(warden.ProxySocket), net.FileListener)
	if err != nil {
		return reply, err
	}
	resolver, err := adopt(s.built.FD(warden.ResolverSocket), net.FilePacketConn)
	if err != nil {
		return reply, err
	}
	if notifications := reply.FD(warden.Notifications); notifications >= 0 {
		s.exchange = newExchange(s, g, uint16(proxy.Addr().(*net.TCPAddr).Port))
		g.UseOwnServers(ownServers{s.exchange})
		go listenTo(notifications, s.exchange.answer)
	}
	go g.ServeProxy(proxy)
	go g.ServeDNS(resolver)
	return reply, nil
}

// adopt hands a socket to package net, which keeps a copy of the descriptor.
func adopt[T io.Closer](fd int, wrap func(*os.File) (T, error)) (T, error) {
	file := os.NewFile(uintptr(fd), "socket")
	defer file.Close()
	return wrap(file)
}

// Cover implements backend.Backend.
func (s *Sandbox) Cover(change watch.Change) error {
	s.misses.showCovers(change.Add)
	return s.Warden().Cover(s.view.covers(change))
}

// Drain implements backend.Opener.
func (s *Sandbox) Drain() { s.misses.stop() }

// Warden implements backend.Backend.
func (s *Sandbox) Warden() *warden.Client {
	w, _ := s.warden()
	return w.Client
}

// Close implements backend.Backend.
func (s *Sandbox) Close() {
	if s.exchange != nil {
		s.exchange.published.close()
	}
	if client := s.Warden(); client != nil {
		client.Close()
	}
}
