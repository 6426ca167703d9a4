package linux

import (
	"encoding/binary"
	"net/netip"
	"sync"

	"golang.org/x/sys/unix"
)

// listeners asks the kernel who listens on a network's loopback, without connecting to anyone.
type listeners struct {
	mutex sync.Mutex
	fd    int // A sock_diag socket in that network.
}

func hostListeners() *listeners {
	fd, _ := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	return &listeners{fd: fd}
}

// find returns the loopback address at which a port answers, or an invalid one.
func (l *listeners) find(port uint16) netip.AddrPort {
	for _, address := range []netip.Addr{ipv4Loopback, netip.IPv6Loopback()} {
		if server := netip.AddrPortFrom(address, port); l.answers(server) {
			return server
		}
	}
	return netip.AddrPort{}
}

// answers looks up the socket that would get a connection to server. See sock_diag(7).
func (l *listeners) answers(server netip.AddrPort) bool {
	var request [unix.SizeofNlMsghdr + 56]byte
	binary.NativeEndian.PutUint32(request[0:], uint32(len(request)))
	binary.NativeEndian.PutUint16(request[4:], unix.SOCK_DIAG_BY_FAMILY)
	binary.NativeEndian.PutUint16(request[6:], unix.NLM_F_REQUEST)
	query := request[unix.SizeofNlMsghdr:] // struct inet_diag_req_v2
	query[0], query[1] = unix.AF_INET6, unix.IPPROTO_TCP
	if server.Addr().Is4() {
		query[0] = unix.AF_INET
	}
	binary.BigEndian.PutUint16(query[8:], server.Port())
	copy(query[12:], server.Addr().AsSlice())
	const anyCookie = ^uint64(0)
	binary.NativeEndian.PutUint64(query[48:], anyCookie)

	l.mutex.Lock()
	defer l.mutex.Unlock()
	var reply [1024]byte
	if _, err := unix.Write(l.fd, request[:]); err != nil {
		return false
	}
	n, _ := unix.Read(l.fd, reply[:])
	return n >= unix.SizeofNlMsghdr && binary.NativeEndian.Uint16(reply[4:]) == unix.SOCK_DIAG_BY_FAMILY
}
