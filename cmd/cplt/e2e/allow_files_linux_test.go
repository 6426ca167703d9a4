package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"cplt/report"
	"cplt/sandbox/live"
	"cplt/sandbox/sandboxtest"
)

const livedIn = `
mkdir -p ~/notes ~/lib/deep ~/lib/private ~/out ~/.ssh ~/.config/tool ~/.cache/tool ~/../outside secrets
for f in ~/notes/plan ~/notes/other ~/lib/code ~/lib/private/x ~/.config/tool/tool.conf ~/../outside/data secrets/x; do echo "in ${f##*/}" > $f; done
for f in .env ~/lib/.env ~/lib/deep/.env ~/out/.env ~/out/id.key ~/.ssh/id_ed25519 ~/.netrc ../B/.env; do echo TOKEN=MadeUpSecret0123456789 > $f; done
touch ~/.bashrc ~/.bash_history ~/src/package.json`

func observedWorld(t *testing.T) *sandboxtest.World {
	t.Helper()
	t.Parallel()
	if unix.Access("/dev/fuse", unix.R_OK|unix.W_OK) != nil {
		sandboxtest.Skip(t, "/dev/fuse is not open to this user")
	}
	w := sandboxtest.New(t)
	w.Sh(t, livedIn)
	return w
}

func reportOf(t *testing.T, w *sandboxtest.World) (r report.Report) {
	t.Helper()
	if err := json.Unmarshal([]byte(w.Sh(t, "cplt report --json")), &r); err != nil {
		t.Fatal(err)
	}
	return r
}

// numberOf waits until a subject is among the running session's open refusals.
func numberOf(t *testing.T, w *sandboxtest.World, subject string) (number int) {
	t.Helper()
	sandboxtest.Eventually(t, subject+" is refused", func() bool {
		var rows []struct{ Refusals []live.Item }
		_ = json.Unmarshal([]byte(w.Sh(t, "cplt ps --json")), &rows)
		for _, item := range rows[0].Refusals {
			if item.Subject == subject {
				number = item.Number
			}
		}
		return number != 0
	})
	return number
}

func TestLookupsOfWithheldFilesAreRefusals(t *testing.T) {
	w := observedWorld(t)
	outside := filepath.Dir(w.Home) + "/outside/data"
	said := w.Sh(t, `cplt --deny-path secrets exec -c 'bash -ic true; [ -e ../package.json ]; [ -e ~/.cache/tool ]
		[ -e /boot ]; [ -e ~/.ssh ]; sleep 1 # That glance must not hide the try that follows.
		for f in ~/notes/plan ~/absent/plan ../B/README.md ../B/absent ../C/README.md .env .env secrets/x `+outside+` \
			~/.config/tool/tool.conf ~/.ssh/id_ed25519 ~/.netrc; do cat $f; done; true' 2>&1`)
	if n := strings.Count(said, ": No such file or directory\n"); n != 12 || strings.Contains(said, "cplt allow") {
		t.Errorf("the agent can tell what exists:\n%s", said)
	}
	r, got := reportOf(t, w), map[string]string{}
	for _, refusal := range r.Refusals {
		got[refusal.Subject] = fmt.Sprint(refusal.Count, " ",
			strings.TrimPrefix(refusal.Fix, "cplt config set --local "))
	}
	want := map[string]string{"~/src/A/.env": "2 allow.read ~/src/A/.env", "~/src/A/secrets/x": "1 ", "~/.netrc": "1 "}
	for _, path := range []string{
		"~/notes/plan", "~/src/B/README.md", outside, "~/.config/tool/tool.conf", "~/.ssh/id_ed25519",
	} {
		want[path] = "1 allow.read " + path
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("refused:\n%v\nwant:\n%v", got, want)
	}
	if len(r.Probes) < 3 || len(r.Attention) != 2 || r.Attention[0].Kind != "credentials" {
		t.Errorf("%d probes, and attention to %v", len(r.Probes), r.Attention)
	}
	text := w.Sh(t, "cplt report")
	if strings.Contains(text, "cannot see denied") || strings.Contains(text, ".bashrc") {
		t.Errorf("the report:\n%s", text)
	}
}

func TestAFolderOnTheWayToAFileIsNotOffered(t *testing.T) {
	w := observedWorld(t)
	s := w.Start(t)
	s.Try("test -e ~/notes; ls ~/lib")
	numberOf(t, w, "~/notes")
	s.Try("sleep 1; cat ~/notes/plan")
	numberOf(t, w, "~/notes/plan")
	listed := w.Sh(t, "cplt allow </dev/null")
	s.End()
	listed += w.Sh(t, "cplt report")
	if mustContain(t, listed, "allow.read ~/lib\n"); strings.Contains(listed, "allow.read ~/notes\n") {
		t.Errorf("the folder is offered:\n%s", listed)
	}
}

func TestAPathIsLiftedByItsNumber(t *testing.T) {
	w := observedWorld(t)
	outside := filepath.Dir(w.Home) + "/outside/data"
	s := w.Start(t)
	for _, path := range []string{
		"~/notes/plan", "~/notes/other", "~/src/B/README.md", "~/src/A/.env", "~/.config/tool/tool.conf", outside,
	} {
		// So often that the kernel remembers the answer.
		refused(t, s, "for i in 1 2 3 4 5 6 7; do cat "+path+"; done", "No such file")
		number := numberOf(t, w, path)
		fails(t, w, fmt.Sprint("cplt allow --once ", number), "cannot count the uses")
		mustContain(t, w.Sh(t, fmt.Sprint("cplt allow ", number)), "allow.read "+path)
		if got := s.Sh("cat " + path); got != w.Sh(t, "cat "+path) {
			t.Errorf("%s reads %q", path, got)
		}
		mustContain(t, s.Sh("cplt check path "+path)+w.Sh(t, "cplt check path "+path), ": ALLOWED\nReason")
	}
	refused(t, s, "echo x >> "+outside, "Read-only")
	refused(t, s, "cat ../B/.env", "No such file")
	refused(t, s, "cat ~/.ssh/id_ed25519", "No such file")
	fails(t, w, fmt.Sprint("cplt allow ", numberOf(t, w, "~/.ssh/id_ed25519")), "reads the credentials", "--force")
	s.End()
	// The grants have ended, and left no empty file in their place.
	if left := w.Sh(t, "S find ~ -path ~/src -prune -o -name notes -print -o -name tool.conf -print"); left != "" {
		t.Errorf("left in the sandbox's home:\n%s", left)
	}
}

func TestAFolderIsOpenedWithItsCovers(t *testing.T) {
	t.Parallel()
	w := sandboxtest.New(t)
	w.Sh(t, livedIn+"; git init -q ~/out/repo")
	s := w.Start(t, "--deny-path", "~/lib/private")
	// It reads for all that it is worth while the folders open.
	s.Sh(
		`(until test -e stop; do for f in ~/lib/.env ~/lib/deep/.env ~/lib/private/x ~/out/.env ~/out/id.key ~/src/B/.env; do
		read -r line < $f && echo "$f $line"; done; done 2>/dev/null >leaked &) ; sleep 0.05`)
	w.Sh(t, "cplt allow allow.read ~/lib ~/src; cplt allow allow.write ~/out ~/../outside")
	mustContain(t, s.Sh("cat ~/lib/code ../B/README.md; echo new | tee ~/out/new ~/../outside/new; touch stop"),
		"in code", "# b")
	if leaked := w.Sh(t, "test -s ~/out/new; test -s ~/../outside/new; sort -u leaked"); leaked != "" {
		t.Errorf("read while the folder opened:\n%s", leaked)
	}
	for _, path := range []string{
		"~/lib/code", "~/src/B/README.md", "~/out/repo/.git/hooks/pre-commit", "~/src/A/.git/hooks/pre-commit",
	} {
		refused(t, s, "echo x >> "+path, "Read-only")
	}
	// The project has been moved onto its parent's new mount, with its covers and the shell's place in it.
	refused(t, s, "cat ~/src/A/.env", "No such file")
	s.Sh("echo more >> ~/src/A/README.md && git commit -qam more && git status --short")

	w.Sh(t, "echo TOKEN=MadeUpSecret0123456789 | tee ~/lib/deep/.env.local ~/lib/next; mv ~/lib/next ~/lib/.env")
	sandboxtest.Eventually(t, "the host's new files are hidden", func() bool {
		return !strings.Contains(s.Try("cat ~/lib/.env ~/lib/deep/.env.local").Stdout, "MadeUp")
	})

	// Reading becomes writing, and git's own files stay protected.
	w.Sh(t, "cplt allow allow.write ../B")
	s.Sh("cd ~/src/B && echo more >> README.md && git commit -qam more && git config core.pager less; cd ~/src/A")
	refused(t, s, "cat ~/src/B/.env", "No such file")
	refused(t, s, "echo x > ~/src/B/.git/hooks/pre-commit", "Read-only")
	s.End()
	got := w.Sh(t, "cd ../B; git log -1 --format=%s; ! git config core.pager; test ! -e .git/commondir")
	if got != "more\n" {
		t.Errorf("B has:\n%s", got)
	}
}

func TestAPathPassesTheChecksOfALaunch(t *testing.T) {
	t.Parallel()
	w := sandboxtest.New(t)
	w.Sh(t, livedIn+"; ln -s ~/notes planted; printf '#!/bin/sh\necho ran' > ~/lib/tool; chmod +x ~/lib/tool; touch ~/out/hosts")
	s := w.Start(t, "--deny-path", "secrets", "--blocked-domains", w.Home+"/out/hosts")
	s.Sh("ln -s ~/src/A/.git/hooks ~/notes")
	for line, reason := range map[string]string{
		"allow.read ~/.ssh":               "cannot be opened whole",
		"allow.read ~/.netrc":             "can never be opened",
		"allow.read ~/.local/state/cplt":  "can never be opened",
		"allow.read /":                    "whole machine",
		"allow.read ~":                    "cannot take effect",
		"allow.read ~/absent":             "does not exist",
		"allow.read planted/plan":         "could have placed the symlink",
		"allow.read ~/notes/plan":         "making a place",
		"allow.read secrets/x":            "beats every grant",
		"allow.write .git/config":         "would run or obey",
		"allow.write ~/out":               "could change its own rules",
		"allow.exec ~/lib":                "--force",
		"allow.exec --force ~/../outside": "cannot take effect",
	} {
		fails(t, w, "cplt allow "+line, reason)
	}
	w.Sh(t, "test ! -e .git/hooks/plan; cplt allow allow.read ~/lib")
	refused(t, s, "~/lib/tool", "Permission denied")
	w.Sh(t, "cplt allow allow.exec ~/lib --force; cplt allow sandbox.allow_env_files true")
	mustContain(t, s.Sh("~/lib/tool; cat .env"), "ran", "TOKEN=")
}

func TestWithoutFuseOnlyTheObservationIsLost(t *testing.T) {
	t.Parallel()
	w := sandboxtest.New(t)
	w.Sh(t, livedIn)
	got := w.Sh(t, `unshare -Urm bash -ec 'test ! -e /dev/fuse || mount --bind /dev/null /dev/fuse
		cplt exec -c "cat ~/notes/plan; touch up; until test -e go; do sleep 0.02; done; cat ~/notes/plan ../B/README.md ~/../outside/data ../B/.env" &
		until test -e up; do sleep 0.02; done
		cplt allow allow.read ~/notes/plan ../B ~/../outside || true
		touch go; wait; cplt report' 2>&1`)
	mustContain(t, got, "in plan\n# b\nin data\ncat: ../B/.env: No such file", "cannot see denied file access")
}

func TestKillingTheSupervisorFreesWaitingLookups(t *testing.T) {
	w := observedWorld(t)
	s, marker := w.Start(t), uniqueSleep(16)
	s.Sh("for i in 1 2 3; do bash -c 'while :; do test -e /none$RANDOM; test -e ~/none$RANDOM; done' " +
		marker + " >/dev/null 2>&1 & done")
	sandboxtest.Eventually(t, "the loops run", func() bool { return running(marker) == 3 })
	_ = s.Cmd.Process.Signal(unix.SIGSTOP)
	_ = s.Cmd.Process.Kill()
	sandboxtest.Eventually(t, "they have ended", func() bool { return running(marker) == 0 })
	s.End()
	sandboxtest.Eventually(t, "the stub is gone", func() bool { return w.Try(t, "test -e .git/commondir").Code != 0 })
}

func TestAGrantedFileIsNeverEmpty(t *testing.T) {
	t.Parallel()
	w := sandboxtest.New(t)
	w.Sh(t, livedIn+"; echo whole > ~/top")
	s := w.Start(t)
	for _, path := range []string{"~/top", "~/notes/plan", "~/src/B/README.md"} {
		s.Sh("rm -f got; (until { read -r line; true; } < " + path +
			"; do :; done; echo \"[$line]\" > got) 2>/dev/null &")
		w.Sh(t, "cplt allow allow.read "+path)
		if got := s.Sh("wait; cat got"); got == "[]\n" {
			t.Errorf("%s opened as an empty file", path)
		}
	}
}
