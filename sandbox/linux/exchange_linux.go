package linux

import (
	"errors"
	"net"
	"net/netip"
	"sync"

	"golang.org/x/sys/unix"

	"cplt/classify"
	"cplt/classify/host"
	"cplt/policy"
	"cplt/report/event"
	"cplt/sandbox/backend"
	"cplt/sandbox/gate"
	"cplt/sandbox/warden"
)

// exchange puts the sandbox's connections through. The sandbox's network has no
// route out, so a connection arrives only where the exchange takes it.
type exchange struct {
	backend.Session
	gate      *gate.Gate
	proxyPort uint16
	network   uint64
	catch     int // The listener inside that diverted connections are made to.
	catchPort uint16
	inside    *listeners
	outside   func() *listeners
	published *publisher
}

func newExchange(s *Sandbox, g *gate.Gate, proxyPort uint16) *exchange {
	x := &exchange{
		Session: s.session, gate: g, proxyPort: proxyPort, catch: s.built.FD(warden.CatchSocket),
		inside: &listeners{fd: s.built.FD(warden.DiagSocket)}, outside: sync.OnceValue(hostListeners),
	}
	x.network = networkOf(x.catch)
	x.catchPort = localAddress(x.catch).Port()
	x.published = &publisher{
		Session: s.session, warden: s.Warden(), inside: x.inside, ports: map[uint16][]net.Listener{},
	}
	return x
}

func (x *exchange) answer(c *call) answer {
	if c.number == unix.SYS_LISTEN {
		return x.listen(c)
	}
	asked := c.destination()
	address, port := asked.Addr().Unmap(), asked.Port()
	switch local := address.IsLoopback() || address.IsUnspecified(); {
	case !asked.IsValid(), local && port == x.proxyPort:
		return proceed
	case local && port == x.catchPort:
		return result(unix.ECONNREFUSED)
	case asked == netip.AddrPortFrom(netip.AddrFrom4(warden.ResolverAddress), 53):
		return x.divert(c, asked, x.gate.ServeDNSStream)
	case local:
		return x.connectLocally(c, asked)
	}
	return x.divert(c, asked, func(conn net.Conn) { x.gate.ServeDirect(conn, netip.AddrPortFrom(address, port)) })
}

// connectLocally connects a call for loopback to the agent's own server or, failing that, to a granted one on the
// host.
func (x *exchange) connectLocally(c *call, asked netip.AddrPort) answer {
	port := asked.Port()
	if x.inside.find(port).IsValid() || x.published.has(port) {
		return proceed
	}
	server := x.outside().find(port)
	if !server.IsValid() {
		return proceed
	}
	// The resolver connects UDP sockets to rank addresses, also for a server that is about to listen.
	socket, isTCP := c.socket(x.network)
	if !isTCP {
		return proceed
	}
	unix.Close(socket)
	verdict := x.Rules.Judge(func(p *policy.Policy) classify.Verdict { return host.Localhost(p, port) })
	e := event.Event{Kind: event.Connection, Verdict: verdict}
	if !e.Passes() {
		x.Record(e)
		return proceed
	}
	return x.divert(c, asked, func(conn net.Conn) {
		if x.gate.ServeLocal(conn, port) {
			return
		}
		upstream, err := net.DialTCP("tcp", nil, net.TCPAddrFromAddrPort(server))
		if err != nil {
			e.Failure = err.Error()
			x.Record(e)
			conn.Close()
			return
		}
		x.Record(e)
		gate.Relay(conn, upstream)
	})
}

// divert connects the agent's own socket to the catch listener, and serves the other end.
func (x *exchange) divert(c *call, asked netip.AddrPort, serve func(net.Conn)) answer {
	socket, ok := c.socket(x.network)
	if !ok {
		return proceed
	}
	defer unix.Close(socket)
	via := netip.IPv6Loopback()
	if asked.Addr().Is4() {
		via = ipv4Loopback
	} else if asked.Addr().Is4In6() {
		via = netip.AddrFrom16(ipv4Loopback.As16())
	}
	err := unix.Connect(socket, sockaddr(netip.AddrPortFrom(via, x.catchPort)))
	if err != nil && !errors.Is(err, unix.EINPROGRESS) {
		return result(err)
	}
	if accepted, ok := x.accept(localAddress(socket).Port()); ok {
		go func() {
			if conn, err := adopt(accepted, net.FileConn); err == nil {
				serve(conn)
			}
		}()
	}
	return result(err)
}

// accept returns the connection that came from a port, and drops any other.
func (x *exchange) accept(from uint16) (int, bool) {
	for {
		const patience = 100 // Milliseconds. On loopback the handshake is over before connect returns.
		waiting := []unix.PollFd{{Fd: int32(x.catch), Events: unix.POLLIN}}
		if n, err := unix.Poll(waiting, patience); n == 0 && err == nil {
			return 0, false
		}
		fd, peer, err := unix.Accept4(x.catch, unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK)
		if errors.Is(err, unix.EMFILE) {
			return 0, false
		} else if err != nil {
			continue
		}
		if addrPort(peer).Port() == from {
			return fd, true
		}
		unix.Close(fd)
	}
}

// listen makes the call itself, so that the port is on the host by the time the server says it is up.
func (x *exchange) listen(c *call) answer {
	socket, ok := c.socket(x.network)
	if !ok {
		return proceed
	}
	defer unix.Close(socket)
	err := unix.Listen(socket, int(int32(c.args[1])))
	if err == nil {
		x.published.offer(localAddress(socket).Port())
	}
	return result(err)
}

var ipv4Loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})

func sockaddr(a netip.AddrPort) unix.Sockaddr {
	if a.Addr().Is4() {
		return &unix.SockaddrInet4{Addr: a.Addr().As4(), Port: int(a.Port())}
	}
	return &unix.SockaddrInet6{Addr: a.Addr().As16(), Port: int(a.Port())}
}

func addrPort(a unix.Sockaddr) netip.AddrPort {
	switch a := a.(type) {
	case *unix.SockaddrInet4:
		return netip.AddrPortFrom(netip.AddrFrom4(a.Addr), uint16(a.Port))
	case *unix.SockaddrInet6:
		return netip.AddrPortFrom(netip.AddrFrom16(a.Addr), uint16(a.Port))
	}
	return netip.AddrPort{}
}

func localAddress(socket int) netip.AddrPort {
	address, _ := unix.Getsockname(socket)
	return addrPort(address)
}
