package gate

import (
	"context"
	"net"
	"net/netip"
	"sync"

	"golang.org/x/net/dns/dnsmessage"

	"cplt/classify/host"
)

// ServeDNS is the sandbox's resolver, until the gate closes. It sends no query
// on: each name gets an address that ServeDirect turns back into the name.
func (g *Gate) ServeDNS(pc net.PacketConn) {
	defer context.AfterFunc(g.open, func() { pc.Close() })()
	buf := make([]byte, 1500)
	for {
		n, from, err := pc.ReadFrom(buf)
		if err != nil {
			return
		}
		if reply, err := g.stub.reply(buf[:n]); err == nil {
			_, _ = pc.WriteTo(reply, from) // The client asks again.
		}
	}
}

func (s *stubNames) reply(query []byte) ([]byte, error) {
	var parser dnsmessage.Parser
	header, err := parser.Start(query)
	if err != nil {
		return nil, err
	}
	question, err := parser.Question()
	if err != nil {
		return nil, err
	}
	reply := dnsmessage.Message{
		Header:    dnsmessage.Header{ID: header.ID, Response: true, RecursionDesired: header.RecursionDesired, RecursionAvailable: true},
		Questions: []dnsmessage.Question{question},
	}
	t, err := host.Parse(question.Name.String(), 443)
	if _, literal := t.Addr(); err != nil || literal || host.Matches(t.Name, []string{"invalid", "in-addr.arpa", "ip6.arpa"}) {
		reply.RCode = dnsmessage.RCodeNameError
	} else if question.Type == dnsmessage.TypeA {
		a := [4]byte{127, 0, 0, 1}
		if !t.Loopback() {
			a = s.addr(t.Name).As4()
		}
		reply.Answers = []dnsmessage.Resource{{
			Header: dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET, TTL: 60},
			Body:   &dnsmessage.AResource{A: a},
		}}
	}
	return reply.Pack()
}

// The addresses are those of 198.18.0.0/15 from 198.18.0.2. Far fewer names are
// kept than there are addresses, so a forgotten address fails instead of leading elsewhere.
const (
	stubAddrs = 1<<17 - 3
	maxNames  = 8192
)

type stubNames struct {
	mu     sync.Mutex
	issued int
	addrs  map[string]netip.Addr
	names  map[netip.Addr]string
}

func stubAddr(serial int) netip.Addr {
	n := serial%stubAddrs + 2
	return netip.AddrFrom4([4]byte{198, byte(18 + n>>16), byte(n >> 8), byte(n)})
}

func (s *stubNames) addr(name string) netip.Addr {
	s.mu.Lock()
	defer s.mu.Unlock()
	if addr, ok := s.addrs[name]; ok {
		return addr
	}
	if s.issued == 0 {
		s.addrs, s.names = map[string]netip.Addr{}, map[netip.Addr]string{}
	} else if s.issued >= maxNames {
		oldest := stubAddr(s.issued - maxNames)
		delete(s.addrs, s.names[oldest])
		delete(s.names, oldest)
	}
	addr := stubAddr(s.issued)
	s.issued++
	s.addrs[name], s.names[addr] = addr, name
	return addr
}

func (s *stubNames) name(addr netip.Addr) (string, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	name, ok := s.names[addr]
	return name, ok
}
