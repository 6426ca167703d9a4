package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cplt/sandbox/sandboxtest"
)

// TestGuardVerdicts puts testdata/commands/guards/*.verdicts to cplt check exec. A line is one of:
//
//	== TITLE       starts a fresh world, in ~/src/A on main
//	$ SCRIPT       sets it up
//	allow COMMAND  runs and breaks no rule
//	flag COMMAND   runs, but is logged as breaking a rule
//	block COMMAND  is refused
func TestGuardVerdicts(t *testing.T) {
	files, _ := filepath.Glob(sandboxtest.Testdata("commands", "guards", "*.verdicts"))
	if len(files) == 0 {
		t.Fatal("found no verdict tables")
	}
	for _, file := range files {
		table, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, section := range strings.Split(string(table), "\n== ")[1:] {
			title, lines, _ := strings.Cut(section, "\n")
			t.Run(filepath.Base(file)+"/"+title, func(t *testing.T) {
				t.Parallel()
				checkVerdicts(t, sandboxtest.New(t), lines)
			})
		}
	}
}

func checkVerdicts(t *testing.T, world *sandboxtest.World, lines string) {
	for line := range strings.Lines(lines) {
		switch want, command, _ := strings.Cut(strings.TrimSpace(line), " "); want {
		case "", "#":
		case "$":
			world.Sh(t, command)
		default:
			out, err := world.Command("cplt", "check", "exec", command).CombinedOutput()
			got := "no answer"
			switch answer, explanation, _ := strings.Cut(strings.TrimPrefix(string(out), command+": "), "\n"); {
			case answer == "BLOCKED" && strings.Contains(explanation, "Reason: ") &&
				strings.Contains(explanation, "Rule: "):
				got = "block"
			case strings.HasPrefix(answer, "ALLOWED") && strings.Contains(explanation, "Rule: "):
				got = "flag"
			case answer == "ALLOWED":
				got = "allow"
			}
			if err != nil || got != want {
				t.Errorf("want %s, got %s (%v): %s", want, got, err, out)
			}
		}
	}
}
