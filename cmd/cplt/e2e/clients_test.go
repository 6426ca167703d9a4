//go:build clients

package e2e

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"cplt/sandbox/sandboxtest"
)

// TestClients runs testdata/clients/*.txtar: real agents and toolchains, as .ci/tools installs them.
func TestClients(t *testing.T) { runClients(t, runtime.GOOS == "linux", setUpWorld) }

// TestClientsWithoutMounts runs them on the path that macOS shares, in a home with files that the session may not read.
// Nobody is root on a Mac, so root leaves it to the unprivileged run.
func TestClientsWithoutMounts(t *testing.T) {
	if runtime.GOOS != "linux" || os.Getuid() == 0 {
		return
	}
	runClients(t, false, func(env *testscript.Env) error {
		if err := setUpWorld(env); err != nil {
			return err
		}
		populate := exec.Command("sh", "-ec", `
			mkdir -p .config/cplt .m2 .claude
			printf '[sandbox]\nisolation = "landlock"\n' > .config/cplt/config.toml
			echo '//registry.invalid/:_authToken=made-up' > .npmrc
			echo '<settings/>' > .m2/settings.xml
			echo '{}' > .claude/stats-cache.json`)
		populate.Dir = env.Getenv("HOME")
		return populate.Run()
	})
}

// runClients gives the transcripts the condition [mounts].
func runClients(t *testing.T, mounts bool, setUp func(*testscript.Env) error) {
	testscript.Run(t, testscript.Params{
		Dir: sandboxtest.Testdata("clients"), Cmds: scriptCommands, Setup: setUp,
		Condition: func(name string) (bool, error) {
			if name == "mounts" {
				return mounts, nil
			}
			return condition(name)
		},
	})
}

func init() {
	// tool NAME puts a prefix of .ci/tools on PATH, and names it in $TOOL.
	scriptCommands["tool"] = func(ts *testscript.TestScript, _ bool, args []string) {
		prefix := sandboxtest.Tool(ts.Value(testKey{}).(testing.TB), strings.Join(args, "/"))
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
