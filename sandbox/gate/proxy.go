package gate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"cplt/classify/host"
	"cplt/policy/display"
)

// ServeProxy answers CONNECT and plain HTTP proxy requests until the gate closes.
func (g *Gate) ServeProxy(l net.Listener) {
	_ = g.server().Serve(Persistent(l)) // Always an error, and there is no one to tell.
}

func (g *Gate) serveRequest(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodConnect {
		g.serveConnect(w, r)
		return
	}
	t, err := Locate(r)
	if err != nil {
		http.Error(w, "cplt: "+err.Error(), http.StatusBadRequest)
		return
	}
	fail := func(w http.ResponseWriter, r *http.Request, err error) {
		if r.Context().Err() != nil {
			panic(http.ErrAbortHandler) // Or the server would answer 200.
		}
		g.log.outcome(r.Method, t, err)
		if conn, _, hijackErr := http.NewResponseController(w).Hijack(); hijackErr == nil {
			answer(conn, t, err)
		}
	}
	switch err := g.preview(g.open, t); {
	case err != nil:
		fail(w, r.WithContext(g.open), err)
	case g.claimed(t):
		g.log.outcome(r.Method, t, nil)
		g.interceptor.ServeHTTP(w, r)
	default:
		g.keepPath(r, t)
		// The request's own context ends when the client has merely finished sending.
		g.Forward(w, r.WithContext(g.open), func(*http.Response) error {
			g.log.outcome(r.Method, t, nil)
			return nil
		}, fail)
	}
}

// keepPath has a path sent on as the client spelled it. Package url would escape such characters as "|".
func (g *Gate) keepPath(r *http.Request, t host.Target) {
	switch raw := r.URL.RawPath; {
	case raw == "" || raw == r.URL.EscapedPath():
	case g.viaUpstream(t) && !g.lists().Local(t):
		r.URL.Opaque = "//" + r.URL.Host + raw
	case !strings.HasPrefix(raw, "//"):
		r.URL.Opaque = raw
	}
}

func (g *Gate) serveConnect(w http.ResponseWriter, r *http.Request) {
	t, err := host.Parse(r.Host, 443)
	if err != nil {
		http.Error(w, "cplt: "+err.Error(), http.StatusBadRequest)
		return
	}
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	early, _ := buffered.Peek(buffered.Reader.Buffered())
	g.tunnel(WithPrefix(conn, early), t, "HTTP/1.1 200 Connection established\r\n\r\n", answer)
}

// tunnel joins conn to its target after sending the greeting, or calls fail.
func (g *Gate) tunnel(conn net.Conn, t host.Target, greeting string, fail func(net.Conn, host.Target, error)) {
	var far net.Conn
	var err error
	if g.claimed(t) {
		err = g.preview(g.open, t)
	} else {
		far, err = g.dial(g.open, t)
	}
	if err != nil {
		g.log.outcome(http.MethodConnect, t, err)
		fail(conn, t, err)
		return
	}
	if greeting != "" {
		_, _ = io.WriteString(conn, greeting) // A client that has left is noticed by the next read.
	}
	g.log.outcome(http.MethodConnect, t, nil)
	if far == nil {
		g.interceptor.ServeTunnel(conn, t)
		return
	}
	defer context.AfterFunc(g.open, func() { conn.Close(); far.Close() })()
	Relay(conn, far)
}

// answer writes an error as HTTP. Many clients show only the status line, so that says it all too.
func answer(conn net.Conn, t host.Target, err error) {
	status := Status(err)
	phrase := display.Text(fmt.Sprintf("cplt could not reach %s: %v", t, err))
	body := phrase + "\nThe sandbox allows this connection.\n"
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		phrase, body = "sandbox restriction: "+refusal.Explain(), refusal.Message()
	}
	fmt.Fprintf(conn, "HTTP/1.1 %d %s\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Length: %d\r\n"+
		"Connection: close\r\n\r\n%s",
		status, strings.Map(toASCII, phrase), len(body), body)
	linger(conn)
}

func toASCII(r rune) rune {
	if r > '~' {
		return '?'
	}
	return r
}

// linger closes a connection once the peer has had time to read: unread input would reset it.
func linger(conn net.Conn) {
	closeWrite(conn)
	_ = conn.SetReadDeadline(time.Now().Add(time.Second))
	_, _ = io.Copy(io.Discard, conn)
	conn.Close()
}

// Status is the HTTP status for an error from the gate.
func Status(err error) int {
	if _, refused := errors.AsType[*Refusal](err); refused {
		return http.StatusForbidden
	}
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		return http.StatusGatewayTimeout
	}
	return http.StatusBadGateway
}
