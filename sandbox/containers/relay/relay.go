// Package relay is cplt as a container: the one member of a session's networks that leads anywhere.
// It holds no rules. It hands DNS queries and connections to the supervisor over its standard
// input and output, and dials the containers' published ports for it.
package relay

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"time"

	"github.com/hashicorp/yamux"

	"cplt/sandbox/gate"
)

// Program is the path by which cplt runs as the relay. Its arguments are the ports to listen on.
const Program = "/cplt-relay"

// Kind says what a stream carries.
type Kind byte

// The kinds of stream, and the address that opens each.
const (
	Inbound  Kind = iota // To the relay: the container's port to dial.
	Outbound             // From it: the client, and the port that it dialled.
	Query                // From it: the client of a DNS query.
)

// Open starts a stream.
func Open(session *yamux.Session, kind Kind, address netip.AddrPort) (net.Conn, error) {
	ip := address.Addr().Unmap()
	if !ip.Is4() {
		return nil, fmt.Errorf("%s is not an IPv4 address", ip)
	}
	stream, err := session.Open()
	if err == nil {
		heading := binary.BigEndian.AppendUint16(append([]byte{byte(kind)}, ip.AsSlice()...), address.Port())
		_, err = stream.Write(heading)
	}
	return timed{stream}, err
}

// timed is a stream that reports a passed deadline as other connections do.
type timed struct{ net.Conn }

func (t timed) Read(p []byte) (int, error) {
	n, err := t.Conn.Read(p)
	if errors.Is(err, yamux.ErrTimeout) {
		err = os.ErrDeadlineExceeded
	}
	return n, err
}

// Serve hands each stream that the other side opens to handle, which closes it, until the session ends.
func Serve(session *yamux.Session, handle func(net.Conn, Kind, netip.AddrPort)) {
	for {
		stream, err := session.Accept()
		if err != nil {
			return
		}
		go func() {
			var head [7]byte
			if _, err := io.ReadFull(stream, head[:]); err != nil {
				stream.Close()
				return
			}
			address := netip.AddrPortFrom(netip.AddrFrom4([4]byte(head[1:])), binary.BigEndian.Uint16(head[5:]))
			handle(timed{stream}, Kind(head[0]), address)
		}()
	}
}

// Config suits both sides. No timer may end a session, since a laptop sleeps.
func Config() *yamux.Config {
	config := yamux.DefaultConfig()
	config.EnableKeepAlive = false
	config.StreamOpenTimeout = 0
	config.StreamCloseTimeout = 0
	config.ConnectionWriteTimeout = time.Minute
	config.MaxStreamWindowSize = 1 << 20
	config.LogOutput = io.Discard
	return config
}

func init() {
	if len(os.Args) == 0 || os.Args[0] != Program {
		return
	}
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func run(ports []string) error {
	resolver, err := net.ListenUDP("udp4", &net.UDPAddr{Port: 53})
	if err != nil {
		return err
	}
	var listeners []net.Listener
	for _, port := range ports {
		listener, err := net.Listen("tcp4", ":"+port)
		if err != nil {
			return err
		}
		listeners = append(listeners, listener)
	}
	session, err := yamux.Server(struct {
		io.Reader
		io.WriteCloser
	}{os.Stdin, os.Stdout}, Config())
	if err != nil {
		return err
	}
	go serveDNS(session, resolver)
	for _, listener := range listeners {
		go gate.Accept(listener, func(conn net.Conn) { passOn(session, conn) })
	}
	Serve(session, func(stream net.Conn, _ Kind, address netip.AddrPort) {
		conn, err := net.DialTimeout("tcp4", address.String(), 10*time.Second) //nolint:forbidigo // A container beside it.
		if err != nil {
			stream.Close()
			return
		}
		gate.Relay(stream, conn)
	})
	return nil
}

func passOn(session *yamux.Session, conn net.Conn) {
	client := conn.RemoteAddr().(*net.TCPAddr).AddrPort()
	dialled := conn.LocalAddr().(*net.TCPAddr).AddrPort()
	stream, err := Open(session, Outbound, netip.AddrPortFrom(client.Addr(), dialled.Port()))
	if err != nil {
		conn.Close()
		return
	}
	gate.Relay(conn, stream)
}

// MaxMessage is the size of the largest DNS query or answer.
const MaxMessage = 1500

func serveDNS(session *yamux.Session, resolver *net.UDPConn) {
	for {
		query := make([]byte, MaxMessage)
		n, client, err := resolver.ReadFromUDPAddrPort(query)
		if err != nil {
			continue
		}
		go func() {
			stream, err := Open(session, Query, client)
			if err != nil {
				return
			}
			_, _ = stream.Write(query[:n]) // The client asks again.
			stream.Close()
			if answer, _ := io.ReadAll(stream); len(answer) > 0 {
				_, _ = resolver.WriteToUDPAddrPort(answer, client)
			}
		}()
	}
}
