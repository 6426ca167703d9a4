//go:build stress && linux

package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"cplt/report"
	"cplt/sandbox/sandboxtest"
)

func TestStressTwentySessions(t *testing.T) {
	const sessions = 20
	w := stressWorld(t)
	repoOf := func(n int) string { return filepath.Join(w.Home, "src", []string{"A", "A", "B"}[n%3]) }
	// In the first round all wait for each other. In the others, some end while others start.
	for round := range 1 + scaled(10)/2 {
		var all sync.WaitGroup
		for n := range sessions {
			cmd := w.Command("cplt", "--allow-write", w.Hub, "exec", "--report", "--", "bash", "-ec", fmt.Sprintf(`
				touch %[1]s/up-%[2]d
				until [ $(ls %[1]s | grep -c up-) = %[3]d ]; do sleep 0.2; done
				git branch -q --track t%[4]d-%[2]d origin/main
				test "$(cat .env; cat .env.local 2>/dev/null)" = K=1
				test -z "$(git status --porcelain)"
				test -L .git/config
				test ! -w .git/commondir`, w.Hub, n, sessions, round))
			cmd.Dir = repoOf(n)
			all.Go(func() {
				time.Sleep(time.Duration(round*n) * 10 * time.Millisecond)
				out, err := cmd.CombinedOutput()
				if noRace(t, string(out)); err != nil || strings.Contains(string(out), "housekeeping") {
					t.Errorf("round %d, session %d: %v\n%s", round, n, err, out)
					_ = os.WriteFile(fmt.Sprint(w.Hub, "/up-", n), nil, 0o600)
				}
			})
		}
		all.Wait()
		for n := range sessions {
			w.Sh(t, fmt.Sprintf("git -C %s config branch.t%d-%d.merge", repoOf(n), round, n))
		}
		expectTidy(t, w, fmt.Sprint("after round ", round))
	}
}

// holdConnections opens them all, in one of three ways, and only then uses each.
const holdConnections = `
import os, resource, socket, sys
way, port, count = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
resource.setrlimit(resource.RLIMIT_NOFILE, (2 * count, 2 * count))
socket.setdefaulttimeout(60)
def connect():
    if way == "direct":
        return socket.create_connection(("127.0.0.1", port))
    s = socket.create_connection(("127.0.0.1", int(os.environ["HTTPS_PROXY"].split(":")[-1])))
    s.sendall(b"CONNECT localhost:%d HTTP/1.1\r\nHost: localhost\r\n\r\n" % port)
    head = b""
    while not head.endswith(b"\r\n\r\n"):
        head += s.recv(1) or sys.exit(head)
    assert b" 200 " in head, head
    return s
if way == "serve":
    server = socket.create_server(("127.0.0.1", port), backlog=count)
    for s in [server.accept()[0] for _ in range(count)]:
        s.sendall(s.makefile("rb").readline())
else:
    held = [connect() for _ in range(count)]
    for n, s in enumerate(held):
        s.sendall(b"%d\n" % n)
        assert s.makefile("rb").readline() == b"%d\n" % n
`

func TestStressAThousandConnections(t *testing.T) {
	const count, published = 1000, 18090
	sandboxtest.Need(t, "python3")
	w := stressWorld(t)
	if err := os.WriteFile(w.Dir+"/hold.py", []byte(holdConnections), 0o600); err != nil {
		t.Fatal(err)
	}
	port := echoServer(t)
	s := w.Start(t, "--allow-localhost", fmt.Sprint(port))
	sockets := func() int {
		return strings.Count(w.Sh(t, fmt.Sprintf("ls -l /proc/%d/fd 2>&1 || true", s.Cmd.Process.Pid)), "socket:")
	}
	idle := sockets()
	for _, way := range []string{"direct", "proxy"} {
		s.Sh(fmt.Sprint("python3 hold.py ", way, " ", port, " ", count))
	}

	s.Sh(fmt.Sprint("python3 hold.py serve ", published, " ", count, " &"))
	var held []net.Conn
	for len(held) < count {
		sandboxtest.Eventually(t, "the published port answers", func() bool {
			conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", published))
			if err == nil {
				fmt.Fprintln(conn, len(held))
				held = append(held, conn)
			}
			return err == nil
		})
	}
	t.Logf("the supervisor holds %d KiB with %d connections open", residentKiB(t, s.Cmd.Process.Pid), count)
	for n, conn := range held {
		_ = conn.SetDeadline(time.Now().Add(time.Minute))
		if line, err := bufio.NewReader(conn).ReadString('\n'); line != fmt.Sprintln(n) {
			t.Fatalf("connection %d to the published port gave %q, %v", n, line, err)
		}
		conn.Close()
	}
	// One more stays, through which the supervisor asks who listens on the host.
	sandboxtest.Eventually(t, "the supervisor has closed them all", func() bool { return sockets() <= idle+1 })
	noRace(t, s.End())
	if logged := total(lastReport(t, w).Hosts); logged != 2*count {
		t.Errorf("%d connections were logged, want %d", logged, 2*count)
	}
	expectTidy(t, w, "afterwards")
}

func echoServer(t *testing.T) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func(conn net.Conn) {
				defer conn.Close()
				_, _ = io.Copy(conn, bufio.NewReader(conn))
			}(conn)
		}
	}()
	return listener.Addr().(*net.TCPAddr).Port
}

func TestStressShimCalls(t *testing.T) {
	calls := scaled(scaled(100_000))
	w := stressWorld(t)
	s := w.Start(t)
	// Each call differs from the others, as nothing may be remembered of each.
	run := func(count int) int {
		noRace(t, s.Sh(fmt.Sprintf(
			`seq %d | xargs -P2 -n1 sh -c : & seq %[1]d | xargs -P2 -n1 git version >/dev/null; wait $!`, count/2)))
		return residentKiB(t, s.Cmd.Process.Pid)
	}
	warm, end := run(calls/5), run(calls-calls/5)
	t.Logf("the supervisor held %d KiB after %d calls, and %d KiB after %d", warm, calls/5, end, calls)
	if end > warm+4<<10 && !testing.Short() {
		t.Error("the supervisor's memory grows with the number of calls")
	}
	noRace(t, s.End())
	const sessionShell = 1
	if logged := total(lastReport(t, w).Repos[0].Commands); logged != calls+sessionShell {
		t.Errorf("%d commands were logged, want %d", logged, calls+sessionShell)
	}
	expectTidy(t, w, "afterwards")
}

func lastReport(t *testing.T, w *sandboxtest.World) (r report.Report) {
	t.Helper()
	if err := json.Unmarshal([]byte(w.Sh(t, "cplt report --json")), &r); err != nil {
		t.Fatal(err)
	}
	return r
}

func total(groups []*report.Group) (count int) {
	for _, group := range groups {
		count += group.Count
	}
	return count
}
