package e2e

import (
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"cplt/classify/git"
	"cplt/policy"
	"cplt/policy/repo"
	"cplt/policy/snapshot/ipc"
	"cplt/report/event"
	"cplt/sandbox/inbox"
	"cplt/sandbox/live"
	"cplt/sandbox/sandboxtest"
)

// shimmed is a world with the shims first on PATH and no sandbox round them,
// laid out as it is where there are no namespaces.
type shimmed struct {
	*sandboxtest.World
	dir   string
	inbox *inbox.Inbox

	mu     sync.Mutex
	events []string
}

func newShimmed(t *testing.T, adjust func(*policy.Policy, *inbox.Hooks)) *shimmed {
	t.Helper()
	t.Parallel()
	s := &shimmed{World: sandboxtest.New(t)}
	s.dir = filepath.Join(filepath.Dir(s.Home), "s")
	s.Sh(t, `mkdir ~/../s && ln -s "$(which cplt)" ~/../s/cplt && git remote set-url origin "$HUB/o/a.git"`)
	checkout, err := repo.At(s.Dir)
	if err != nil {
		t.Fatal(err)
	}
	origin := s.Hub + "/o/a.git"
	p := &policy.Policy{
		Repos: []policy.Repo{{Checkout: checkout,
			Remotes: []policy.Remote{{Name: "origin", URL: origin, PushURL: origin, ID: origin, PushID: origin}}}},
		Guards: policy.Guards{
			Shell: policy.Audit,
			Git:   policy.GitGuard{PreventPush: true, PreventForcePush: true, DefaultBranchOnly: true},
		},
	}
	hooks := inbox.Hooks{Record: func(e event.Event) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.events = append(s.events,
			strings.Join([]string{string(e.Kind), string(e.Decision), filepath.Base(e.Repo), e.Subject}, " "))
	}}
	if adjust != nil {
		adjust(p, &hooks)
	}
	if s.inbox, err = inbox.Open(live.NewRules(p), s.dir, s.dir, hooks); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.inbox.Close)
	coverNothing(t, s.dir)
	// Yarn and pnpm keep a cache and locks in TMPDIR, which tests must not share.
	s.Env = append(s.Env, append(s.inbox.Env(), "BIN="+s.dir+"/bin", "TMPDIR="+t.TempDir())...)
	return s
}

// coverNothing answers git's announcements as a watch with no covers does.
func coverNothing(t *testing.T, dir string) {
	calls, err := net.Listen("unix", filepath.Join(dir, ipc.GitSocket))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { calls.Close() })
	go func() {
		for conn, err := calls.Accept(); err == nil; conn, err = calls.Accept() {
			go func() {
				_, _ = conn.Write(git.EncodeKept(nil))
				_, _ = io.Copy(io.Discard, conn)
				conn.Close()
			}()
		}
	}()
}

func (s *shimmed) try(t *testing.T, script string) sandboxtest.Result {
	t.Helper()
	return s.Try(t, "PATH=$BIN:$PATH\n"+script)
}

func (s *shimmed) want(t *testing.T, script, stdout string) sandboxtest.Result {
	t.Helper()
	result := s.try(t, script)
	if result.Code != 0 || strings.Join(strings.Fields(result.Stdout), " ") != stdout {
		t.Errorf("%s\ngave %+v\nwant %q", script, result, stdout)
	}
	return result
}

// count ends the session and counts an event, given as "kind decision folder subject".
func (s *shimmed) count(event string) int {
	s.inbox.Close()
	return len(slices.DeleteFunc(slices.Clone(s.events), func(e string) bool { return e != event }))
}

func (s *shimmed) wantOnce(t *testing.T, events ...string) {
	t.Helper()
	for _, e := range events {
		if n := s.count(e); n != 1 {
			t.Errorf("%q was recorded %d times in %q", e, n, s.events)
		}
	}
}

func TestShimLosesNoEvent(t *testing.T) {
	s := newShimmed(t, nil)
	s.want(t, `seq 200 | xargs -P 16 -n 1 git version >/dev/null; cd /; git -C ~/src/A status -s; git -C ~/src/B diff`, "")
	if n := s.count("command allowed A git version"); n != 200 {
		t.Errorf("recorded %d of 200 commands", n)
	}
	s.wantOnce(t, "command allowed A git status", "command allowed . git diff")
}

func TestShimTellsTheAgentToStop(t *testing.T) {
	s := newShimmed(t, nil)
	s.want(t, `git commit -q --allow-empty -m x`, "")
	for i, spelling := range []string{"main", "HEAD", "@:refs/heads/main"} {
		result := s.try(t, "git push origin "+spelling)
		lines := strings.Split(strings.TrimSpace(result.Stderr), "\n")
		if result.Code != 1 || !strings.HasPrefix(lines[0], "⛔ sandbox restriction: `git push") ||
			len(lines) != 3+i/2 ||
			strings.Contains(result.Stderr, "Stop retrying") != (i == 2) {
			t.Errorf("refusal %d: %+v", i+1, result)
		}
	}
	s.want(t, `git -C "$HUB/o/a.git" rev-list --count main; git push -q origin main:topic; git -C "$HUB/o/a.git" rev-list --count topic`, "1 2")
}

func TestShimRefusesWithoutASnapshot(t *testing.T) {
	s := newShimmed(t, nil)
	result := s.try(t, `ln -s "$(readlink -f $BIN/cplt)" ~/git; ~/git --version`)
	if result.Code != 1 || !strings.Contains(result.Stderr, "no sandbox policy") {
		t.Errorf("%+v", result)
	}
	s.want(t, `mkdir ~/l; ln -s $BIN/sh ~/l/sh; ln -s $BIN ~/bin; ~/l/sh -c 'echo 1'; ~/bin/sh -c 'echo 2'; cd $BIN; env -i ./sh -c 'echo 3'`, "1 2 3")
}

func TestShimRunsTheNextOnPath(t *testing.T) {
	s := newShimmed(t, nil)
	// This wrapper, like a version manager's, hands over to the first git on PATH that is not itself.
	s.want(t, `mkdir ~/one ~/two
		printf '#!/bin/sh\necho one\nexec $BIN/git "$@"\n' > ~/one/git; printf '#!/bin/sh\necho two "$@"\n' > ~/two/git; chmod +x ~/{one,two}/git
		PATH=$BIN:~/one:$BIN:~/two:$PATH timeout 10 git status`, "one two status")
}

func TestShellShimBehavesAsTheShell(t *testing.T) {
	s := newShimmed(t, nil)
	const probes = `
		sh -c 'echo "$0" "$@"; exit 7' zero 'a b' '' || echo $?
		(exec -a -bash bash --noprofile -c 'echo $0; shopt login_shell')
		(exec -a other sh -c 'echo $0')
		(ulimit -Sn 256; sh -c 'ulimit -Sn')
		(umask 027; sh -c umask)
		sh -c 'cat <&7; ls /dev/fd/' 7<<< seven
		echo 'echo piped' | bash
		sh -c 'env -u _ -u PATH | sort'
		(trap '' HUP INT TSTP; sh -c 'kill -HUP $$; kill -INT $$; kill -TSTP $$; echo ignored')
		perl -MPOSIX -e 'sigprocmask(SIG_BLOCK, POSIX::SigSet->new(SIGUSR1)); exec qw(bash -c), q(exec perl -e "kill USR1 => \$\$; print q(blocked)")'
		sh -c 'kill -PIPE $$' || echo $?`
	through, direct := s.try(t, probes), s.Try(t, probes)
	if through != direct || direct.Code != 0 {
		t.Errorf("through the shim: %+v\ndirectly: %+v", through, direct)
	}
	if s.count("command allowed A bash") != 3 {
		t.Errorf("the shells did not all pass the shim: %q", s.events)
	}
}

func TestShellGuardModes(t *testing.T) {
	for mode, want := range map[policy.Mode]struct{ left, says, event string }{
		policy.Audit: {"", "", "risk audited A rm -r"},
		policy.Warn:  {"", "sandbox warning: `rm -r`", "risk warned A rm -r"},
		policy.Block: {"d", "sandbox restriction: `rm -r`", "risk refused A rm -r"},
	} {
		t.Run(string(mode), func(t *testing.T) {
			s := newShimmed(t, func(p *policy.Policy, _ *inbox.Hooks) { p.Guards.Shell = mode })
			result := s.want(t, `mkdir -p x/d; bash -c 'sh -c "rm -rf x/d"' || true; ls x`, want.left)
			if !strings.Contains(result.Stderr, want.says) || want.says == "" && result.Stderr != "" {
				t.Errorf("said %q", result.Stderr)
			}
			s.wantOnce(t, want.event)
		})
	}
}

func TestOperationsShimSeesTheRealArguments(t *testing.T) {
	s := newShimmed(t, nil)
	if err := os.Symlink("../cplt", s.dir+"/bin/kubectl"); err != nil && !os.IsExist(err) {
		t.Fatal(err)
	}
	s.want(t, `ln -s /bin/echo ~/kubectl; PATH=$BIN:~:$PATH; sh -c 'kubectl $(echo delete) pod; kubectl get pod'`, "delete pod get pod")
	s.wantOnce(t, "risk audited A kubectl delete")
}

// The warden's head start lasts as long as the packages that are initialised after it.
func TestWardenIsStartedBeforeTheHeavyPackages(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has namespaces to make meanwhile")
	}
	trace := sandboxtest.New(t).Sh(t, "GODEBUG=inittrace=1 cplt --version 2>&1")
	before, _, found := strings.Cut(trace, "init cplt/cmd/cplt/headstart @")
	if !found || strings.Contains(before, "init encoding/gob @") {
		t.Errorf("it waits for too much:\n%s", trace)
	}
}

// The fast path is fast only while little is initialised before it.
func TestShimStartsBeforeTheHeavyPackages(t *testing.T) {
	s := newShimmed(t, nil)
	for _, command := range []string{"git status", "sh -c true"} {
		trace := s.try(t, "GODEBUG=inittrace=1 "+command).Stderr
		if !strings.Contains(trace, "init syscall @") {
			t.Fatalf("no trace from %s: %s", command, trace)
		}
		allocated := 0
		for line := range strings.Lines(trace) {
			bytes, _ := strconv.Atoi(strings.Fields(line)[7])
			allocated += bytes
		}
		if allocated > 12<<10 || runtime.GOOS == "linux" && strings.Contains(trace, "init unicode ") {
			t.Errorf("%s waits for too much (%d bytes):\n%s", command, allocated, trace)
		}
	}
}
