package e2e

import (
	"fmt"
	"strings"
	"testing"

	"cplt/sandbox/sandboxtest"
	"cplt/sandbox/warden"
)

// withoutNamespaces is a world that takes the launch path of macOS.
func withoutNamespaces(t *testing.T) *sandboxtest.World {
	t.Helper()
	w := sandboxtest.New(t)
	w.Sh(t, "cplt config set sandbox.isolation landlock --force")
	return w
}

func TestTheSharedGateServesOnlyItsSession(t *testing.T) {
	t.Parallel()
	w := withoutNamespaces(t)
	s := w.Start(t)
	proxy := strings.TrimSpace(s.Sh(`echo ${HTTPS_PROXY#*@}`))
	ask := "curl -si -x " + proxy + " http://closed.test:9/"
	contains(t, s.Sh("curl -si http://closed.test:9/"), "sandbox restriction")
	contains(t, s.Sh(ask), "sandbox restriction") // With no password, as from Java.
	contains(t, w.Sh(t, ask), "serves only its own cplt session")
}

func TestOnlyGrantedPortsAreOpenWithoutNamespaces(t *testing.T) {
	t.Parallel()
	granted := greeter(t, "127.0.0.1:0", "granted")
	other := greeter(t, "127.0.0.1:0", "other")
	s := withoutNamespaces(t).Start(t, "--allow-localhost", fmt.Sprint(granted))
	contains(t, s.Sh(greeting("127.0.0.1", granted)), "granted")
	if reached := s.Try(greeting("127.0.0.1", other)).Code == 0; warden.LandlockABI() < warden.PortsABI {
		contains(t, s.End(), "goes round the gate")
	} else if reached {
		t.Error("a port with no grant was reached")
	}
}

func TestLeftoversEndWithoutNamespaces(t *testing.T) {
	t.Parallel()
	w := withoutNamespaces(t)
	w.Sh(t, `S sh -c '(env -i setsid sleep `+uniqueSleep(3)+` >/dev/null 2>&1 &); sleep 0.1'`)
	if running(uniqueSleep(3)) != 0 {
		t.Error("a daemon outlived its session")
	}
	s := w.Start(t)
	s.Sh("setsid sleep " + uniqueSleep(4) + " &")
	_ = s.Cmd.Process.Kill()
	sandboxtest.Eventually(t, "the daemon has gone with the supervisor", func() bool {
		return running(uniqueSleep(4)) == 0
	})
	w.Sh(t, "S true") // Removes the killed session's folder.
}

func TestTheTerminalWorksWithoutNamespaces(t *testing.T) {
	t.Parallel()
	s := openScreen(t, withoutNamespaces(t))
	s.send(`cplt exec -c 'echo up$((1+1)); read line; echo "got $line"'` + "\n").expect(
		"up2").send("\x1a").expect("Stopped")
	s.send("fg\n").expect("read line").send("text\n").expect("got text")
}
