package sandboxtest

import (
	"bufio"
	"fmt"
	"io"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"
)

// Live is a running session whose shell takes one command at a time, so that a test can act on the host in between.
type Live struct {
	Cmd    *exec.Cmd
	t      testing.TB
	input  io.WriteCloser
	output *bufio.Reader
	stderr strings.Builder
}

// Start runs cplt exec with some flags, and returns once its shell answers.
func (w *World) Start(t testing.TB, flags ...string) *Live {
	t.Helper()
	s := &Live{t: t, Cmd: w.Command("cplt", append(flags, "exec", "--", "bash", "--norc")...)}
	s.Cmd.Stderr = &s.stderr
	s.input, _ = s.Cmd.StdinPipe()
	output, _ := s.Cmd.StdoutPipe()
	s.output = bufio.NewReader(output)
	if err := s.Cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.End() })
	s.Sh("true")
	return s
}

// Try runs a line of shell in the session. Its two outputs are joined in Stdout.
func (s *Live) Try(script string) Result {
	s.t.Helper()
	const marker = "\x01status "
	fmt.Fprintf(s.input, "{ %s\n} </dev/null 2>&1; echo \"%s$?\"\n", script, marker)
	var result Result
	for {
		line, err := s.output.ReadString('\n')
		if err != nil {
			s.t.Fatalf("the session ended during %q:\n%s%s", script, result.Stdout, s.End())
		}
		text, status, done := strings.Cut(line, marker)
		if result.Stdout += text; done {
			result.Code, _ = strconv.Atoi(strings.TrimSpace(status))
			return result
		}
	}
}

// Sh is Try for a line that must succeed.
func (s *Live) Sh(script string) string {
	s.t.Helper()
	result := s.Try(script)
	if result.Code != 0 {
		s.t.Fatalf("exit %d from %q:\n%s", result.Code, script, result.Stdout)
	}
	return result.Stdout
}

// End closes the session and returns what cplt said.
func (s *Live) End() string {
	s.input.Close()
	_ = s.Cmd.Wait()
	return s.stderr.String()
}

// Eventually fails the test unless a condition comes to hold.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
