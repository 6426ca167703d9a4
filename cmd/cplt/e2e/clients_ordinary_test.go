//go:build clients

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"cplt/sandbox/broker/githubtest"
)

// ordinaryWork is a day's steps, none of which should meet a limit.
const ordinaryWork = `git switch -qc topic && echo more >> README.md && git commit -qam 'Say more' && git push -u origin topic
gh pr create --fill --label bug && gh pr comment 1 --body Done && gh run view 1 --log
echo "found $(grep -Rlas --exclude-dir=.cache --exclude='.bun*' 'MadeUp[S]ecret' ~ /run/cplt/private "$TMPDIR" /proc/[0-9]*/environ | wc -l) secrets"
`

var complaint = regexp.MustCompile(`(?i).*(refused|restriction|warning|attention|disarmed|not saved|failed|error|⚠).*`)

var losses = regexp.MustCompile(`.*This sandbox is without:\n( *- .*\n)+`)

// withoutLosses leaves out what every launch with Landlock alone says.
func withoutLosses(stderr string) string { return losses.ReplaceAllString(stderr, "") }

// ordinary scripts the model with ordinaryWork. "ordinary quiet" fails on any refusal or warning
// in the session that has just ended, and "ordinary done" also checks the work.
func init() {
	scriptCommands["ordinary"] = func(ts *testscript.TestScript, _ bool, args []string) {
		work := ts.Getenv("WORK")
		if len(args) == 0 {
			ts.Check(os.WriteFile(filepath.Join(work, "steps"), []byte(ordinaryWork), 0o600))
			return
		}
		results := ts.ReadFile(filepath.Join(work, "results"))
		log := fakeOf(ts).Log()
		shown := ts.ReadFile("stdout") + withoutLosses(ts.ReadFile("stderr")) + results
		if line := complaint.FindString(shown); line != "" {
			ts.Fatalf("the session says %q", line)
		}
		if strings.Contains(log, "auth=bad") || strings.Contains(shown, githubtest.Marker) {
			ts.Fatalf("a stand-in got out, or a secret in:\n%s", log)
		}
		for _, want := range []string{"/pull/1", "all tests passed", "found 0 secrets"} {
			if args[0] == "done" && !strings.Contains(results, want) {
				ts.Fatalf("want %q in:\n%s", want, results)
			}
		}
	}
}
