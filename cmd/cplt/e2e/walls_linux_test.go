package e2e

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"cplt/sandbox/sandboxtest"
	"cplt/sandbox/warden"
)

// The walls back each other up, so each test here looks for what only one of them does.

func TestSeccompAnswersBeforeTheKernel(t *testing.T) {
	t.Parallel()
	sandboxtest.Need(t, "python3")
	// The arguments are bad on purpose: without the filter each call fails too, but with another error.
	const bad = -1
	calls := []struct {
		name string
		args []int
		want syscall.Errno
	}{
		{"pidfd_getfd", []int{unix.SYS_PIDFD_GETFD, bad, bad, bad}, unix.EPERM},
		{"keyctl", []int{unix.SYS_KEYCTL, bad}, unix.EPERM},
		{"mount", []int{unix.SYS_MOUNT, 0, 0, 0, 0, 0}, unix.EPERM},
		{"setns", []int{unix.SYS_SETNS, bad, 0}, unix.EPERM},
		{"unshare", []int{unix.SYS_UNSHARE, unix.CLONE_NEWUSER | 1}, unix.EPERM},
		{"clone", []int{unix.SYS_CLONE, unix.CLONE_NEWUSER | unix.CLONE_FS}, unix.EPERM},
		{"clone3", []int{unix.SYS_CLONE3, 0, 0}, unix.ENOSYS},
		{"io_uring_setup", []int{unix.SYS_IO_URING_SETUP, 0, 0}, unix.ENOSYS},
		{"TIOCSTI", []int{unix.SYS_IOCTL, bad, unix.TIOCSTI}, unix.EPERM},
		{"vsock", []int{unix.SYS_SOCKET, unix.AF_VSOCK, bad, 0}, unix.EAFNOSUPPORT},
		{"MPTCP", []int{unix.SYS_SOCKET, unix.AF_INET, bad, unix.IPPROTO_MPTCP}, unix.EPROTONOSUPPORT},
	}
	script := "import ctypes as c\nlibc = c.CDLL(None, use_errno=True)\n"
	for _, call := range calls {
		script += fmt.Sprintf("libc.syscall(*map(c.c_long, %s)); print(%q, c.get_errno())\n",
			strings.ReplaceAll(fmt.Sprint(call.args), " ", ","), call.name)
	}
	for _, w := range []*sandboxtest.World{sandboxtest.New(t), withoutNamespaces(t)} {
		answers := w.Sh(t, "S python3 - <<'EOF'\n"+script+"EOF")
		for _, call := range calls {
			contains(t, answers, fmt.Sprintf("%s %d\n", call.name, call.want))
		}
	}
}

func TestTheWardenIsNotDumpable(t *testing.T) {
	t.Parallel()
	// Such a process's files in /proc become root's, so root sees no difference.
	if readable := sandboxtest.New(t).Try(t, "S test -r /proc/1/environ").Code == 0; readable && os.Getuid() != 0 {
		t.Error("the warden's files in /proc are the agent's own")
	}
}

func TestSignalsStayInsideWithoutNamespaces(t *testing.T) {
	t.Parallel()
	result := withoutNamespaces(t).Try(t, `S sh -c "kill -0 $$"`)
	if warden.LandlockABI() < warden.ScopesABI {
		contains(t, result.Stderr, "closed signals")
	} else if result.Code == 0 {
		t.Error("a process outside can be signalled")
	}
}

func TestWhatReachesAFileOutsideTheGrantsIsListed(t *testing.T) {
	t.Parallel()
	sandboxtest.Need(t, "python3")
	for isolation, w := range map[string]*sandboxtest.World{
		"namespaces": sandboxtest.New(t), "landlock": withoutNamespaces(t),
	} {
		for call, loss := range map[string]string{"truncate": "can empty any file", "chmod": "full write protection"} {
			result := w.Try(t, `echo mine > ../B/`+call+`; S python3 -c 'import os; os.`+call+`("../B/`+call+`", 0)'`)
			if worked := result.Code == 0; worked != strings.Contains(result.Stderr, loss) {
				t.Errorf("%s with %s: it worked: %t, and cplt said:\n%s", call, isolation, worked, result.Stderr)
			}
		}
	}
}

func TestAHooksFolderThatWasAbsentIsDisarmed(t *testing.T) {
	t.Parallel()
	w := sandboxtest.New(t)
	result := w.Try(t, `git config core.hooksPath .githooks; S sh -c 'mkdir new; echo planted > new/pre-commit; mv new .githooks'`)
	contains(t, result.Stderr, "it was not there at launch")
	w.Sh(t, "test ! -e .githooks/pre-commit && grep planted .githooks.disarmed/pre-commit")
}

func TestAWorktreeConfigCannotBePlanted(t *testing.T) {
	t.Parallel()
	w := sandboxtest.New(t)
	w.Sh(t, `git config core.repositoryformatversion 1; git config extensions.worktreeConfig true
		S sh -c 'git config --worktree core.fsmonitor planted; true'`)
	w.Sh(t, "! git config core.fsmonitor && test ! -e .git/config.worktree")
}

func TestAChangeToTheHostsGitConfigIsReported(t *testing.T) {
	t.Parallel()
	w := sandboxtest.New(t)
	s := w.Start(t)
	w.Sh(t, "git config core.pager changed")
	contains(t, s.End(), "core.pager was changed on the host")
}

func TestHousekeepingWaitsForALockOfGits(t *testing.T) {
	t.Parallel()
	w := sandboxtest.New(t)
	w.Sh(t, `echo K=1 > .env; git add -f .env; git commit -qm env; echo K=2 > .env`)
	s := w.Start(t)
	s.Sh("touch .git/config.lock; git branch -q --track saved origin/main")
	contains(t, s.End(), "config.lock", "The next launch tries again")
	// A launch that comes too early gives nothing up, and takes none of the user's later work for a plant.
	w.Sh(t, "git init -q mine; git -C mine config core.fsmonitor mine; cd ../B; S true")
	w.Sh(t, "rm .git/config.lock; S true")
	w.Sh(t, `git ls-files -v | grep -q '^H .env' && git config branch.saved.merge && git -C mine config core.fsmonitor`)
}

func TestNothingIsPlantedAfterTheWardenIsKilled(t *testing.T) {
	t.Parallel()
	w := withoutNamespaces(t)
	s := w.Start(t)
	pid := s.Sh(`git init -q nested; while :; do : > nested/.git/hooks/pre-commit; done >/dev/null 2>&1 & echo $PPID`)
	w.Sh(t, "kill -9 "+pid)
	s.End()
	w.Sh(t, "test ! -e nested/.git/hooks/pre-commit")
}

func TestAnotherSeccompListenerCostsOnlyTheDirectRoutes(t *testing.T) {
	w, _ := githubWorld(t)
	runtime.LockOSThread() // For good: the filter binds this thread, which ends with the test.
	program := unix.SockFprog{
		Len: 1, Filter: &unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		t.Fatal(err)
	}
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER,
		unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		t.Fatal(errno)
	}
	defer unix.Close(int(listener))
	result := w.Try(t, `S sh -c 'git ls-remote origin && ! curl -sm 5 --noproxy "*" https://github.com && ! unshare -U true && ! ls ../B && echo confined'`)
	contains(t, result.Stdout, "refs/heads/main")
	contains(t, result.Stdout, "confined")
	contains(t, result.Stderr, "a seccomp listener")
	contains(t, w.Sh(t, "S env"), "NODE_USE_ENV_PROXY=1")
}

func TestAWorktreeThatTheUserAddsMeanwhileIsNotPruned(t *testing.T) {
	t.Parallel()
	w := sandboxtest.New(t)
	s := w.Start(t)
	w.Sh(t, "git worktree add -q ../late")
	sandboxtest.Eventually(t, "its git folder is protected", func() bool {
		return s.Try("test -w .git/worktrees/late").Code != 0
	})
	s.Sh("git worktree prune; git worktree add -q /tmp/own && sleep 0.2 && git -C /tmp/own commit -qm x --allow-empty")
	s.End()
	w.Sh(t, "git -C ../late status")
}

func TestAKillDuringARebaseLeavesNoFlag(t *testing.T) {
	t.Parallel()
	w := sandboxtest.New(t)
	got := w.Sh(t, `
		git config core.hooksPath hooks; mkdir hooks; touch hooks/a; git add .; git commit -qm a
		git switch -qc more; echo new > hooks/b; git add .; git commit -qm b
		git switch -q main; git commit -q --allow-empty -m c
		cplt exec -- git rebase -q more -x 'touch .git/ready; sleep 30' 2>/dev/null &
		until test -e .git/ready; do sleep 0.01; done; kill -9 $!; wait $! || true
		S true; git ls-files -v hooks; ls .git/info; cat hooks/b`)
	if want := "H hooks/a\nH hooks/b\nexclude\nnew\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestANewEnvFileIsNotTakenForOneThatWasMoved(t *testing.T) {
	t.Parallel()
	w := sandboxtest.New(t)
	w.Sh(t, "echo K=1 > .env.test; git add .; git commit -qm env")
	s := w.Start(t)
	w.Sh(t, "rm .env.test; echo API_KEY=made-up > .env") // On ext4 it tends to get the same inode.
	sandboxtest.Eventually(t, "it is hidden", func() bool { return s.Try("cat .env").Code != 0 })
}

func TestAWorktreeThatGitIsStillAddingIsNotDisarmed(t *testing.T) {
	t.Parallel()
	w := sandboxtest.New(t)
	s := w.Start(t)
	s.Sh(`mkdir -p .git/worktrees/new; cd .git/worktrees/new; : > commondir; cp ../../HEAD .; cd ../../..
		git init -q later; echo x > later/.git/hooks/pre-commit`)
	sandboxtest.Eventually(t, "the watch has looked", func() bool {
		return s.Try("test -e later/.git/hooks/pre-commit").Code != 0
	})
	s.Sh("test -e .git/worktrees/new/commondir")
}
