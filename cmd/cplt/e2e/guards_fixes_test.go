package e2e

import (
	"regexp"
	"strings"
	"testing"

	"cplt/policy/display"
	"cplt/sandbox/sandboxtest"
)

var printedFix = regexp.MustCompile(`The operator can allow it with: (cplt [^"\r\n\\]*)`)

// TestEveryPrintedFixWorks runs a refused command, then the fix that it printed, then
// the command again. Both times cplt check exec must foretell the result.
func TestEveryPrintedFixWorks(t *testing.T) {
	for _, c := range []struct{ setup, command, fix string }{
		{command: "git push origin main", fix: "'remote=origin branches=main'"},
		{command: "git push -f origin feat", fix: "'remote=origin branches=feat force=true'"},
		{command: "git push origin :feat"},
		{command: "git push origin HEAD:refs/tags/v1 HEAD:main"},
		{command: "git tag v2 && git push origin v2", fix: "branches=refs/tags/v2"},
		{setup: "git -C $HUB/o/a.git tag old", command: "git push origin --delete old"},
		{setup: "git remote add fork https://github.com/o/b", command: "git push fork HEAD:refs/heads/new"},
		{setup: "cplt config set git_guard.protect_default_branch_only false", command: "git push origin HEAD:feat"},
		{setup: "cplt config set allow.read ~/src/B", command: "git -C ../B push origin feat", fix: "cplt link o/b"},
		{command: "gh pr merge 100 --merge", fix: "allow_pr_merge"},
		{command: "gh pr merge 100 --merge -R o/b"},
		{setup: "git remote add upstream https://github.com/up/a",
			command: "gh issue create -t T -b B", fix: "allow_repos up/a"},
		{setup: "git switch -q feat", command: "gh pr update-branch feat --rebase", fix: "branches=feat force=true"},
		{command: "gh run rerun 1", fix: "allow_run_rerun"},
		{command: "gh run rerun 1 --failed", fix: "allow_run_rerun"},
		{command: "gh api repos/o/a/pulls/1/comments/2/replies -f body=x", fix: "allow_api_write"},
		{command: "gh api repos/o/elsewhere/issues -f title=x"},
		{setup: "mkdir -p ~/.config/gh; echo 'aliases: {}' > ~/.config/gh/config.yml",
			command: "gh extension exec --version || test $? = 1", fix: "unknown_command"},
		{setup: "echo {} > package.json", command: "npm rebuild"},
		{setup: "cplt config set shell_guard.mode block; mkdir build", command: "rm -r build"},
	} {
		t.Run(c.command, func(t *testing.T) {
			w, _ := githubWorld(t)
			sandboxtest.Need(t, "gh")
			w.Sh(t, "git commit -q --allow-empty -m x; "+c.setup)
			if strings.Contains(c.command, "update-branch") {
				w.Sh(t, "S gh pr create -t T -b B -H feat")
			}
			check := "cplt check exec " + display.Shell(c.command)
			run := "S sh -c " + display.Shell(c.command)
			foretold, refused := w.Sh(t, check), w.Try(t, run)
			fix := printedFix.FindStringSubmatch(refused.Stderr)
			if fix == nil || !strings.Contains(fix[1], c.fix) || !strings.Contains(foretold, "\nFix: "+fix[1]+"\n") {
				t.Fatalf("foretold:\n%srun:\n%s", foretold, refused.Stderr)
			}
			w.Sh(t, fix[1]+"\ngit tag -d v2 || true")
			if foretold, again := w.Sh(t, check), w.Try(t, run); again.Code != 0 ||
				strings.Contains(again.Stderr, "restriction") || !strings.Contains(foretold, ": ALLOWED") {
				t.Errorf("after %s\nforetold:\n%srun:\n%s", fix[1], foretold, again.Stderr)
			}
		})
	}
}

func TestNoFixIsOfferedWhereItWouldNotHelpOrGrantTooMuch(t *testing.T) {
	t.Parallel()
	w := sandboxtest.New(t)
	for _, command := range []string{
		"gh pr merge 1 --delete-branch", "gh pr update-branch 7 --rebase",
		"gh api repos/o/b/pulls", "gh api repos/o/b/hooks -f url=x",
		`gh api graphql -f query='{ repository(owner: "o", name: "b") { id } }'`,
		"gh issue edit 1 --add-assignee me,@copilot",
		"gh pr comment 1 -R o/b --body '@copilot fix this'",
	} {
		out := w.Sh(t, "cplt check exec "+display.Shell(command))
		if !strings.Contains(out, ": BLOCKED") || strings.Contains(out, "Fix:") {
			t.Error(out)
		}
	}
}
