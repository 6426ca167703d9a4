package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"strings"
	"testing"

	"cplt/sandbox/sandboxtest"
)

// greeter listens on the host, and tells each client its name.
func greeter(t *testing.T, address, name string) int {
	t.Helper()
	listener, err := net.Listen("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			fmt.Fprintln(conn, name)
			conn.Close()
		}
	}()
	return listener.Addr().(*net.TCPAddr).Port
}

func greeting(host string, port int) string { return fmt.Sprintf("cat < /dev/tcp/%s/%d", host, port) }

func fetch(address string) string {
	response, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Get(
		"http://" + address + "/README.md")
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

// serve starts a web server in the session, and waits until it answers there.
func serve(t *testing.T, s *sandboxtest.Live, port int) {
	t.Helper()
	sandboxtest.Need(t, "python3")
	s.Sh(fmt.Sprintf("python3 -m http.server %d --bind 127.0.0.1 >/dev/null 2>&1 &", port))
	sandboxtest.Eventually(t, "the server answers inside", func() bool {
		return s.Try(fmt.Sprintf("curl -fs http://localhost:%d/README.md", port)).Code == 0
	})
}

func TestOnlyGrantedHostServicesAreReached(t *testing.T) {
	t.Parallel()
	w := sandboxtest.New(t)
	granted := greeter(t, "127.0.0.1:0", "granted")
	other := greeter(t, ":0", "other")
	s := w.Start(t, "--allow-localhost", fmt.Sprint(granted))
	for _, host := range []string{"127.0.0.1", "localhost", "::1"} {
		contains(t, s.Sh(greeting(host, granted)), "granted")
		contains(t, s.Try(greeting(host, other)).Stdout, "refused")
	}
	s.End()
	contains(t, w.Sh(t, "cplt report"), fmt.Sprint("allow.localhost ", other))

	// As Testcontainers needs: a port that the host opens during the session.
	s = w.Start(t, "--allow-localhost-any")
	contains(t, s.Sh(greeting("127.0.0.1", greeter(t, "127.0.0.1:0", "late"))), "late")
}

func TestADevServerAppearsOnTheHost(t *testing.T) {
	t.Parallel()
	s := sandboxtest.New(t).Start(t, "--allow-localhost", "18080")
	serve(t, s, 18080)
	for _, host := range []string{"127.0.0.1", "[::1]"} {
		contains(t, fetch(host+":18080"), "# a")
	}
	s.Sh("kill %1")
	sandboxtest.Eventually(t, "the port is free again", func() bool {
		listener, err := net.Listen("tcp", "127.0.0.1:18080")
		return err == nil && listener.Close() == nil
	})
}

func TestTheAgentCannotPoseAsAHostService(t *testing.T) {
	t.Parallel()
	w := sandboxtest.New(t)
	s := w.Start(t)
	greeter(t, "[::1]:18081", "the user's own")
	for _, port := range []int{27017, 45678, 18081} {
		serve(t, s, port)
		if page := fetch(fmt.Sprint("127.0.0.1:", port)); strings.Contains(page, "# a") {
			t.Errorf("port %d was published", port)
		}
	}
	s.End()
	contains(t, w.Sh(t, "cplt report --json"), "expect a database")
}

func TestAForgeOnLocalhostIsBrokered(t *testing.T) {
	t.Parallel()
	w := sandboxtest.New(t)
	backend := &cgi.Handler{
		Path: sandboxtest.Need(t, "git"), Args: []string{"http-backend"}, Dir: "/",
		Env: []string{"GIT_PROJECT_ROOT=" + w.Hub, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=me"},
	}
	forge := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "made-up" {
			reply.Header().Set("WWW-Authenticate", "Basic")
			reply.WriteHeader(http.StatusUnauthorized)
			return
		}
		r.TransferEncoding = nil // Package cgi refuses chunks that it has already joined.
		backend.ServeHTTP(reply, r)
	}))
	defer forge.Close()
	w.Sh(t,
		`echo 'echo username=me; echo password=made-up' > ~/helper; git config --global credential.helper '!sh ~/helper'
		git remote set-url origin `+forge.URL+`/o/a.git; git commit -q --allow-empty -m x`)
	s := w.Start(t, "--allow-localhost", fmt.Sprint(forge.Listener.Addr().(*net.TCPAddr).Port))
	s.Sh("git push origin HEAD:topic")
	contains(t, s.Try("/usr/bin/git push origin main").Stdout, "remote rejected")
	w.Sh(t, `cd $HUB/o/a.git; test $(git rev-parse topic~) = $(git rev-parse main)`)
}
