package gate

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"cplt/classify/host"
	"cplt/policy"
	"cplt/report/event"
	"cplt/sandbox/live"
	"cplt/sandbox/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// serve answers each connection to a new port.
func serve(t testing.TB, each func(net.Conn)) uint16 {
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { l.Close() })
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			go func() {
				defer conn.Close()
				each(conn)
			}()
		}
	}()
	return uint16(l.Addr().(*net.TCPAddr).Port)
}

// count answers, once the client has finished, with how much it sent.
func count(conn net.Conn) {
	n, _ := io.Copy(io.Discard, conn)
	fmt.Fprint(conn, n)
}

type fixture struct {
	*Gate
	address string
	events  chan event.Event
}

// start opens the given ports of direct.test, which is on loopback.
func start(t testing.TB, n policy.Net, ports ...uint16) fixture {
	n.Ports, n.Private = ports, []string{"direct.test"}
	f := fixture{events: make(chan event.Event, 1)}
	f.Gate = must(New(live.NewRules(&policy.Policy{Net: n}), func(e event.Event) {
		select {
		case f.events <- e:
		default:
		}
	}))
	t.Cleanup(f.Close)
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	go f.ServeProxy(l)
	f.address = l.Addr().String()
	return f
}

func (f fixture) connect(name string, port uint16, early string) (*net.TCPConn, *http.Response) {
	conn := must(net.Dial("tcp", f.address)).(*net.TCPConn)
	fmt.Fprintf(conn, "CONNECT %s:%d HTTP/1.1\r\n\r\n%s", name, port, early)
	return conn, must(http.ReadResponse(bufio.NewReaderSize(conn, 512), &http.Request{Method: http.MethodConnect}))
}

func finish(conn *net.TCPConn) string {
	defer conn.Close()
	_ = conn.CloseWrite()
	return string(must(io.ReadAll(conn)))
}

func TestATunnelLosesNothing(t *testing.T) {
	port := serve(t, count)
	f := start(t, policy.Net{}, port)
	for _, early := range []string{"", "12345"} {
		conn, _ := f.connect("direct.test", port, early)
		for range 2 {
			must(conn.Write(make([]byte, 10_000_000)))
			time.Sleep(250 * time.Millisecond) // Lets a burst end.
		}
		if got := finish(conn); got != fmt.Sprint(20_000_000+len(early)) {
			t.Errorf("the server got %s bytes", got)
		}
	}
}

func TestPlainHTTP(t *testing.T) {
	port := serve(t, func(conn net.Conn) {
		r := must(http.ReadRequest(bufio.NewReader(conn)))
		fmt.Fprintf(conn, "HTTP/1.0 200 OK\r\n\r\n%s %d %q", r.RequestURI,
			must(io.Copy(io.Discard, r.Body)), r.Header["Proxy-Authorization"])
	})
	proxy := &url.URL{Scheme: "http", User: url.UserPassword("u", "p"), Host: start(t, policy.Net{}, port).address}
	client := http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(proxy)}}
	response := must(client.Post(fmt.Sprint("http://direct.test:", port, "/a%2Fb?c;d"),
		"", strings.NewReader(strings.Repeat("x", 1e7))))
	defer response.Body.Close()
	if got := string(must(io.ReadAll(response.Body))); got != "/a%2Fb?c;d 10000000 []" {
		t.Errorf("the server saw %q", got)
	}
}

func TestAThousandConnections(t *testing.T) {
	port := serve(t, count)
	f := start(t, policy.Net{}, port)
	conns := make([]*net.TCPConn, 1000)
	for i := range conns {
		conns[i], _ = f.connect("direct.test", port, "")
		must(conns[i].Write(make([]byte, i)))
	}
	for i, conn := range conns {
		if got := finish(conn); got != fmt.Sprint(i) {
			t.Fatalf("connection %d got %q", i, got)
		}
	}
}

func TestRefusalsAndFailuresDiffer(t *testing.T) {
	port := serve(t, func(net.Conn) { t.Error("a refused server was dialled") })
	f := start(t, policy.Net{}, port)
	for _, c := range []struct {
		name   string
		port   uint16
		status string
	}{
		{"private.test", port, "403 sandbox restriction: private.test resolves to the private address 127.0.0.1. (rule: proxy.allow_private_domains) This is refusal 1, which `cplt allow 1` lifts from outside. The operator can allow it with: cplt config set proxy.allow_private_domains private.test"},
		{"localhost", port, "403 sandbox restriction: Port"},
		{"direct.test", 443, "502 cplt could not reach direct.test:443"},
		{"unknown.test", 443, "502 cplt could not reach unknown.test:443: lookup"},
	} {
		conn, response := f.connect(c.name, c.port, "")
		conn.Close()
		e, refused := <-f.events, response.StatusCode == http.StatusForbidden
		if !strings.HasPrefix(response.Status, c.status) || e.Passes() == refused ||
			(e.Failure == "") != refused || e.Subject != fmt.Sprint(c.name, ":", c.port) {
			t.Errorf("%s: %s, logged as %+v", c.name, response.Status, e)
		}
	}
}

func TestUpstream(t *testing.T) {
	upstream := serve(t, func(conn net.Conn) {
		r := must(http.ReadRequest(bufio.NewReader(conn)))
		fmt.Fprint(conn, "HTTP/1.1 200 OK\r\n\r\n")
		count(conn)
		fmt.Fprint(conn, " ", r.Host, " ", r.Header.Get("Proxy-Authorization"))
	})
	port := serve(t, count)
	// Local DNS never answers.
	silent := must(net.ListenPacket("udp", "127.0.0.1:0"))
	defer silent.Close()
	f := start(t, policy.Net{
		Upstream: fmt.Sprint("http://u:p@127.0.0.1:", upstream), UpstreamNoProxy: []string{"direct.test"},
	}, port)
	f.resolver.dns = resolverAt(silent)

	began := time.Now()
	conn, _ := f.connect("ok.test", 443, "")
	if got := finish(conn); got != "0 ok.test:443 Basic dTpw" || time.Since(began) > dialTimeout/2 {
		t.Errorf("through the upstream: %q after %v", got, time.Since(began))
	}
	if conn, _ = f.connect("direct.test", port, ""); finish(conn) != "0" {
		t.Error("a host in NO_PROXY went through the upstream")
	}
	if conn, response := f.connect("private.test", 443, ""); conn.Close() == nil &&
		response.StatusCode != http.StatusForbidden {
		t.Error("a private name went to the upstream")
	}
}

func TestASilentUpstreamIsATimeout(t *testing.T) {
	f := start(t, policy.Net{Upstream: fmt.Sprint("127.0.0.1:", serve(t, count))})
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := f.dial(ctx, host.Target{Name: "ok.test", Port: 443}); Status(err) != http.StatusGatewayTimeout {
		t.Errorf("status %d for %v", Status(err), err)
	}
}

func resolverAt(server net.PacketConn) *net.Resolver {
	return &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("udp", server.LocalAddr().String())
	}}
}

func TestTheStubResolverLeadsBackToTheName(t *testing.T) {
	f := start(t, policy.Net{Blocked: []string{"bad.test"}})
	pc := must(net.ListenPacket("udp", "127.0.0.1:0"))
	go f.ServeDNS(pc)
	addrs := must(resolverAt(pc).LookupNetIP(t.Context(), "ip", "Bad.test."))
	port := serve(t, func(conn net.Conn) { f.ServeDirect(conn, netip.AddrPortFrom(addrs[0], 80)) })
	get := func() string {
		conn := must(net.Dial("tcp", fmt.Sprint("127.0.0.1:", port))).(*net.TCPConn)
		fmt.Fprint(conn, "GET / HTTP/1.0\r\n\r\n")
		return finish(conn)
	}
	if got := get(); !strings.Contains(got, "`bad.test:80` is not allowed") {
		t.Errorf("got %q", got)
	}
	for i := range 2 * maxNames {
		f.stub.addr(fmt.Sprint(i, ".test"))
	}
	if got := get(); len(f.stub.addrs) != maxNames || !strings.Contains(got, "is a private address") {
		t.Errorf("with %d names, a forgotten address gave %q", len(f.stub.addrs), got)
	}
}

func TestAListIsRereadAndTheLastGoodCopyKept(t *testing.T) {
	path := filepath.Join(t.TempDir(), "blocked")
	must(0, os.WriteFile(path, []byte("first.test"), 0o644))
	f := start(t, policy.Net{BlockedFile: path})
	for _, content := range []string{"second.test", "not a list at all"} {
		must(0, os.WriteFile(path, []byte(content), 0o644))
		f.blocked.checked = time.Time{}
		if !f.Judge(host.Target{Name: "first.test", Port: 443}).Passes() ||
			f.Judge(host.Target{Name: "second.test", Port: 443}).Passes() {
			t.Errorf("wrong list after %q", content)
		}
	}
}

// benchmark runs use on connections made straight to a server, and through the gate.
func benchmark(b *testing.B, use func(*net.TCPConn)) {
	port := serve(b, count)
	f := start(b, policy.Net{}, port)
	b.Run("direct", func(b *testing.B) {
		for b.Loop() {
			use(must(net.Dial("tcp", fmt.Sprint("direct.test:", port))).(*net.TCPConn))
		}
	})
	b.Run("gate", func(b *testing.B) {
		for b.Loop() {
			conn, _ := f.connect("direct.test", port, "")
			use(conn)
		}
	})
}

func BenchmarkNewConnection(b *testing.B) { benchmark(b, func(conn *net.TCPConn) { finish(conn) }) }

func BenchmarkTunnel256MiB(b *testing.B) {
	chunk := make([]byte, 1<<20)
	benchmark(b, func(conn *net.TCPConn) {
		for range 256 {
			must(conn.Write(chunk))
		}
		finish(conn)
	})
}

func TestPlainHTTPOutlastsAHalfClose(t *testing.T) {
	port := serve(t, func(conn net.Conn) {
		r := must(http.ReadRequest(bufio.NewReader(conn)))
		time.Sleep(100 * time.Millisecond)
		fmt.Fprint(conn, "HTTP/1.0 200 OK\r\n\r\nfor ", r.Header.Get("X-Forwarded-For"))
	})
	conn := must(net.Dial("tcp", start(t, policy.Net{}, port).address)).(*net.TCPConn)
	fmt.Fprintf(conn, "GET http://direct.test:%d/ HTTP/1.0\r\nX-Forwarded-For: me\r\n\r\n", port)
	if got := finish(conn); !strings.HasSuffix(got, "for me") {
		t.Errorf("got %q", got)
	}
}

func TestPlainHTTPKeepsThePathsSpelling(t *testing.T) {
	port := serve(t, func(conn net.Conn) {
		fmt.Fprint(conn, "HTTP/1.0 200 OK\r\n\r\n", must(http.ReadRequest(bufio.NewReader(conn))).RequestURI)
	})
	f := start(t, policy.Net{Upstream: fmt.Sprint("127.0.0.1:", port), UpstreamNoProxy: []string{"direct.test"}}, port)
	for origin, want := range map[string]string{
		fmt.Sprint("http://direct.test:", port): "\n/a|b%7C^?c|d",
		"http://ok.test:80":                     "\nhttp://ok.test:80/a|b%7C^?c|d",
	} {
		conn := must(net.Dial("tcp", f.address)).(*net.TCPConn)
		fmt.Fprintf(conn, "GET %s/a|b%%7C^?c|d HTTP/1.0\r\n\r\n", origin)
		if got := finish(conn); !strings.HasSuffix(got, want) {
			t.Errorf("got %q", got)
		}
	}
}
