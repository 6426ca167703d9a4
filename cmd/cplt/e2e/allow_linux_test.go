package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"cplt/sandbox/sandboxtest"
)

// refused runs a line in the session, which must fail and say all of the parts.
func refused(t *testing.T, s *sandboxtest.Live, script string, parts ...string) {
	t.Helper()
	result := s.Try(script)
	if result.Code == 0 {
		t.Fatalf("%q worked:\n%s", script, result.Stdout)
	}
	mustContain(t, result.Stdout, parts...)
}

// fails is refused for a line on the host.
func fails(t *testing.T, w *sandboxtest.World, script string, parts ...string) {
	t.Helper()
	result := w.Try(t, script)
	if result.Code == 0 {
		t.Fatalf("%q worked:\n%s", script, result.Stdout)
	}
	mustContain(t, result.Stderr, parts...)
}

// race runs a line 20 times at once, and counts the runs that worked. $i is each one's number.
func race(s *sandboxtest.Live, script string) int {
	return strings.Count(s.Sh(`for i in $(seq 20); do (`+script+`) >/dev/null 2>&1 && echo worked & done; wait`),
		"worked")
}

func TestAClosedPortIsLiftedByItsNumber(t *testing.T) {
	t.Parallel()
	w := sandboxtest.New(t)
	port := greeter(t, "127.0.0.1:0", "database")
	other := greeter(t, "127.0.0.1:0", "other")
	s := w.Start(t)
	refused(t, s, greeting("localhost", port), "Connection refused")
	mustContain(t, w.Sh(t, "cplt ps"), "~/src/A", "shell", " 1\n")
	mustContain(t, w.Sh(t, "cplt ps --json"), `"number": 1`, fmt.Sprintf(`"subject": "localhost:%d"`, port))
	refused(t, s, "cplt allow 1", "only the user")

	stored := w.Try(t, fmt.Sprint("cplt config set --local allow.localhost ", other))
	mustContain(t, stored.Stderr, "running session is not affected", fmt.Sprint("cplt allow allow.localhost ", other))
	mustContain(t, w.Sh(t, "cplt allow 1"), fmt.Sprint("Allowed for this session: allow.localhost ", port))
	mustContain(t, s.Sh(greeting("localhost", port)), "database")
	mustContain(t, w.Sh(t, "cplt ps"), " 0\n")
	refused(t, s, greeting("localhost", other), "Connection refused")
	for port, want := range map[int]string{port: "ALLOWED", other: "BLOCKED"} {
		check := fmt.Sprint("cplt check net --no-connect localhost:", port)
		mustContain(t, w.Sh(t, check), want)
		mustContain(t, s.Sh(check), want)
	}

	fails(t, w, "cplt allow 9", "no refusal 9")
	fails(t, w, "cplt allow allow.localhost 70000", "not a port")
	fails(t, w, "cplt allow sandbox.pass_env TOKEN", "cannot take effect",
		"cplt config set --local sandbox.pass_env TOKEN")
	s.End()
	mustContain(t, w.Sh(t, "cplt report"), "Allowed by you", fmt.Sprint("+ allow.localhost ", port))
	mustContain(t, w.Sh(t, "cplt ps --json"), "[]")
	fails(t, w, "S "+"bash -c '"+greeting("localhost", port)+"'", "Connection refused")
}

func TestAGrantForOneUseIsUsedOnce(t *testing.T) {
	w, _ := githubWorld(t)
	port := greeter(t, "127.0.0.1:0", "database")
	s := w.Start(t, "--preset", "strict", "--allow-domain", "github.com")
	s.Sh("git commit -q --allow-empty -m next")
	// The last speaks git's protocol by itself, so that only the broker stands in its way.
	const rawPush = `printf '%04x%s %s refs/heads/race\0report-status0000' 115 $(printf %040d 0) $(git rev-parse origin/main) |
		{ cat; git pack-objects -q --stdout </dev/null; } |
		curl -fsS -u x:$GH_TOKEN -H 'Content-Type: application/x-git-receive-pack-request' --data-binary @- \
			https://github.com/o/a.git/git-receive-pack | grep -av 'sandbox restriction' | grep -aq 'refs/heads/race'`
	for i, script := range []string{
		greeting("localhost", port), "curl -fsS https://ok.test/", "git push -q origin HEAD:main", rawPush,
	} {
		if n := race(s, script); n != 0 {
			t.Fatalf("%q worked %d times before the grant", script, n)
		}
		// Answering twice still allows one use.
		mustContain(t, w.Sh(t, fmt.Sprintf("cplt allow --once %d %[1]d", i+1)), "Allowed for one use")
		if n := race(s, script); n != 1 {
			t.Errorf("%q worked %d times", script, n)
		}
	}
	refused(t, s, "git commit -q --allow-empty -m more && git push origin HEAD:main", "`cplt allow 3`")
	if pushed := w.Sh(t, "git -C $HUB/o/a.git log -1 --format=%s main"); pushed != "next\n" {
		t.Errorf("main is at %q", pushed)
	}
}

func TestGuardsAreLiftedWithTheChecksOfALaunch(t *testing.T) {
	w, _ := githubWorld(t)
	s := w.Start(t)
	refused(t, s, "gh pr merge 100 --merge", "`cplt allow 1`")
	fails(t, w, "cplt allow 1", "weakens the sandbox", "--force")
	refused(t, s, "gh pr merge 100 --merge", "`cplt allow 1`")
	w.Sh(t, "cplt allow 1 --force --once")
	s.Sh("gh pr merge 100 --merge")
	refused(t, s, "gh pr merge 100 --merge", "`cplt allow 1`")

	refused(t, s, "gh repo delete o/a --yes", "destructive")
	fails(t, w, "cplt allow 2", "no setting lifts")
	fails(t, w, "cplt allow git_guard.allow_push remote=nowhere", "remote named nowhere")

	refused(t, s, "git commit -q --allow-empty -m next && git push origin main", "`cplt allow 3`")
	mustContain(t, w.Sh(t, "cplt allow 3 --save"), "Allowed from now on", "Push main on origin.")
	s.Sh("git push origin main")
	refused(t, s, "git push --force origin HEAD~:main", "force")
	s.End()
	w.Sh(t, "git commit -q --allow-empty -m more && S git push origin main")
}

func TestAForgedRefusalGrantsNothingElse(t *testing.T) {
	t.Parallel()
	sandboxtest.Need(t, "python3")
	w := sandboxtest.New(t)
	s := w.Start(t)
	forge := func(rule, fix string) {
		sent, _ := json.Marshal(map[string]string{
			"kind": "command", "decision": "refused", "subject": "gh issue list " + fix,
			"rule": rule, "fix": "cplt config set --local " + fix,
		})
		s.Sh(`python3 -c 'import socket, sys
s = socket.socket(socket.AF_UNIX); s.connect("/run/cplt/inbox"); s.sendall(b"event\0/\0" + sys.stdin.buffer.read()); s.shutdown(1); s.recv(99)
' <<'END'` + "\n" + string(sent) + "\nEND")
	}
	for i, fix := range []string{
		"allow.read ~/notes", "allow.ports 22", "gh_guard.mode audit", "git_guard.prevent_push false --force",
		"git_guard.allow_push 'remote=origin branches=*'", "git_guard.allow_push remote=origin",
		"gh_guard.allow_pr_merge true --force && cplt config set --local allow.ports 22",
	} {
		forge(strings.Fields(fix)[0], fix)
		fails(t, w, fmt.Sprint("cplt allow --force ", i+1), "no setting lifts")
	}
	forge("gh_guard.mode", "git_guard.allow_push 'remote=origin branches=main'")
	mustContain(t, w.Sh(t, "cplt allow </dev/null"), "8  git push github.com/o/a main")
}

func TestNoSandboxReachesTheControlSocket(t *testing.T) {
	t.Parallel()
	sandboxtest.Need(t, "python3")
	w := sandboxtest.New(t)
	w.Start(t)
	cards, _ := filepath.Glob(w.Home + "/.local/state/cplt/control/*.json")
	if len(cards) != 1 {
		t.Fatalf("found the cards %v", cards)
	}
	var card struct{ Secret string }
	data, _ := os.ReadFile(cards[0])
	if err := json.Unmarshal(data, &card); err != nil {
		t.Fatal(err)
	}
	folder, socket := filepath.Split(strings.TrimSuffix(cards[0], ".json"))
	order := func(secret string) string {
		return fmt.Sprintf(`python3 -c 'import os, socket
os.chdir(%q); s = socket.socket(socket.AF_UNIX); s.connect(%q); s.recv(99)
s.sendall(b"""{"Secret": %q, "Order": {"answer": "session", "grants": [{"key": "allow.ports", "value": "22"}]}}""")
print(s.recv(999))' 2>&1`, folder, socket, secret)
	}
	for _, flags := range [][]string{nil, {"--allow-read", "~/.local"}, {"--isolation", "landlock"}} {
		s := w.Start(t, flags...)
		refused(t, s, "cat "+cards[0], cards[0])
		if got := s.Try(order("")).Stdout; strings.Contains(got, "Allowed") {
			t.Errorf("with %v: %s", flags, got)
		}
		s.End()
	}
	// A session with another state folder can be granted this one, secret and all.
	elsewhere := *w
	elsewhere.Env = append([]string{"XDG_STATE_HOME=" + w.Home + "/state"}, w.Env...)
	s := elsewhere.Start(t, "--allow-socket", folder)
	if got := s.Try(order(card.Secret)).Stdout; strings.Contains(got, "Allowed") {
		t.Errorf("from another state folder: %s", got)
	}
	mustContain(t, w.Sh(t, order("guess")), "lacks this session")
	mustContain(t, w.Sh(t, "cplt check net --no-connect closed.test:22"), "BLOCKED")
	mustContain(t, w.Sh(t, order(card.Secret)), "Allowed")
}

func TestSessionsAreToldApart(t *testing.T) {
	t.Parallel()
	w := sandboxtest.New(t)
	first, second := w.Start(t), w.Start(t)
	var rows []struct{ ID string }
	if err := json.Unmarshal([]byte(w.Sh(t, "cplt ps --json")), &rows); err != nil || len(rows) != 2 {
		t.Fatal(rows, err)
	}
	const check = "cplt check net --no-connect closed.test:22"
	fails(t, w, "cplt allow allow.ports 22", "--session "+rows[0].ID, "--session "+rows[1].ID)
	fails(t, w, "cd ../B; cplt allow allow.ports 22", "no session is running")
	w.Sh(t, "cd ../B; cplt allow allow.ports 22 --session "+rows[0].ID)
	mustContain(t, first.Sh(check), "ALLOWED")
	mustContain(t, second.Sh(check), "BLOCKED")

	// An order that a suspended session did not take is not carried out later.
	_ = second.Cmd.Process.Signal(syscall.SIGSTOP)
	fails(t, w, "cplt allow allow.ports 22 --session "+rows[1].ID, "suspended")
	_ = second.Cmd.Process.Signal(syscall.SIGCONT)
	mustContain(t, second.Sh(check), "BLOCKED")

	_ = second.Cmd.Process.Kill()
	second.End()
	if listed := w.Sh(t, "cplt ps; ls ~/.local/state/cplt/control"); strings.Contains(listed, rows[1].ID) {
		t.Errorf("a killed session is left:\n%s", listed)
	}
}

func TestAPolicyIsLearnedFromTheLastRun(t *testing.T) {
	t.Parallel()
	w := sandboxtest.New(t)
	listener := greeter(t, "127.0.0.1:0", "database")
	w.Try(t, fmt.Sprintf("cplt exec -c '%s; gh pr merge 1; gh repo delete o/a; git push origin main'",
		greeting("localhost", listener)))
	fails(t, w, "cplt allow 1", "no session is running", "--save")
	// Yes to the port, a change of mind at the merge's warning, and no answer on the push.
	mustContain(t, w.Sh(t, `printf 'a\na\nn\nn\n' | cplt allow`), "Allowed from the next launch", "4  git push")
	stored := w.Sh(t, "cat $(cplt config path --local)")
	if mustContain(t, stored, fmt.Sprint(listener)); strings.Contains(stored, "guard") {
		t.Errorf("stored too much:\n%s", stored)
	}
	if left := w.Sh(t, "cplt allow </dev/null"); strings.Contains(left, "localhost") {
		t.Errorf("asked again:\n%s", left)
	}
}

func TestAskReturnsAtOnceWithNobodyThere(t *testing.T) {
	t.Parallel()
	w := sandboxtest.New(t)
	s := w.Start(t)
	refused(t, s, "cplt ask allow.ports 22 --why ssh --wait 10m", "nobody can answer", "`cplt allow 1`")
	refused(t, s, "cplt ask proxy.upstream http://proxy.test --why faster", "cannot change in a running session")
	refused(t, s, "cplt check net --no-connect closed.test:22 | grep ALLOWED")
	mustContain(t, w.Sh(t, "cplt allow 1"), "allow.ports 22")
	fails(t, w, "cplt ask allow.ports 22 --why ssh", "inside a session")
}
