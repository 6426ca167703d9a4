package gate

import (
	"bufio"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"

	"cplt/classify/host"
	"cplt/policy/config"
)

// parseUpstream keeps the URL out of its error, since it may hold a password.
func parseUpstream(raw string) (*url.URL, error) {
	if raw == "" {
		return nil, nil
	}
	upstream, err := config.ProxyURL(raw)
	if err != nil {
		return nil, errors.New("proxy.upstream (or HTTPS_PROXY) must look like http://[user:password@]host:port")
	}
	upstream.Host = net.JoinHostPort(upstream.Hostname(), cmp.Or(upstream.Port(), "80"))
	return upstream, nil
}

func (g *Gate) viaUpstream(t host.Target) bool {
	return g.upstream != nil && !t.Loopback() && !host.Matches(t.Name, g.rules.Now().Net.UpstreamNoProxy)
}

func (g *Gate) dialUpstream(ctx context.Context) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", g.upstream.Host)
	if err != nil {
		return nil, fmt.Errorf("the upstream proxy does not answer: %w", err)
	}
	return conn, nil
}

func (g *Gate) connectUpstream(ctx context.Context, t host.Target) (net.Conn, error) {
	conn, err := g.dialUpstream(ctx)
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	request := &http.Request{
		Method: http.MethodConnect, URL: &url.URL{Opaque: t.String()}, Host: t.String(), Header: http.Header{},
	}
	if user := g.upstream.User; user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization",
			"Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	reader := bufio.NewReader(conn)
	_ = request.Write(conn) // A failure shows in the read.
	response, err := http.ReadResponse(reader, request)
	switch {
	case !stop():
		err = fmt.Errorf("the upstream proxy is too slow: %w", ctx.Err())
	case err != nil:
		err = fmt.Errorf("the upstream proxy gave no answer: %w", err)
	case response.StatusCode != http.StatusOK:
		err = fmt.Errorf("the upstream proxy answered %.200s", response.Status)
	default:
		early, _ := reader.Peek(reader.Buffered())
		return WithPrefix(conn, early), nil
	}
	conn.Close()
	return nil, err
}
