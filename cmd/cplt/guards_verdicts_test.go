package main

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
			case answer == "BLOCKED" && strings.Contains(explanation, "Reason: ") && strings.Contains(explanation, "Rule: "):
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

func TestEveryGuardFixLiftsItsRefusal(t *testing.T) {
	for _, command := range []string{
		"git push origin main", "git push -f origin feat", "git push origin :feat", "git push origin HEAD:refs/tags/v1",
		"git push fork feat", "git -C ../B push origin feat", "gh pr merge 7", "gh stack", "gh pr create -R o/b",
		"gh api repos/o/a/issues -f title=x", "npm rebuild", "rm -r build",
	} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			world := sandboxtest.New(t)
			before := world.Sh(t, "git remote add fork https://github.com/me/a; cplt config set shell_guard.mode block; cplt check exec "+command)
			_, fix, _ := strings.Cut(before, "Fix: ")
			if after := world.Sh(t, fix+"\ncplt check exec "+command); !strings.Contains(before, "BLOCKED") || !strings.Contains(after, "ALLOWED") {
				t.Errorf("before:\n%safter:\n%s", before, after)
			}
		})
	}
}
