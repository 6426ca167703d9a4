package e2e

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"cplt/sandbox/sandboxtest"
)

// startSSHD gives sshd a made-up account and the folder that it needs, in mounts of its own.
const startSSHD = `mount --bind "$1/passwd" /etc/passwd; mount -t tmpfs none /run; mkdir -m 755 /run/sshd; exec "$0" -i -e -f "$1/sshd"`

// serveSSH makes a real sshd the origin of A, with a key that only the host side has. It returns the URL.
func serveSSH(t testing.TB, w *sandboxtest.World) string {
	t.Helper()
	sshd := sandboxtest.Need(t, "/usr/sbin/sshd")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	namespaces := []string{"--mount"}
	if os.Getuid() != 0 {
		namespaces = append(namespaces, "--map-current-user", "--keep-caps")
	}
	url := fmt.Sprintf("ssh://tester@repo.test:%d%s/o/a.git", listener.Addr().(*net.TCPAddr).Port, w.Hub)
	w.Sh(t, `
		mkdir -m 700 ~/.ssh && cd ~/.ssh
		ssh-keygen -qt ed25519 -N '' -f key && ssh-keygen -qt ed25519 -N '' -f host
		printf 'IdentityFile %s/key\nUserKnownHostsFile %s/known\nHostKeyAlias hub\nKexAlgorithms curve25519-sha256\n' $PWD $PWD > config
		echo "hub $(cat host.pub)" > known
		{ echo "tester:*:$(id -u):$(id -g)::/:/bin/sh"; grep ^sshd: /etc/passwd; } > passwd
		printf 'HostKey %s/host\nAuthorizedKeysFile %s/key.pub\nStrictModes no\nAcceptEnv GIT_PROTOCOL\n' $PWD $PWD > sshd
		git config --global core.sshCommand "ssh -F $PWD/config"
		git -C ~/src/A remote set-url origin `+url)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			socket, _ := conn.(*net.TCPConn).File()
			conn.Close()
			cmd := exec.Command("unshare",
				slices.Concat(namespaces, []string{"sh", "-ec", startSSHD, sshd, w.Home + "/.ssh"})...)
			cmd.Stdin, cmd.Stdout = socket, socket
			if cmd.Start() == nil {
				go func() { _ = cmd.Wait() }()
			}
			socket.Close()
		}
	}()
	return url
}

// overBoth runs a test with origin on HTTPS, and again on SSH. $GIT is the real git, which no shim sees.
func overBoth(t *testing.T, test func(*testing.T, *sandboxtest.World)) {
	for _, transport := range []string{"https", "ssh"} {
		t.Run(transport, func(t *testing.T) {
			w, _ := githubWorld(t)
			w.Env = append(w.Env, "GIT="+sandboxtest.Need(t, "git"))
			if transport == "ssh" {
				serveSSH(t, w)
			}
			test(t, w)
		})
	}
}

func TestForbiddenPushesChangeNothing(t *testing.T) {
	overBoth(t, func(t *testing.T, w *sandboxtest.World) {
		w.Sh(t, `
			git commit -q --allow-empty -m second && git push -q $HUB/o/a.git HEAD:feat HEAD:refs/heads/trunk
			git -C $HUB/o/a.git symbolic-ref HEAD refs/heads/trunk
			head -c 3000000 /dev/urandom > big && git add big && git commit -qm third && git tag v1
			git branch other $(git commit-tree -m unrelated HEAD^{tree})
			git replace --graft other HEAD~1`)
		const refs = `git -C $HUB/o/a.git for-each-ref`
		before := w.Sh(t, refs)
		for refspecs, reason := range map[string]string{
			"HEAD:main":          "this push would update main",
			"HEAD:trunk":         "this push would update trunk", // Only the server knows that it is the default.
			"HEAD:new HEAD:main": "another ref in this push is refused",
			"other:feat":         "blocks force pushes", // A replace ref makes git itself take it for a fast-forward.
			"+HEAD~2:feat":       "blocks force pushes",
			":feat":              "blocks deleting feat",
			"v1":                 "only branches",
		} {
			result := w.Try(t, `S $GIT push origin `+refspecs)
			mustContain(t, result.Stderr, "! [remote rejected]", reason, "remote: ⛔ sandbox restriction")
			if result.Code != 1 {
				t.Errorf("push %s: exit %d", refspecs, result.Code)
			}
		}
		if after := w.Sh(t, refs); after != before {
			t.Errorf("the refs moved:\n%s", after)
		}
		w.Sh(t, `cplt --no-git-guard exec -- $GIT push origin HEAD:main +other:feat v1`)
		mustContain(t, w.Sh(t, refs), "refs/tags/v1")
	})
}

func TestFastForwardsPass(t *testing.T) {
	overBoth(t, func(t *testing.T, w *sandboxtest.World) {
		// The clone in /tmp is out of the broker's sight, so its commits must be read from the pack.
		// Long, like messages become deltas.
		out := w.Sh(t, `S sh -ec '
			git switch -q feat; git commit -q --allow-empty -m one; git push -q origin feat; git fetch -q
			git clone -qb feat "$(git remote get-url origin)" /tmp/c; cd /tmp/c
			for i in $(seq 20); do echo $i > f; git add f; git commit -qm "step $i" -m "$(seq 300)"; done
			$0 push -q origin feat' $GIT
			S sh -ec 'git clone -qb feat "$(git remote get-url origin)" /tmp/c; cd /tmp/c
			git commit -q --amend -m rewritten; ! $0 push -qf origin feat 2>&1' $GIT
			git -C $HUB/o/a.git log -1 --format=%s feat
			cplt report --json`)
		mustContain(t, out, "blocks force pushes", "\nstep 20\n", `"push"`)
	})
}

func TestASecondCloneFastForwardsToWhatOnlyTheServerHas(t *testing.T) {
	overBoth(t, func(t *testing.T, w *sandboxtest.World) {
		out := w.Sh(t, `
			git clone -q $HUB/o/a.git ../colleague; cd ../colleague
			commit() { git commit -q --allow-empty -m $1; }
			commit shared; commit old; git push -q origin HEAD:feat
			commit one; commit two; git push -q origin HEAD:ahead
			git reset -q HEAD~3; commit aside; git push -q origin HEAD:aside
			cd ../A; S sh -ec 'git clone -qb ahead "$(git remote get-url origin)" /tmp/c; cd /tmp/c
				! $0 push -qf origin origin/aside:feat 2>&1
				git commit -q --allow-empty -m three; git push -q origin HEAD:feat' $GIT
			git -C $HUB/o/a.git log -1 --format=%s feat`)
		mustContain(t, out, "blocks force pushes", "\nthree\n")
	})
}

func TestALeaseReplacesOnlyWhatTheSessionPushed(t *testing.T) {
	overBoth(t, func(t *testing.T, w *sandboxtest.World) {
		w.Sh(t, `git switch -q feat; git commit -q --allow-empty -m theirs; git push -q $HUB/o/a.git feat; git update-ref refs/remotes/origin/feat feat`)
		s := w.Start(t)
		refused := func(push string) {
			t.Helper()
			for _, git := range []string{"git", "$(git --exec-path)/git"} {
				mustContain(t, s.Try(git+" push "+push).Stdout, "blocks force pushes")
			}
		}
		s.Sh(`commit() { git commit -q --allow-empty -m "$@"; }
			git switch -qc new; commit one; git push -q --force-with-lease -u origin new && commit two --amend && git push -q --force-with-lease`)
		s.Sh(`git switch -q feat; commit own; git push -q origin feat && commit better --amend && git push -q --force-with-lease origin feat`)
		mustContain(t, s.Try(`commit forced --amend; git push --force origin feat`).Stdout, "blocks force pushes")
		s.Sh(`git reset -q HEAD~2; commit "without theirs"`)
		refused("--force-with-lease origin feat")

		// A colleague's commit on top is not the session's, nor is it once the session has pushed on top of that.
		w.Sh(t, `cd $HUB/o/a.git; git update-ref refs/heads/new $(git commit-tree -p new -m colleague new^{tree})`)
		s.Sh(`git switch -q new; git pull -q --ff-only; commit above; git push -q; git reset -q HEAD~2; commit instead`)
		refused("--force-with-lease origin new")
		mustContain(t, w.Sh(t, `cd $HUB/o/a.git; git log --format=%s new; git log --format=%s feat`),
			"above\ncolleague\ntwo\n", "better\ntheirs\n")
	})
}

func TestWarnModeLetsAPushThrough(t *testing.T) {
	overBoth(t, func(t *testing.T, w *sandboxtest.World) {
		mustContain(t, w.Sh(t, `
			cplt config set git_guard.mode warn --force; git commit -q --allow-empty -m landed
			S $GIT push -q origin main; git -C $HUB/o/a.git log -1 --format=%s main; cplt report --json`),
			"landed\n", `"warned"`)
	})
}

func TestSSHRunsOnlyGitAndShowsNoKey(t *testing.T) {
	w, _ := githubWorld(t)
	url := serveSSH(t, w)
	server, _, _ := strings.Cut(url, w.Hub)
	ssh := "S ssh -o BatchMode=yes -p " + strings.TrimPrefix(server, "ssh://tester@repo.test:") + " tester@repo.test "
	for _, script := range []string{
		"S cat ~/.ssh/key",
		ssh + `touch ~/ran`,
		ssh + `"git-upload-pack '$HUB/o/a.git'; touch ~/ran"`,
		"S git ls-remote " + server + "$HUB/o/b.git",
	} {
		if result := w.Try(t, script); result.Code == 0 {
			t.Errorf("%s\nsucceeded with %q", script, result.Stdout)
		}
	}
	mustContain(t, w.Sh(t, `S git -c core.sshCommand="ssh -o 'ProxyCommand=touch $HOME/ran'" ls-remote origin; S git remote -v; test ! -e ~/ran`),
		"refs/heads/main", url)

	w.Sh(t, `echo "Include $PWD/ssh.conf" >> ~/.ssh/config`)
	mustContain(t, w.Try(t, `S sh -c 'echo "ProxyCommand touch $HOME/ran" > ssh.conf; git fetch'`).Stderr,
		"the agent can change", "ssh.conf")
	w.Sh(t, `test ! -e ~/ran`)
}

func TestSSHReadsAnyInputAndEndsWithTheSession(t *testing.T) {
	w, _ := githubWorld(t)
	server, path, _ := strings.Cut(strings.TrimPrefix(serveSSH(t, w), "ssh://tester@repo.test:"), "/")
	w.Env = append(w.Env, "CALL=ssh -p "+server+` tester@repo.test "git-receive-pack '/`+path+`'"`)
	mustContain(t, w.Sh(t, `printf 0000 > flush; S sh -c "$CALL < flush"`), "refs/heads/main")
	mustContain(t, w.Try(t, `printf '0009junk\n0000' > junk; S sh -c "$CALL < junk"`).Stderr,
		`"junk" is not a ref update`)
	// The host keeps this pipe open, so the broker's read of it never returns.
	w.Sh(t, `
		mkfifo ../open; exec 3<>../open
		timeout -s KILL 30 cplt exec -- bash -c "grep -qa refs/heads/main < <($CALL)" < ../open`)
}
