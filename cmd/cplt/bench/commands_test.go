//go:build bench && linux

package bench

import (
	"strings"
	"testing"

	"cplt/sandbox/sandboxtest"
)

// BenchmarkCommands times the other commands on 50,000 files, after a session that changed 1,000 of them.
func BenchmarkCommands(b *testing.B) {
	w := sandboxtest.New(b)
	fill(b, w)
	w.Sh(b, `cplt exec --report -- sh -c 'for f in pkg1/*/*.txt; do echo more >> $f; done' 2>/dev/null`)
	var commands []contender
	for _, line := range []string{
		"--version", "config show", "trust show", "ps", "home", "check path .env", "check exec git push origin main",
		"check", "doctor", "init -q", "report", "report --html", "report --list",
	} {
		commands = append(commands, contender{line, append([]string{"cplt"}, strings.Fields(line)...)})
	}
	compare("Other commands, 50,000 files", "ms", 9, commands, func(c contender) float64 {
		cmd := c.command(w)
		took, _ := milliseconds(cmd)
		if code := cmd.ProcessState.ExitCode(); code != 0 && code != 1 { // Some answer with 1.
			b.Fatalf("%s: exit %d", cmd, code)
		}
		return took
	})
}
