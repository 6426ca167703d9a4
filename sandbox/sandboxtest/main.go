// Package sandboxtest runs the built binary in throwaway worlds: a made-up
// home, a clean environment, and no network beyond the test's own loopback.
package sandboxtest

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"testing"
)

// stageVar names the folder that holds the built binary and a copy of the test data.
const stageVar = "CPLT_TEST_STAGE"

// Binary is the path of the built cplt.
func Binary() string { return filepath.Join(os.Getenv(stageVar), "bin", "cplt") }

// Testdata is the path of a file under the module's testdata folder.
func Testdata(parts ...string) string {
	return filepath.Join(append([]string{os.Getenv(stageVar), "testdata"}, parts...)...)
}

// PlainEtc, set before Main, does without the tests' host names. They are a mount in /etc, which sends
// cplt the slower way that it takes in a container.
var PlainEtc bool

// Main builds cplt and runs the package's tests in a network of their own.
// Root runs them twice, the second time as an unprivileged user; CPLT_TEST_USER
// set to "self" or "nobody" picks one run. CPLT_TEST_BINARY skips the build.
func Main(m *testing.M) {
	if os.Getenv(stageVar) != "" {
		if err := enterNetwork(); err != nil {
			fmt.Fprintln(os.Stderr, "sandboxtest:", err)
			os.Exit(1)
		}
		forgetInheritance()
		os.Exit(m.Run())
	}
	if err := stageAndRun(); err != nil {
		fmt.Fprintln(os.Stderr, "sandboxtest:", err)
		os.Exit(1)
	}
}

// forgetInheritance gives the tests' children the usual umask and signals, even
// under nohup or in a background job. A caught signal is reset by exec; an ignored one is not.
func forgetInheritance() {
	syscall.Umask(0o022)
	for _, s := range []os.Signal{syscall.SIGHUP, syscall.SIGINT} {
		if signal.Ignored(s) {
			signal.Notify(make(chan os.Signal, 1), s)
		}
	}
}

func stageAndRun() error {
	stage, err := os.MkdirTemp("/var/tmp", "cplt-stage-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(stage)
	self, err := os.Executable()
	if err != nil {
		return err
	}
	// The stage is open to all, because an unprivileged user may not reach the checkout.
	build := exec.Command("sh", "-ec", `
		cd "${CPLT_TEST_MODULE:-$(dirname "$(go env GOMOD)")}"
		mkdir "$1/bin"
		if [ -n "$CPLT_TEST_BINARY" ]; then cp "$CPLT_TEST_BINARY" "$1/bin/cplt"
		else CGO_ENABLED=0 go build -o "$1/bin/cplt" ./cmd/cplt; fi
		cp -R testdata "$1/testdata"
		cp "$2" "$1/test"
		chmod -R a+rX "$1"`, "sh", stage, self)
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building cplt: %w\n%s", err, out)
	}
	var failures error
	for _, nobody := range []bool{false, true} {
		only := os.Getenv("CPLT_TEST_USER")
		if nobody && (os.Getuid() != 0 || only == "self") || !nobody && only == "nobody" {
			continue
		}
		run := isolated(filepath.Join(stage, "test"), nobody)
		run.Env = append(run.Env, stageVar+"="+stage, "TMPDIR=/var/tmp")
		run.Stdout, run.Stderr = os.Stdout, os.Stderr
		if err := run.Run(); err != nil {
			failures = errors.Join(
				failures, fmt.Errorf("tests failed (unprivileged: %t): %w", nobody || os.Getuid() != 0, err),
			)
		}
	}
	return failures
}

// Need returns the path of a program. Without it the test skips, or fails in CI.
func Need(t testing.TB, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		Skip(t, program+" is not installed")
	}
	return path
}

// Tool returns a prefix that .ci/tools has installed in, or skips the test.
func Tool(t testing.TB, name string) string {
	t.Helper()
	prefix := filepath.Join(cmp.Or(os.Getenv("CPLT_TOOLS"), "/opt/cplt-tools"), name)
	if _, err := os.Stat(prefix); err != nil {
		Skip(t, prefix+" is missing: run .ci/tools")
	}
	return prefix
}

// Skip skips a test on a developer's machine. In CI nothing may skip.
func Skip(t testing.TB, why string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal(why)
	}
	t.Skip(why)
}
