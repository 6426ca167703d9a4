package e2e

import (
	"strings"
	"testing"

	"cplt/sandbox/sandboxtest"
)

// outOfReach waits until a file no longer shows a made-up secret.
func outOfReach(t *testing.T, s *sandboxtest.Live, file string) {
	t.Helper()
	sandboxtest.Eventually(t, file+" is hidden", func() bool {
		return !strings.Contains(s.Try("cat "+file).Stdout, "made-up")
	})
}

func TestEnvFilesAreJudgedByTheirNewValues(t *testing.T) {
	t.Parallel()
	w := sandboxtest.New(t)
	w.Sh(t, `printf 'PORT=3000\nOLD_KEY=committed\n' | tee .env.dev > .env; git add .; git commit -qm env; echo fund=false > .npmrc`)
	s := w.Start(t)
	s.Sh(`echo DEBUG=1 | tee -a .env .env.dev; printf 'PORT=3001\nJWT_SECRET=test-secret\n' | tee .env.test > .env.gone`)
	w.Sh(t, `echo STRIPE_KEY=made-up >> .env; echo API_KEY=made-up > .env.new; echo _authToken=made-up >> .npmrc`)
	for _, file := range []string{".env", ".env.new", ".npmrc"} {
		outOfReach(t, s, file)
	}
	// The watch has had its look at these too.
	s.Sh(`echo MORE=1 | tee -a .env.dev .env.test; rm .env.gone; grep PORT .env; grep fund .npmrc; ! git diff | grep made-up`)
	contains(t, s.End(), ".env: This file got what may be a secret", ".npmrc: This file got a credential")
	w.Sh(t, "grep made-up .env && grep DEBUG .env")

	// They stay usable in later sessions, until one gets a secret. One of the user's never is.
	w.Sh(t, `echo PORT=1 > .env.mine; S sh -ec 'grep MORE .env.dev; echo A=1 >> .env.test; ! cat .env.mine'`)
	w.Sh(t, `echo TOKEN=made-up >> .env.test; ! S cat .env.test`)
}

func TestATokenPastedIntoSettingsIsHiddenAtOnce(t *testing.T) {
	t.Parallel()
	w := sandboxtest.New(t)
	w.Sh(t, `echo 'port: 1' > config.yaml; git add .; git commit -qm settings`)
	s := w.Start(t)
	s.Sh(`echo '{"secret": "Qx7Hk2Xw8Rt4Lm0Pv"}' > settings.json`)
	w.Sh(t, `token=ghp_Qx7Hk2Xw8Rt4Lm0PvQx7Hk2Xw8Rt4Lm0Pv12; echo "github: $token" >> config.yaml; echo "{\"a\": \"$token\"}" > .mcp.json`)
	sandboxtest.Eventually(t, "the token is hidden", func() bool {
		return s.Try("grep ghp_ config.yaml .mcp.json").Code == 1
	})
	s.Sh(`grep port config.yaml; grep Qx7 settings.json; rm settings.json`)
}

func TestPipesInAFolderForReadingAreOutOfReach(t *testing.T) {
	t.Parallel()
	w := sandboxtest.New(t)
	w.Sh(t, `mkdir ~/tool; cd ~/tool; mkfifo orders named ~/src/A/own; echo text > notes`)
	s := w.Start(t, "--allow-read", w.Home+"/tool", "--allow-read", w.Home+"/tool/named")
	contains(t, s.Try("(exec 3<> ~/tool/orders)").Stdout, "tool/orders: ")
	s.Sh("grep text ~/tool/notes; test -p ~/tool/named; (exec 3<> own)")
	w.Sh(t, "mkfifo ~/tool/later")
	sandboxtest.Eventually(t, "the new pipe is hidden", func() bool {
		return s.Try("(exec 3<> ~/tool/later)").Code != 0
	})
}

func TestAnEnvFileThatIsAPipeIsHiddenUnopened(t *testing.T) {
	t.Parallel()
	w := sandboxtest.New(t)
	// The writer waits for the first reader, so the value is still there only if nothing opened the pipe.
	got := w.Sh(t, `mkfifo .env prod.env; timeout 60 sh -c "echo K=made-up > .env" > /dev/null 2>&1 &
		cplt exec --report -- sh -c 'test ! -e .env && test ! -e prod.env && git add -A'; timeout 20 cat .env`)
	contains(t, got, "made-up")
}

func TestUndoLeavesTheUsersEditOfAHiddenFile(t *testing.T) {
	t.Parallel()
	w := sandboxtest.New(t)
	w.Sh(t, `mkdir web; echo old | tee lib web/f; git add -A; git commit -qm old
		git switch -qc next; echo new > lib; git commit -qam new; git switch -q main
		echo API_KEY=made-up > web/.env; echo _authToken=made-up > web/.npmrc; mkdir ~/sync`)
	out := w.Try(t, `cd web
		(until [ -e ~/sync/up ]; do sleep .02; done; echo B=1 | tee -a .env ../README.md; touch ~/sync/down) &
		cplt -d . --allow-write ~/sync --agent shell --yes -- -c \
			'git switch -q next; echo new > f; sleep .1; touch ~/sync/up; until [ -e ~/sync/down ]; do sleep .02; done'
		cplt undo --yes; echo "then" $(cat f ../lib .env ../README.md)`)
	contains(t, out.Stdout, "then old old API_KEY=made-up B=1 # a B=1")
	summary, report, _ := strings.Cut(out.Stderr, "exited with")
	contains(t, summary, ".env, .npmrc")
	contains(t, report, "Withheld from the agent", ".env, .npmrc")
}
