// Package broker holds the user's credentials outside the sandbox. It ends TLS
// for GitHub and the other hosts that need a login, judges each request by the
// guards' rules, and only then swaps the sandbox's stand-in for the real thing.
package broker

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"cplt/classify"
	"cplt/classify/host"
	"cplt/policy"
	"cplt/policy/snapshot/ipc"
	"cplt/report/event"
	"cplt/sandbox/broker/ca"
	"cplt/sandbox/broker/login"
	"cplt/sandbox/broker/standin"
	"cplt/sandbox/gate"
	"cplt/sandbox/live"
)

// Broker serves one session.
type Broker struct {
	policy  *policy.Policy // As at launch. What the user can widen is judged by rules.
	rules   *live.Rules
	gate    *gate.Gate
	record  event.Recorder
	logins  *login.Logins
	vault   standin.Vault
	own     string // The stand-in for the user's login, whichever that turns out to be.
	sites   sites
	learned learned

	authority *ca.Authority // Set by Start.
	tunnels   func() *http.Server
	branches  sync.Map // The identity of a remote to its default branch.
	plans     sync.Map // An Authorization header to the Copilot host of its account.

	open       context.Context // Ends with Close.
	close      context.CancelFunc
	refreshing sync.RWMutex // Read-locked while a new token is on its way to the host's file.
	refusals   classify.Repeats
	sshSlots   chan struct{} // Holds a value for each ssh that runs.
}

// New attaches a broker to a gate that is not serving yet. It touches no file.
func New(rules *live.Rules, g *gate.Gate, record event.Recorder) *Broker {
	p := rules.Now()
	b := &Broker{
		policy: p, rules: rules, gate: g, record: record,
		logins: login.New(p), own: standin.New(), sshSlots: make(chan struct{}, maxSSH),
	}
	b.sites.fill(p)
	b.vault.Found = b.sites.addGuest
	b.open, b.close = context.WithCancel(context.Background())
	b.tunnels = sync.OnceValue(func() *http.Server { return g.NewServer(b) })
	g.Intercept(b)
	return b
}

// Conceal swaps the secrets in a file's content for stand-ins that work through
// the broker. One for another host works if git config named that host at launch.
func (b *Broker) Conceal(content []byte) []byte { return b.vault.Conceal(content) }

// Reveal undoes Conceal, and fills in the token of a login made inside.
func (b *Broker) Reveal(content []byte) []byte { return b.vault.Reveal(content) }

// Close ends the programs that the broker runs. Call it once. Connections end with the gate.
func (b *Broker) Close() {
	b.close()
	b.refreshing.Lock()
	// A relay may be stuck on a pipe that the host holds open. Its ssh has been killed.
	patience := time.After(2 * time.Second)
	for range maxSSH {
		select {
		case b.sshSlots <- struct{}{}:
		case <-patience:
			return
		}
	}
}

// Claims reports whether the broker answers for a target.
func (b *Broker) Claims(t host.Target) bool {
	_, ok := b.sites.find(t)
	return ok
}

// ServeTunnel answers as the target would.
func (b *Broker) ServeTunnel(conn net.Conn, t host.Target) {
	s, _ := b.sites.find(t)
	if s.scheme == "https" {
		secure := tls.Server(conn, &tls.Config{
			GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
				return b.authority.Certificate(t.Name)
			},
			NextProtos: []string{"http/1.1"},
		})
		ctx, cancel := context.WithTimeout(b.open, time.Minute)
		defer cancel()
		if err := secure.HandshakeContext(ctx); err != nil {
			b.noteDistrust(t, err)
			conn.Close()
			return
		}
		conn = secure
	}
	gate.ServeConn(b.tunnels(), conn, s.scheme, t)
}

// serveSocket takes plain HTTP for https hosts, as gh sends it with http_unix_socket, and cplt's own calls.
func (b *Broker) serveSocket(w http.ResponseWriter, r *http.Request) {
	switch r.Host {
	case ipc.SSHHost:
		b.serveSSH(w, r)
	case ipc.SignHost:
		b.serveSign(w, r)
	case ipc.CheckHost:
		if t, err := host.Parse(r.FormValue("target"), 443); err == nil {
			_ = json.NewEncoder(w).Encode(b.gate.Check(r.Context(), t, r.FormValue("connect") == "true"))
		}
	default:
		r.URL.Scheme, r.URL.Host = "https", r.Host
		b.ServeHTTP(w, r)
	}
}

// ServeHTTP judges a request and passes it on.
func (b *Broker) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	t, err := gate.Locate(r)
	x := &exchange{Broker: b, w: w, r: r, target: t}
	if err != nil {
		x.say(http.StatusBadRequest, "cplt: "+err.Error())
		return
	}
	s, ok := b.sites.find(t)
	if !ok || s.scheme != r.URL.Scheme {
		dropRiskyHeaders(r.Header, true)
		x.forward(nil)
		return
	}
	x.site = s
	dropRiskyHeaders(r.Header, !s.api)
	if row, ok := x.issuer(); ok {
		x.issue(row)
		return
	}
	s.serve(x)
}

// dropRiskyHeaders removes those that would have a server read another request
// than was judged, or have net/http repeat a write.
func dropRiskyHeaders(header http.Header, allowWebSocket bool) {
	for name := range header {
		switch lower := strings.ReplaceAll(strings.ToLower(name), "_", "-"); lower {
		case "x-http-method-override", "x-http-method", "x-method-override", "x-original-url", "x-rewrite-url",
			"idempotency-key", "x-idempotency-key", "connection", "proxy-authorization":
			delete(header, name)
		}
	}
	if allowWebSocket && strings.EqualFold(header.Get("Upgrade"), "websocket") {
		header.Set("Connection", "Upgrade")
	}
}
