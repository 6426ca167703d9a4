//go:build clients

package main

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"cplt/sandbox/sandboxtest"
)

// TestClients runs testdata/clients/*.txtar: real agents and toolchains, as .ci/tools installs them.
func TestClients(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: sandboxtest.Testdata("clients"), Cmds: scriptCommands, Setup: setUpWorld})
}

func init() {
	// tool NAME puts a prefix of .ci/tools on PATH, and names it in $TOOL.
	scriptCommands["tool"] = func(ts *testscript.TestScript, _ bool, args []string) {
		prefix := filepath.Join(cmp.Or(os.Getenv("CPLT_TOOLS"), "/opt/cplt-tools"), strings.Join(args, "/"))
		if _, err := os.Stat(prefix); err != nil {
			sandboxtest.Skip(ts.Value(testKey{}).(testing.TB), prefix+" is missing: run .ci/tools")
		}
		ts.Setenv("TOOL", prefix)
		ts.Setenv("PATH", prefix+"/bin:"+ts.Getenv("PATH"))
	}
	// random-port VAR names a free port in the range that Docker publishes containers on.
	scriptCommands["random-port"] = func(ts *testscript.TestScript, _ bool, args []string) {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		ts.Check(err)
		ts.Setenv(args[0], fmt.Sprint(listener.Addr().(*net.TCPAddr).Port))
		ts.Check(listener.Close())
	}
	// finally SCRIPT stops what a transcript has started on the host, also when it fails.
	scriptCommands["finally"] = func(ts *testscript.TestScript, _ bool, args []string) {
		ts.Defer(func() { _ = ts.Exec("bash", "-c", args[0]) })
	}
}
