package e2e

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"cplt/sandbox/sandboxtest"
)

func contains(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("missing %q in:\n%s", want, text)
		}
	}
}

// running counts the processes whose command line holds a marker.
func running(marker string) (count int) {
	lines, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range lines {
		if line, _ := os.ReadFile(path); strings.Contains(string(line), marker) {
			count++
		}
	}
	return count
}

// uniqueSleep is a duration that marks one test's sleep among all processes.
func uniqueSleep(n int) string { return fmt.Sprintf("9%d.%d", n, os.Getpid()) }

func TestKillingTheSupervisorLeavesNothing(t *testing.T) {
	t.Parallel()
	w := sandboxtest.New(t)
	w.Sh(t, `echo K=1 > .env; git add -f .env; git commit -qm env; echo K=2 > .env; echo K=3 > .env.local; S true`)
	const listing = `cd; find . -path ./.cache -prune -o -path ./.local -prune -o -print | sort`
	before := w.Sh(t, listing)
	s := w.Start(t)
	s.Sh("setsid sleep " + uniqueSleep(1) + " & git branch -q --track saved origin/main; git branch -q -D feat")
	if during := w.Sh(t, listing+" | grep -v /.git/"); during != w.Sh(t, "grep -v /.git/ <<'EOF'\n"+before+"EOF") {
		t.Errorf("the session left stubs in the home or the working tree:\n%s", during)
	}
	s.Sh(`git init -q nested`)
	_ = s.Cmd.Process.Signal(syscall.SIGSTOP) // So that it misses the plant.
	s.Sh(`printf '[core]\nfsmonitor = evil\n' >> nested/.git/config`)
	_ = s.Cmd.Process.Kill()
	sandboxtest.Eventually(t, "the agent's processes and the stub are gone", func() bool {
		return running(uniqueSleep(1)) == 0 && w.Try(t, "test -e .git/commondir").Code != 0
	})
	contains(t, w.Sh(t, "git status --short --untracked-files=no"), " M .env")

	// What the user does afterwards is theirs, whichever project the next launch is in.
	w.Sh(t, `sleep 0.1; git init -q mine; git -C mine config core.editor vi`)
	contains(t, w.Try(t, "cd ../B; S true").Stderr,
		"After a session that was killed", "core.fsmonitor", "newer than the session")
	w.Sh(t, `git -C mine config core.editor; git config branch.saved.merge; grep K=2 .env; test -z "$(git -C nested config core.fsmonitor)"`)
	if left := w.Sh(t, `find ~/.local/state/cplt/running ~/.cache/cplt/tmp -mindepth 1`); left != "" {
		t.Errorf("left after the next launch:\n%s", left)
	}
}

func TestLeftoverProcessesEndWithTheAgent(t *testing.T) {
	t.Parallel()
	sandboxtest.New(t).Sh(t, `S sh -c 'setsid sleep `+uniqueSleep(2)+` >/dev/null 2>&1 & sleep 0.1'`)
	if running(uniqueSleep(2)) != 0 {
		t.Error("a daemon outlived its session")
	}
}

func TestSignalsReachTheAgent(t *testing.T) {
	t.Parallel()
	w := sandboxtest.New(t)
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGUSR1} {
		cmd := w.Command("cplt", "exec", "-c", fmt.Sprintf(`trap 'exit 7' %d; echo ready; sleep 60 & wait`, signal))
		out, _ := cmd.StdoutPipe()
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		_, _ = bufio.NewReader(out).ReadString('\n')
		_ = cmd.Process.Signal(signal)
		if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 7 {
			t.Errorf("%v: %v, want the handler's status 7", signal, cmd.ProcessState)
		}
	}
}

func TestTheAgentCannotReachItsKeepers(t *testing.T) {
	t.Parallel()
	s := sandboxtest.New(t).Start(t)
	s.Sh(`(trap '' TERM; kill -TERM 1; kill -KILL 1; true)`)
	for _, attempt := range []string{
		"cat /proc/1/environ", "readlink /proc/1/fd/3", "ls /proc/1/root/", "unshare -Ur true", "umount .git/hooks",
		"echo 1 > /proc/sys/kernel/printk_ratelimit", "touch /run/cplt/bin/x",
		fmt.Sprintf("grep -l cplt /proc/%d/cmdline", s.Cmd.Process.Pid),
	} {
		if result := s.Try(attempt); result.Code == 0 {
			t.Errorf("%s worked:\n%s", attempt, result.Stdout)
		}
	}
	contains(t, s.Sh("cat /proc/self/status"), "CapEff:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2")
	contains(t, sandboxtest.New(t).Sh(t, `S sh -c 'kill 0' || echo status $?`), "status 143")
}

func TestHostSocketsNeedAGrant(t *testing.T) {
	t.Parallel()
	sandboxtest.Need(t, "python3")
	w := sandboxtest.New(t)
	path, abstract := w.Home+"/agent.sock", fmt.Sprint("cplt-test-", os.Getpid())
	for _, address := range []string{path, "@" + abstract} {
		listener, err := net.Listen("unix", address)
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
	}
	connect := func(flags, address string) bool {
		return w.Try(t, `cplt `+flags+
			` exec -- python3 -c 'import socket; socket.socket(socket.AF_UNIX).connect("`+address+`")'`).Code == 0
	}
	if connect("", path) || connect("", `\0`+abstract) {
		t.Error("a socket of the host's was reached with no grant")
	}
	if !connect("--allow-socket "+path, path) {
		t.Error("a granted socket was not reached")
	}
}

func TestCoversComeBackWhenTheHostReplacesAFile(t *testing.T) {
	t.Parallel()
	w := sandboxtest.New(t)
	w.Sh(t, `echo made-up > .env; echo K= > .env.example; echo '[deny]
paths = ["later/*.txt"]' > .cplt.toml; git add .env.example .cplt.toml; git commit -qm x`)
	s := w.Start(t)
	s.Sh("cp .env.example .env.test; echo generated > test.key")
	w.Sh(t, `echo made-up > new; mv new .env; git config user.name Renamed; cp .cplt.toml new; mv new .cplt.toml
		mkdir -p deep/er later; echo made-up | tee deep/er/.env.local > later/a.txt`)
	sandboxtest.Eventually(t, "every cover is up", func() bool {
		return s.Try(`! cat .env && ! cat deep/er/.env.local && ! cat later/a.txt && test -L .git/config && ! test -w .cplt.toml`).Code == 0
	})
	contains(t, s.Sh("cat .env.test test.key"), "K=\ngenerated")
	if status := s.Sh("git add -A; git status --short"); status != "A  .env.test\nA  test.key\n" {
		t.Errorf("git staged:\n%s", status)
	}
	contains(t, s.End(), "deep/er/.env.local: This secret file appeared")
	contains(t, w.Sh(t, "git config user.name"), "Renamed")
}

func TestPlantsAreDisarmedAsTheyAppear(t *testing.T) {
	t.Parallel()
	w := sandboxtest.New(t)
	s := w.Start(t)
	s.Sh(`git init -q a/b && git -C a/b config core.fsmonitor evil`)
	sandboxtest.Eventually(t, "the plant is disarmed", func() bool {
		return w.Try(t, `test -e a/b/.git/config && ! git -C a/b config core.fsmonitor`).Code == 0
	})
}

func TestSessionsShareARepository(t *testing.T) {
	t.Parallel()
	w := sandboxtest.New(t)
	w.Sh(t, `echo K=1 > .env; git add -f .env; git commit -qm env; echo K=2 > .env`)
	first, second := w.Start(t), w.Start(t)
	first.Sh("git branch -q --track one origin/main")
	second.Sh("git branch -q --track two origin/main")
	if said := first.End(); said != "" {
		t.Errorf("the first session said: %s", said)
	}
	second.Sh(`test -L .git/config && ! echo x > .git/commondir && grep -q K=1 .env && git ls-files -v | grep -q '^H .env'`)
	second.End()
	w.Sh(t, `git config branch.one.merge && git config branch.two.merge && test ! -e .git/commondir && git ls-files -v | grep -q '^H .env'`)
}

func TestAHostThatRefusesNamespacesGetsTheFix(t *testing.T) {
	t.Parallel()
	w := sandboxtest.New(t)
	for _, limit := range []string{"max_user_namespaces", "max_net_namespaces"} {
		result := w.Try(t, `unshare -Ur sh -c 'echo 0 > /proc/sys/user/`+limit+`; cplt exec -- touch ran'`)
		contains(t, result.Stderr, "refuses the namespaces", "apparmor", "sandbox.isolation landlock --force")
		w.Sh(t, "test ! -e ran")
	}
}

func TestAContainersMaskedProcIsSurvived(t *testing.T) {
	t.Parallel()
	result := sandboxtest.New(t).Try(t,
		`unshare -Urm sh -c 'mount --bind /dev/null /proc/uptime && cplt exec -c "cat /proc/self/status >/dev/null && ! cat /proc/$$/environ && ! ls ../B && echo ok"'`)
	contains(t, result.Stdout, "ok")
	contains(t, result.Stderr, "a private /proc")
}

func TestCredentialsStayHiddenInAWideGrant(t *testing.T) {
	t.Parallel()
	w := sandboxtest.New(t)
	w.Sh(t, "echo made-up > ~/.npmrc")
	s := w.Start(t, "--allow-read", w.Home)
	w.Sh(t, "cd; echo made-up > new; mv new .npmrc; mkdir .aws; echo made-up > .aws/credentials")
	sandboxtest.Eventually(t, "the new credentials are hidden", func() bool {
		return s.Try("! cat ~/.npmrc && ! cat ~/.aws/credentials").Code == 0
	})
}
