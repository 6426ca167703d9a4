package e2e

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"

	"cplt/sandbox/sandboxtest"
)

// Each network grant, proposed by a repository, changes what a sandboxed process reaches once it is approved.
func TestApprovedNetworkGrantsTakeEffect(t *testing.T) {
	sandboxtest.Need(t, "curl")
	// The server stands in for a local service, a daemon and the upstream proxy.
	serve := func(t *testing.T, network, address string) string {
		listener, err := net.Listen(network, address)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { listener.Close() })
		go http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { //nolint:errcheck // It ends with the listener.
			if r.Method != http.MethodConnect {
				fmt.Fprint(w, "reached")
				return
			}
			conn, buffered, _ := http.NewResponseController(w).Hijack()
			defer conn.Close()
			fmt.Fprint(conn, "HTTP/1.1 200 OK\r\n\r\n")
			_, _ = http.ReadRequest(buffered.Reader)
			fmt.Fprint(conn, "HTTP/1.0 200 OK\r\n\r\nreached")
		}))
		return listener.Addr().String()
	}
	for _, c := range []struct{ grant, flags, curl string }{
		{"allow.localhost $PORT", "", "http://127.0.0.1:$PORT"},
		{"sandbox.allow_localhost_any true", "", "http://127.0.0.1:$PORT"},
		{"allow.socket ~/daemon.sock", "", "--unix-socket ~/daemon.sock http://daemon"},
		{"allow.ports 8443", "", "--proxytunnel --proxy \\$HTTPS_PROXY http://site.test:8443"},
		{"allow.domains site.test", "--allow-port 8443 --allowed-domains ~/hosts",
			"--proxytunnel --proxy \\$HTTPS_PROXY http://site.test:8443"},
	} {
		key, _, _ := strings.Cut(c.grant, " ")
		t.Run(key, func(t *testing.T) {
			t.Parallel()
			w := sandboxtest.New(t)
			_, port, _ := net.SplitHostPort(serve(t, "tcp", "127.0.0.1:0"))
			w.Env = append(w.Env, "PORT="+port, "DOCKER_HOST=unix://"+serve(t, "unix", w.Home+"/daemon.sock"))
			out := w.Sh(t, `
				try() { cplt --proxy-upstream 127.0.0.1:$PORT `+c.flags+
				` exec -c "curl -fsm 5 `+c.curl+`" || printf refused; }
				echo other.test > ~/hosts
				cplt config set --repo `+c.grant+` --force; git add .; git commit -qm grant
				try; cplt trust accept `+key+` >&2; try`)
			if out != "refusedreached" {
				t.Error(out)
			}
		})
	}
}
