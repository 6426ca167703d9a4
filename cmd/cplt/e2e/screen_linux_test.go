package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"cplt/policy/display"
	"cplt/sandbox/sandboxtest"
)

// pane is a window of 80 by 24 in a tmux server of the test's own.
type pane struct {
	t      *testing.T
	w      *sandboxtest.World
	socket string
}

func openPane(t *testing.T, w *sandboxtest.World, command string) pane {
	t.Helper()
	sandboxtest.Need(t, "tmux")
	p := pane{t, w, filepath.Join(filepath.Dir(w.Home), "tmux")}
	p.tmux("new", "-d", "-x", "80", "-y", "24", command+"; echo ended; sleep 100")
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("on the screen:\n%s", p.text())
		}
		p.tmux("kill-server")
	})
	return p
}

func (p pane) tmux(args ...string) string {
	p.t.Helper()
	return p.w.Sh(p.t, display.Shell(append([]string{"tmux", "-u", "-f", "/dev/null", "-S", p.socket}, args...)...))
}

func (p pane) text() string { return p.tmux("capture-pane", "-p") }

// picture is the screen with its colours and cursor.
func (p pane) picture() string {
	return p.tmux("capture-pane", "-pe") +
		p.tmux("display", "-p", "#{cursor_x} #{cursor_y} #{cursor_flag} #{alternate_on} #{scroll_region_lower}")
}

func (p pane) press(keys ...string) pane {
	p.tmux(append([]string{"send-keys"}, keys...)...)
	return p
}

func (p pane) shows(text string) pane {
	p.t.Helper()
	sandboxtest.Eventually(p.t, "the screen shows "+text, func() bool { return strings.Contains(p.text(), text) })
	return p
}

const innerShell = `cplt exec -- env 'PS1=inner> ' bash --norc`

func TestRefusalsAndRequestsAreAnsweredOnTheScreen(t *testing.T) {
	w, _ := githubWorld(t)
	port := greeter(t, "127.0.0.1:0", "database")
	p := openPane(t, w, innerShell).shows("inner>")
	p.press(greeting("localhost", port), "Enter").shows("Connection refused")
	p.press("C-]").shows(fmt.Sprint("Grant   allow.localhost ", port)).press(
		"s").shows("allowed for this session").press("q")
	p.press(greeting("localhost", port), "Enter").shows("database")

	p.press("clear; gh pr merge 100 --merge", "Enter").shows("cplt allow 2")
	p.press("C-]", "a").shows("This weakens the sandbox").press("n", "o").shows("allow it for one use").press("y", "q")
	p.press("clear; gh pr merge 100 --merge; echo merge $?; gh pr merge 100 --merge; echo again $?",
		"Enter").shows("merge 0").shows("again 1")

	p.press(`clear; cplt ask allow.ports 22 --why $'ssh\e[2J'; echo first $?; cplt ask allow.ports 23 --why x; echo second $?`, "Enter")
	sandboxtest.Eventually(t, "the request is in", func() bool {
		return strings.Contains(w.Sh(t, "cplt ps --json"), "allow.ports 22")
	})
	p.press("C-]").shows(`The agent says: ssh\x1b[2J`).press(
		"a").shows("asks for allow.ports 23").press("Up", "n", "Escape")
	p.shows("first 0").shows("second 1")
	p.press("clear; cplt ask allow.ports 24 --why x --wait 100ms", "Enter").shows("no answer came")
	stored := w.Sh(t, "cplt config show")
	if !strings.Contains(stored, "22") || strings.Contains(w.Sh(t, "cat $(cplt config path --local)"), "merge") {
		t.Errorf("stored:\n%s", stored)
	}
}

func TestLeavingTheScreenRestoresTheAgents(t *testing.T) {
	t.Parallel()
	const drawing = `\e[2;20r\e[5;10H\e[1;31mred\e[?25l\e[9;3Hdrawn`
	for _, start := range []string{"", `\e[?1049h`} {
		w := sandboxtest.New(t)
		p := openPane(t, w, `cplt exec -c 'printf "`+start+drawing+
			`"; until test -e go; do sleep 0.05; done; printf later; touch went; sleep 100'`)
		before := p.shows("drawn").picture()
		p.press("C-]").shows("Nothing has been refused").press("q").shows("drawn")
		sandboxtest.Eventually(t, "the picture is as before", func() bool { return p.picture() == before })

		p.press("C-]").shows("Nothing has been refused")
		w.Sh(t, "touch go; until test -e went; do sleep 0.02; done")
		if strings.Contains(p.text(), "later") {
			t.Error("the agent drew over the screen")
		}
		p.press("q").shows("drawnlater")
	}
}

func TestTheScreensKey(t *testing.T) {
	t.Parallel()
	const echo = ` exec -c 'stty raw -echo; echo up$((1+1)); head -c %d | od -An -c'` + "\n"
	s := openScreen(t, sandboxtest.New(t))
	s.send(fmt.Sprintf("cplt"+echo, 2)).expect("up2").send("\x1d").expect(
		"Nothing has").send("\x1dx").expect(`035 +x`).expect("host> ")
	s.send(fmt.Sprintf("cplt"+echo, 7)).expect("up2").send("\x1b[93;5u").expect("Nothing has")
	s.send("\x1b[93;5:3u\x1b[93;5u").expect(`033 +\[ +9 +3 +; +5 +u`).expect("host> ")
	s.send("cplt config set sandbox.screen_key ctrl-g\n").expect("host> ")
	s.send(fmt.Sprintf("cplt"+echo, 2)).expect("up2").send("\x1d\x07").expect(
		"Nothing has").send("qx").expect(`035 +x`).expect("host> ")
}

func TestNewsRingsOnceAndNotWithinASequence(t *testing.T) {
	t.Parallel()
	s := openScreen(t, sandboxtest.New(t))
	s.send(`cplt exec -c 'printf "\e[3"; sleep 0.3; for p in 81 82 83; do curl -s closed.test:$p >/dev/null; sleep 0.1; done; printf 1m; sleep 0.1;` +
		` curl -s closed.test:84 >/dev/null; sleep 0.1; echo over'` + "\n")
	s.expect(`\x1b\[31m\x1b\]9;cplt: [^\x1b]*Ctrl-\][^\x1b]*\x1b\\\aover`)
}
