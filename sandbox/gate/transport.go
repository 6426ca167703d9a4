package gate

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync"
	"time"

	"cplt/classify/host"
)

// Transport makes requests under the gate's rules, and verifies TLS against the host's roots.
func (g *Gate) Transport() http.RoundTripper { return admitting{g} }

// admitting admits each request, also one that reuses a connection, and hands its route on to the transport.
type admitting struct{ *Gate }

type routeKey struct{}

func (g admitting) RoundTrip(r *http.Request) (*http.Response, error) {
	t, err := host.ParseURL(r.URL.Scheme, r.URL.Host)
	var admitted route
	if err == nil {
		admitted, err = g.admit(r.Context(), t)
	}
	if err != nil {
		if r.Body != nil {
			r.Body.Close()
		}
		return nil, err
	}
	return g.transport().RoundTrip(r.WithContext(context.WithValue(r.Context(), routeKey{}, admitted)))
}

// Trust adds roots, as PEM, to the system's. Call it before serving.
func (g *Gate) Trust(roots []byte) { g.roots = roots }

func (g *Gate) newTransport() *http.Transport {
	transport := &http.Transport{
		Proxy: func(r *http.Request) (*url.URL, error) {
			if r.Context().Value(routeKey{}).(route).upstream && r.URL.Scheme == "http" {
				return g.upstream, nil
			}
			return nil, nil
		},
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
			if g.upstream != nil && address == g.upstream.Host {
				return g.dialUpstream(ctx)
			}
			return g.connect(ctx, ctx.Value(routeKey{}).(route))
		},
		DisableCompression:    true,
		MaxIdleConnsPerHost:   16,
		IdleConnTimeout:       30 * time.Second,
		TLSHandshakeTimeout:   dialTimeout,
		ResponseHeaderTimeout: responseTimeout,
	}
	if len(g.roots) > 0 {
		if pool, err := x509.SystemCertPool(); err == nil && pool.AppendCertsFromPEM(g.roots) {
			transport.TLSClientConfig = &tls.Config{RootCAs: pool}
		}
	}
	context.AfterFunc(g.open, transport.CloseIdleConnections)
	return transport
}

// Forward sends a located request on and streams the response back, unbuffered.
func (g *Gate) Forward(
	w http.ResponseWriter, r *http.Request,
	inspect func(*http.Response) error, fail func(http.ResponseWriter, *http.Request, error),
) {
	// Without this, the first byte of an early response would discard the rest of the upload.
	_ = http.NewResponseController(w).EnableFullDuplex()
	proxy := httputil.ReverseProxy{
		Rewrite:   keepAsSent,
		Transport: g.Transport(), FlushInterval: -1, BufferPool: &buffers,
		ModifyResponse: inspect, ErrorHandler: fail, ErrorLog: quiet(),
	}
	proxy.ServeHTTP(w, r)
}

// keepAsSent undoes what ReverseProxy does for a server's sake.
func keepAsSent(p *httputil.ProxyRequest) {
	p.Out.URL.RawQuery = p.In.URL.RawQuery
	for _, name := range []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
		if values := p.In.Header[name]; values != nil {
			p.Out.Header[name] = values
		}
	}
}

type buffer = [64 << 10]byte

type bufferPool struct{ pool sync.Pool }

var buffers bufferPool

func (p *bufferPool) Get() []byte {
	if b, ok := p.pool.Get().(*buffer); ok {
		return b[:]
	}
	return new(buffer)[:]
}

func (p *bufferPool) Put(b []byte) { p.pool.Put((*buffer)(b)) }
