// Package gate is the sandbox's one way out. It judges each connection by name,
// resolves the name once, judges the addresses, and dials those addresses.
package gate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"slices"
	"sync"

	"cplt/classify/host"
	"cplt/report/event"
	"cplt/sandbox/live"
)

// Gate serves one session.
type Gate struct {
	rules            *live.Rules
	log              *logger
	allowed, blocked *listFile
	aliases          *listFile
	own              OwnServers // Nil where the sandbox shares the host's loopback.
	upstream         *url.URL   // Nil without an upstream proxy.
	interceptor      Interceptor
	roots            []byte
	resolver         resolver
	stub             stubNames

	callbacks struct {
		sync.Mutex
		early []uint16 // Expected before UseOwnServers, for the agent starts first.
	}

	server    func() *http.Server
	transport func() *http.Transport
	open      context.Context // Ends with Close.
	close     context.CancelFunc
}

// Interceptor answers in place of the hosts that it claims. The gate has admitted what it is given.
type Interceptor interface {
	Claims(t host.Target) bool
	// ServeTunnel takes over a connection.
	ServeTunnel(conn net.Conn, t host.Target)
	// ServeHTTP answers a plain request with an absolute URL.
	http.Handler
}

// OwnServers is what listens on the loopback of a sandbox with a network of its own.
type OwnServers interface {
	Listens(port uint16) bool
	Connect(port uint16) (net.Conn, error)
	// Publish shows a port on the host while something listens on it, whatever its number.
	Publish(port uint16)
}

// UseOwnServers has names for loopback reach the sandbox's own servers first. Call it before serving.
func (g *Gate) UseOwnServers(own OwnServers) {
	g.callbacks.Lock()
	defer g.callbacks.Unlock()
	g.own = own
	for _, port := range g.callbacks.early {
		own.Publish(port)
	}
}

// ExpectCallback lets the user's browser reach the port that a login is sent back to.
func (g *Gate) ExpectCallback(port uint16) {
	g.callbacks.Lock()
	defer g.callbacks.Unlock()
	if g.own != nil {
		g.own.Publish(port)
	} else if !slices.Contains(g.callbacks.early, port) {
		g.callbacks.early = append(g.callbacks.early, port)
	}
}

// New prepares a gate. It reads the list files and opens the log file.
func New(rules *live.Rules, record event.Recorder) (*Gate, error) {
	g, err := NewSilent(rules)
	if err == nil {
		g.log, err = openLog(rules.Now().Net, record)
	}
	if err != nil {
		return nil, err
	}
	return g, nil
}

// NewSilent prepares a gate that logs nothing, for questions outside a session.
func NewSilent(rules *live.Rules) (*Gate, error) {
	p := rules.Now()
	g := &Gate{rules: rules, aliases: openAliases(), log: &logger{record: func(event.Event) {}}}
	var err error
	if g.allowed, err = openList("proxy.allowed_domains", p.Net.AllowedFile); err != nil {
		return nil, err
	}
	if g.blocked, err = openList("proxy.blocked_domains", p.Net.BlockedFile); err != nil {
		return nil, err
	}
	if g.upstream, err = parseUpstream(p.Net.Upstream); err != nil {
		return nil, err
	}
	g.open, g.close = context.WithCancel(context.Background())
	g.server = sync.OnceValue(func() *http.Server { return g.NewServer(http.HandlerFunc(g.serveRequest)) })
	g.transport = sync.OnceValue(g.newTransport)
	return g, nil
}

// Intercept hands some hosts to i. Call it before serving.
func (g *Gate) Intercept(i Interceptor) { g.interceptor = i }

func (g *Gate) claimed(t host.Target) bool { return g.interceptor != nil && g.interceptor.Claims(t) }

// Close ends every listener and connection.
func (g *Gate) Close() {
	g.close()
	g.log.close()
}

type targetKey struct{}

// NewServer returns a server for the sandbox's requests that ends with the gate.
func (g *Gate) NewServer(handler http.Handler) *http.Server {
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: g.rules.Now().Net.Timeout,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          quiet(),

		DisableGeneralOptionsHandler: true,
	}
	context.AfterFunc(g.open, func() { server.Close() })
	server.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		if bound, ok := conn.(boundConn); ok {
			return context.WithValue(ctx, targetKey{}, bound.origin)
		}
		return ctx
	}
	return server
}

// quiet keeps net/http's remarks off the agent's terminal.
func quiet() *log.Logger { return log.New(io.Discard, "", 0) }

// ServeConn has a server from NewServer answer one connection that was made to scheme://t.
func ServeConn(server *http.Server, conn net.Conn, scheme string, t host.Target) {
	origin := url.URL{Scheme: scheme, Host: t.String()}
	_ = server.Serve(&oneConn{boundConn{conn, origin}, false}) // Always "closed", once the connection is taken.
}

// Locate makes a request's URL absolute and returns its target. The connection
// decides where it can, and the Host header may not name another host.
func Locate(r *http.Request) (host.Target, error) {
	if origin, ok := r.Context().Value(targetKey{}).(url.URL); ok {
		r.URL.Scheme, r.URL.Host = origin.Scheme, origin.Host
	} else if r.URL.Host == "" {
		return host.Target{}, errors.New("this is cplt's proxy: send CONNECT, or a request with an absolute URL")
	}
	t, err := host.ParseURL(r.URL.Scheme, r.URL.Host)
	if err != nil {
		return t, err
	}
	if named, err := host.Parse(r.Host, t.Port); r.Host != "" && (err != nil || named.Name != t.Name) {
		return t, fmt.Errorf("the Host header %.100q does not match the connection to %s", r.Host, t)
	}
	r.URL.Host = t.String()
	return t, nil
}

type boundConn struct {
	net.Conn
	origin url.URL
}

// oneConn is a listener that yields one connection.
type oneConn struct {
	conn  boundConn
	taken bool
}

func (l *oneConn) Accept() (net.Conn, error) {
	if l.taken {
		return nil, net.ErrClosed
	}
	l.taken = true
	return l.conn, nil
}

func (l *oneConn) Close() error   { return nil }
func (l *oneConn) Addr() net.Addr { return l.conn.LocalAddr() }
