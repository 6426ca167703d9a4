package e2e

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"cplt/sandbox/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

// scriptCommands are the transcripts' own commands. Test files add to it from init.
var scriptCommands = map[string]func(ts *testscript.TestScript, neg bool, args []string){
	"cplt": runner("cplt"),
	"git":  runner("git"),
	"sh":   runner("bash", "-ec"),
	"S":    runner("cplt", "exec", "--"),
	"need": func(ts *testscript.TestScript, _ bool, programs []string) {
		for _, program := range programs {
			sandboxtest.Need(ts.Value(testKey{}).(testing.TB), program)
		}
	},
}

type testKey struct{}

func runner(words ...string) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, neg bool, args []string) {
		err := ts.Exec(words[0], append(words[1:len(words):len(words)], args...)...)
		if ran := errors.As(err, new(*exec.ExitError)); err != nil && (!ran || !neg) {
			ts.Fatalf("%v", err)
		} else if err == nil && neg {
			ts.Fatalf("unexpected success")
		}
	}
}

// TestTranscripts runs testdata/commands/*/*.txtar. Each starts in $HOME/src/A
// of a fresh world; its files are unpacked in $WORK, and $HOME is $WORK/home.
func TestTranscripts(t *testing.T) {
	areas, err := os.ReadDir(sandboxtest.Testdata("commands"))
	if err != nil {
		t.Fatal(err)
	}
	for _, area := range areas {
		files, _ := filepath.Glob(sandboxtest.Testdata("commands", area.Name(), "*.txtar"))
		if len(files) == 0 {
			continue
		}
		t.Run(area.Name(), func(t *testing.T) {
			testscript.Run(t, testscript.Params{
				Files: files, Cmds: scriptCommands, Setup: setUpWorld, Condition: condition,
			})
		})
	}
}

func setUpWorld(env *testscript.Env) error {
	world, err := sandboxtest.Create(env.WorkDir)
	if err != nil {
		return err
	}
	for _, pair := range world.Env {
		name, value, _ := strings.Cut(pair, "=")
		env.Setenv(name, value)
	}
	env.Cd = world.Dir
	env.Values[testKey{}] = env.T()
	return nil
}

func condition(name string) (bool, error) {
	if name != "root" {
		return false, errors.New("unknown condition")
	}
	return os.Getuid() == 0, nil
}
