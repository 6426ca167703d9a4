package gate

import (
	"context"
	"fmt"
	"net"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/net/dns/dnsmessage"

	"cplt/policy"
)

// longText does not fit in a datagram, or in one of a TXT record's strings.
var longText = strings.Repeat("x", 700)

// nameServer answers SRV and TXT queries for any name, and tells which it was asked for.
func nameServer(t *testing.T) (net.PacketConn, chan string) {
	pc := must(net.ListenPacket("udp", "127.0.0.1:0"))
	asked := make(chan string, 100)
	t.Cleanup(func() { pc.Close() })
	go func() {
		for buffer := make([]byte, 1500); ; {
			n, from, err := pc.ReadFrom(buffer)
			var m dnsmessage.Message
			if err != nil || m.Unpack(buffer[:n]) != nil {
				return
			}
			q := m.Questions[0]
			asked <- q.Name.String()
			var body dnsmessage.ResourceBody = &dnsmessage.SRVResource{
				Port: 27017, Target: dnsmessage.MustNewName("db1.ok.test."),
			}
			if q.Type == dnsmessage.TypeTXT {
				body = &dnsmessage.TXTResource{TXT: []string{longText[:250], longText[250:500], longText[500:]}}
			}
			m.Response, m.RecursionAvailable = true, true
			m.Answers = []dnsmessage.Resource{
				{Header: dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class}, Body: body},
			}
			_, _ = pc.WriteTo(must(m.Pack()), from)
		}
	}()
	return pc, asked
}

func TestRecordsAreLookedUpOnlyForGrantedNames(t *testing.T) {
	f := start(t, policy.Net{Allowed: []string{"ok.test"}, Blocked: []string{"bad.ok.test"}})
	server, asked := nameServer(t)
	f.resolver.dns = resolverAt(server)
	pc := must(net.ListenPacket("udp", "127.0.0.1:0"))
	go f.ServeDNS(pc)
	stream := serve(t, f.ServeDNSStream)
	inside := &net.Resolver{PreferGo: true, Dial: func(_ context.Context, network, _ string) (net.Conn, error) {
		if network == "tcp" {
			return net.Dial(network, fmt.Sprint("127.0.0.1:", stream))
		}
		return net.Dial(network, pc.LocalAddr().String())
	}}
	for _, c := range []struct{ name, fix string }{
		{"secret.other.test.", "cplt config set allow.domains secret.other.test"}, {"bad.ok.test.", ""},
	} {
		if _, found, _ := inside.LookupSRV(t.Context(), "db", "tcp", c.name); len(found) > 0 || len(asked) > 0 {
			t.Fatalf("%s was looked up", c.name)
		}
		if e := <-f.events; e.Passes() || e.Fix != c.fix {
			t.Errorf("%s was logged as %+v", c.name, e)
		}
	}
	_, found, err := inside.LookupSRV(t.Context(), "db", "tcp", "ok.test.")
	if len(found) != 1 || found[0].Target != "db1.ok.test." {
		t.Errorf("SRV: %v, %v", found, err)
	}
	if found, err := inside.LookupTXT(t.Context(), "ok.test."); len(found) != 1 || found[0] != longText {
		t.Errorf("TXT: %v, %v", found, err)
	}
}

// faltering fails every other Accept.
type faltering struct {
	net.Listener
	calls int
}

func (l *faltering) Accept() (net.Conn, error) {
	if l.calls++; l.calls%2 == 1 {
		return nil, syscall.ENOBUFS
	}
	return l.Listener.Accept()
}

func TestAListenerOutlastsAFailedAccept(t *testing.T) {
	f := start(t, policy.Net{})
	for want, serve := range map[string]func(net.Listener){"HTTP/1.": f.ServeProxy, "18": func(l net.Listener) {
		Accept(l, func(conn net.Conn) { count(conn); conn.Close() })
	}} {
		l := must(net.Listen("tcp", "127.0.0.1:0"))
		ended := make(chan struct{})
		go func() {
			serve(&faltering{Listener: l})
			l.Close()
			close(ended)
		}()
		for range 2 {
			conn := must(net.Dial("tcp", l.Addr().String())).(*net.TCPConn)
			fmt.Fprint(conn, "GET / HTTP/1.0\r\n\r\n")
			if got := finish(conn); !strings.HasPrefix(got, want) {
				t.Errorf("got %q", got)
			}
		}
		l.Close()
		<-ended
	}
}
