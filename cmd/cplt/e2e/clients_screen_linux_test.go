//go:build clients

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cplt/policy/display"
	"cplt/sandbox/sandboxtest"
)

// onScreen lists agents that have been set up on the host, so that they start at their prompt.
var onScreen = []struct{ name, tool, setUp, args, ready string }{
	{
		name: "claude", tool: "agents", args: "--allowedTools Bash --permission-mode default", ready: "for shortcuts",
		setUp: `mkdir ~/.claude
			echo '{"hasCompletedOnboarding": true, "projects": {"'$PWD'": {"hasTrustDialogAccepted": true}}}' > ~/.claude.json
			echo '{"claudeAiOauth": {"accessToken": "sk-ant-oat01-MadeUpSecretAccess000", "expiresAt": 9999999999999,
				"scopes": ["user:inference"], "subscriptionType": "max"}}' > ~/.claude/.credentials.json`,
	},
	{
		name: "copilot", tool: "copilot", args: "--allow-all", ready: "commands",
		setUp: `mkdir ~/.copilot; echo '{"trustedFolders": ["'$PWD'"], "model": "gpt-5-mini"}' > ~/.copilot/config.json`,
	},
}

// TestClientsGoOnAfterAGrant lifts a push, a port and a path on the screen, between two turns of one conversation.
func TestClientsGoOnAfterAGrant(t *testing.T) {
	for _, agent := range onScreen {
		t.Run(agent.name, func(t *testing.T) {
			w, fake := githubWorld(t)
			dir := filepath.Dir(w.Home)
			port := greeter(t, "127.0.0.1:0", "the database answers")
			fake.SetModel(scriptedModel{dir})
			steps := greeting("localhost", port) + "\ngit push origin HEAD:main\ncat ~/notes/plan.txt\necho last step"
			w.Sh(t, agent.setUp+"\nmkdir ~/notes; echo the plan is read > ~/notes/plan.txt; git commit -qm More --allow-empty\n"+
				display.Shell("echo", steps)+" > "+dir+"/steps")
			read := func(name string) string {
				text, _ := os.ReadFile(filepath.Join(dir, name))
				return string(text)
			}
			p := openPane(t, w, fmt.Sprintf("PATH=%s/bin:$PATH CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 cplt --yes --agent %s -- %s",
				sandboxtest.Tool(t, agent.tool), agent.name, agent.args))
			turn := func(prompt string) string {
				w.Sh(t, "rm -f "+dir+"/results")
				p.press(prompt).shows(prompt).press("Enter")
				sandboxtest.Eventually(t, "the steps have run", func() bool {
					return strings.Contains(read("results"), "last step")
				})
				p.shows(closingWords)
				return read("results")
			}
			p.shows(agent.ready)
			mustContain(t, turn("First task"), "Connection refused", "cplt allow 2", "No such file")
			p.press("C-]").shows("3 open").shows("Grant   allow.read ~/notes/plan.txt").press("s").shows("2 open")
			p.press("Down").shows("Grant   git_guard.allow_push").press("o").shows("1 open")
			p.press("Down").shows(fmt.Sprint("Grant   allow.localhost ", port)).press("s").shows("0 open")
			p.press("q").shows(closingWords)
			mustContain(t, turn("Second task"), "the database answers", "HEAD -> main", "the plan is read")
			mustContain(t, read("prompt"), "First task")
			p.press("/exit").shows("/exit").press("Enter").shows("Allowed by you").shows("ended")
		})
	}
}
