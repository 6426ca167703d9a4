package warden

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"
)

// network is a loopback interface and nothing else. The supervisor serves the
// sockets that are made here, from its own network.
type network struct{ catch, resolver, diag int }

// ResolverAddress is where the sandbox sends its DNS queries.
var ResolverAddress = [4]byte{127, 0, 0, 53}

// ownAddress makes the machine look connected, without which AI_ADDRCONFIG lookups fail.
var ownAddress = []byte{198, 18, 0, 1}

func (n *network) prepare() (err error) {
	n.resolver, err = unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return err
	}
	loopback, _ := unix.NewIfreq("lo")
	loopback.SetUint16(unix.IFF_UP)
	alias, _ := unix.NewIfreq("lo:0")
	err = errors.Join(
		unix.IoctlIfreq(n.resolver, unix.SIOCSIFFLAGS, loopback),
		alias.SetInet4Addr(ownAddress),
		unix.IoctlIfreq(n.resolver, unix.SIOCSIFADDR, alias),
		unix.Bind(n.resolver, &unix.SockaddrInet4{Addr: ResolverAddress, Port: 53}),
	)
	if err != nil {
		return err
	}
	if n.catch, err = listenTCP(unix.AF_INET6, &unix.SockaddrInet6{}); errors.Is(err, unix.EAFNOSUPPORT) {
		n.catch, err = listenTCP(unix.AF_INET, &unix.SockaddrInet4{})
	}
	if err != nil {
		return err
	}
	n.diag, err = unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	return err
}

func (n *network) listen(proxyPort uint16, reply *Reply) error {
	proxy, err := listenTCP(unix.AF_INET, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: int(proxyPort)})
	if err != nil {
		return fmt.Errorf("listening on proxy port %d: %w", proxyPort, err)
	}
	reply.attach(ProxySocket, proxy)
	reply.attach(CatchSocket, n.catch)
	reply.attach(ResolverSocket, n.resolver)
	reply.attach(DiagSocket, n.diag)
	return nil
}

func listenTCP(family int, address unix.Sockaddr) (int, error) {
	fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return 0, err
	}
	if err := unix.Bind(fd, address); err != nil {
		return fd, err
	}
	return fd, unix.Listen(fd, unix.SOMAXCONN)
}
