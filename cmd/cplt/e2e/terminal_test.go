package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"sync"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"cplt/sandbox/sandboxtest"
)

// screen is an interactive shell in a terminal of the test's own.
type screen struct {
	t     *testing.T
	pty   *os.File
	shell *exec.Cmd
	mutex sync.Mutex
	text  []byte // What no expect has consumed.
}

func openScreen(t *testing.T, w *sandboxtest.World) *screen {
	t.Helper()
	s := &screen{t: t, shell: w.Command("bash", "--norc", "--noediting", "-i")}
	s.shell.Env = append(s.shell.Env, "PS1=host> ")
	master, err := pty.StartWithSize(s.shell, &pty.Winsize{Rows: 24, Cols: 80})
	if err != nil {
		t.Fatal(err)
	}
	s.pty = cancellable(t, master)
	t.Cleanup(func() {
		s.pty.Close()
		_ = s.shell.Wait()
		if t.Failed() {
			t.Logf("on the screen:\n%s", s.text)
		}
	})
	go func() {
		for buffer := make([]byte, 4096); ; {
			n, err := s.pty.Read(buffer)
			if err != nil {
				return
			}
			s.mutex.Lock()
			s.text = append(s.text, buffer[:n]...)
			s.mutex.Unlock()
		}
	}()
	return s.expect("host> ")
}

// cancellable makes Close hang up even while a read is waiting.
func cancellable(t *testing.T, file *os.File) *os.File {
	defer file.Close()
	fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil || unix.SetNonblock(fd, true) != nil {
		t.Fatal(err)
	}
	return os.NewFile(uintptr(fd), "pty")
}

func (s *screen) send(keys string) *screen {
	_, _ = s.pty.WriteString(keys)
	return s
}

func (s *screen) expect(pattern string) *screen {
	s.t.Helper()
	wanted := regexp.MustCompile(pattern)
	sandboxtest.Eventually(s.t, "the screen shows "+pattern, func() bool {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		match := wanted.FindIndex(s.text)
		if match != nil {
			s.text = s.text[match[1]:]
		}
		return match != nil
	})
	return s
}

func TestResizesArrive(t *testing.T) {
	t.Parallel()
	s := openScreen(t, sandboxtest.New(t))
	s.send(`cplt exec -c 'trap "stty size" WINCH; trap "exit 130" INT; stty size </dev/tty; while :; do sleep 0.05; done'` + "\n").expect("24 80")
	raw, _ := s.pty.SyscallConn()
	_ = raw.Control(func(fd uintptr) {
		_ = unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, &unix.Winsize{Row: 50, Col: 132})
	})
	s.expect("50 132").send("\x03").expect("host> ").send("echo status $?\n").expect("status 130")
}

func TestCtrlCEndsOnlyTheInnerJob(t *testing.T) {
	t.Parallel()
	s := openScreen(t, sandboxtest.New(t))
	s.send("stty -g > before; cplt exec -- env PS1=inner\\>\\  bash --norc -i\n").expect("inner> ")
	s.send("sh -c 'echo sleep$((1+1)); exec sleep 100'\n").expect("sleep2").send("\x03").expect("inner> ")
	s.send("curl -s http://closed.test:9/\n").expect("sandbox restriction")
	s.send("exit\n").expect("host> ")
	s.send("stty -g | cmp - before && echo restored$((1+1))\n").expect("restored2")
}

func TestSuspendAndResume(t *testing.T) {
	t.Parallel()
	for _, redirect := range []string{"", " | cat"} {
		s := openScreen(t, sandboxtest.New(t))
		s.send(`cplt exec -c 'echo up$((1+1)); read line; echo "got $line"'` + redirect + "\n").expect("up2")
		s.send("\x1a").expect("Stopped").expect("host> ")
		s.send("echo outside$((1+1))\n").expect("outside2")
		s.send("fg\n").expect("read line").send("text\n").expect("got text").expect("host> ")
	}
}

func TestABackgroundSessionLeavesTheKeysAlone(t *testing.T) {
	t.Parallel()
	s := openScreen(t, sandboxtest.New(t))
	s.send(`cplt exec -c 'echo up$((1+1)); read line; echo "got $line"' &` + "\n").expect("up2")
	s.send("echo outside$((1+1))\n").expect("outside2")
	s.send("fg\n").expect("read line").send("text\n").expect("got text")
}

func TestNothingSurvivesAClosedTerminal(t *testing.T) {
	t.Parallel()
	w := sandboxtest.New(t)
	s := openScreen(t, w)
	s.send(`cplt exec -c 'trap "" HUP; echo up$((1+1)); sleep 100'` + "\n").expect("up2")
	s.pty.Close()
	sandboxtest.Eventually(t, "the session has cleaned up after itself", func() bool {
		return w.Sh(t, "ls ~/.local/state/cplt/running") == ""
	})
}

func TestThePromptIsAskedOncePerPolicy(t *testing.T) {
	t.Parallel()
	s := openScreen(t, sandboxtest.New(t))
	const launch = "cplt --agent shell %s -- -c 'echo ran$((1+1))'; echo status $?\n"
	s.send(fmt.Sprintf(launch, "")).expect(`\[y/N\]`).send("\n").expect("not started").expect("status 1")
	s.send(fmt.Sprintf(launch, "")).expect(`\[y/N\]`).send("YES\n").expect("ran2").expect("status 0")
	s.send(fmt.Sprintf(launch, "")).expect("ran2").expect("status 0")
	s.send(fmt.Sprintf(launch, "--allow-env-files")).expect(`\[y/N\]`).send("n\n").expect("status 1")
}

func TestCtrlCEndsTheLoopOrScriptAround(t *testing.T) {
	t.Parallel()
	const loop = `for i in 1 2; do cplt exec -c "echo up\$((1+$i)); exec sleep 100"; done`
	for _, line := range []string{loop, "bash -c '" + loop + "'"} {
		s := openScreen(t, sandboxtest.New(t))
		s.send(line + "\n").expect("up2").send("\x03").expect("host> ").send("echo status $?\n").expect("status 130")
	}
}

func TestABackgroundStartGetsTheForegroundsModes(t *testing.T) {
	t.Parallel()
	s := openScreen(t, sandboxtest.New(t))
	// A line editor leaves the terminal like this while it waits.
	s.send(`stty -icanon -echo; cplt exec -c 'echo up$((1+1)); read line; stty -a' &` + "\n").expect("up2")
	s.send("stty icanon echo; fg\n").expect("read line").send("text\n").expect(" icanon")
}

func TestOverlappingSessionsLeaveTheTerminalAsItWas(t *testing.T) {
	t.Parallel()
	s := openScreen(t, sandboxtest.New(t))
	s.send(`stty -g > before; sh -c 'cplt exec -c "touch one; until test -e two; do sleep 0.02; done" </dev/tty &` +
		` until test -e one; do sleep 0.02; done; sleep 0.1; cplt exec -c "sleep 0.1; touch two; sleep 0.5"'` + "\n").expect("host> ")
	s.send("stty -g | cmp - before && echo restored$((1+1))\n").expect("restored2")
}

func TestUnreadKeysGoBackToTheShell(t *testing.T) {
	t.Parallel()
	w := sandboxtest.New(t)
	s := openScreen(t, w)
	back := "ahead2"
	if allowed, _ := os.ReadFile("/proc/sys/dev/tty/legacy_tiocsti"); string(allowed) == "0\n" && os.Getuid() != 0 {
		back = "did not read .*ahead"
	}
	s.send("cplt exec -- true\necho ahead$((1+1))\n").expect(back)

	const wait = `echo up$((1+1)); until test -e go; do sleep 0.02; done; rm go`
	s.send(`cplt exec -c 'read line; ` + wait + "'\nfor the session\n").expect("up2")
	s.send("echo aheax\x7fd$((1+1))\r").expect(`\)\)\r`)
	w.Sh(t, "touch go")
	s.expect(back)

	// Keys that the session's modes have rewritten are not the user's.
	s.send(`cplt exec -c 'stty erase Z; ` + wait + "'\n").expect("up2")
	s.send("touch rewrittXZen\r").expect(`en\r`)
	w.Sh(t, "touch go")
	s.expect("host> ").send("echo done$((1+1))\n").expect("done2")
	w.Sh(t, "test ! -e rewritten")
}

func TestAPromptInAPipelineGetsItsLineAndNoMore(t *testing.T) {
	t.Parallel()
	w := sandboxtest.New(t)
	s := openScreen(t, w)
	s.send(`stty -g > before; cplt exec -c 'echo name$((1+1)) >/dev/tty; read line </dev/tty; echo "got $line"; ` +
		`until test -e go; do sleep 0.02; done' | { head -1; until stty -g </dev/tty | cmp -s - before; do sleep 0.02; done; ` +
		`echo pager$((1+1)); read key </dev/tty; echo "pager got $key"; touch go; }` + "\n")
	s.expect("name2").send("text\r").expect("got text").expect(
		"pager2").send("q\r").expect("pager got q").expect("host> ")
}
