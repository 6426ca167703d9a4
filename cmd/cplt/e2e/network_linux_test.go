package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"cplt/sandbox/sandboxtest"
)

func TestLoopbackNamesReachTheAgentsServerAndGrantedPorts(t *testing.T) {
	t.Parallel()
	w := sandboxtest.New(t)
	own := httptest.NewServer(
		http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "the host's") }))
	defer own.Close()
	_, port, _ := strings.Cut(strings.TrimPrefix(own.URL, "http://"), ":")
	s := w.Start(t)
	serve(t, s, 18090)
	for _, name := range []string{"repo.test", "tenant.localhost", "$(uname -n)"} {
		for _, proxy := range []string{"--noproxy '*'", "--noproxy ''", "--noproxy '' -p"} {
			contains(t, s.Sh(fmt.Sprintf("curl -fsS %s http://%s:18090/README.md", proxy, name)), "# a")
			got := s.Try(fmt.Sprintf("curl -sS %s http://%s:%s", proxy, name, port)).Stdout
			if strings.Contains(got, "the host's\n") || got == "the host's" {
				t.Errorf("%s %s reached the host", proxy, name)
			}
		}
	}
	contains(t, s.Sh("curl -s http://repo.test:"+port), "cplt config set --local allow.localhost "+port)
	s = w.Start(t, "--allow-localhost", port)
	got := s.Sh("curl -fsS http://repo.test:" + port + "; curl -fsS --noproxy '*' http://repo.test:" + port)
	if got != "the host'sthe host's" {
		t.Errorf("with the port granted: %s", got)
	}
}

func TestListeningOnAPortOfTheHostsIsNoRefusal(t *testing.T) {
	t.Parallel()
	w := sandboxtest.New(t)
	sandboxtest.Need(t, "python3")
	port := greeter(t, "127.0.0.1:0", "the host's")
	w.Sh(t, fmt.Sprintf(`S python3 -c 'import socket; socket.socket(type=socket.SOCK_DGRAM).connect(("127.0.0.1", %d))'`, port))
	if report := w.Sh(t, "cplt report"); strings.Contains(report, "allow.localhost") {
		t.Errorf("the report:\n%s", report)
	}
}

// underSignals connects and listens while a timer fires every 2 ms, and prints how many of the calls failed.
const underSignals = `
import signal, socket, sys
signal.signal(signal.SIGALRM, lambda *_: None)
signal.siginterrupt(signal.SIGALRM, sys.argv[2] == "interrupt")
signal.setitimer(signal.ITIMER_REAL, 0.002, 0.002)
failed = 0
for _ in range(int(sys.argv[1])):
    with socket.socket() as server, socket.socket() as client:
        try:
            server.bind(("127.0.0.1", 0)); server.listen(); client.connect(server.getsockname()); client.send(b"x")
        except OSError:
            failed += 1
signal.setitimer(signal.ITIMER_REAL, 0)
print(failed)
`

func TestARestartingSignalFailsNoCall(t *testing.T) {
	t.Parallel()
	sandboxtest.Need(t, "python3")
	out, err := sandboxtest.New(t).Command("cplt", "exec", "--",
		"python3", "-c", underSignals, "2000", "restart").CombinedOutput()
	if string(out) != "0\n" {
		t.Errorf("calls that failed: %s (%v)", out, err)
	}
}

func BenchmarkCallsThatASignalFails(b *testing.B) {
	const pairs = 20000
	w, failed := sandboxtest.New(b), 0
	for b.Loop() {
		out, err := w.Command("cplt", "exec", "--", "python3",
			"-c", underSignals, fmt.Sprint(pairs), "interrupt").Output()
		var count int
		if _, scanErr := fmt.Sscan(string(out), &count); scanErr != nil {
			b.Fatal(err, scanErr)
		}
		failed += count
	}
	b.ReportMetric(100*float64(failed)/float64(2*pairs*b.N), "%failed")
}
