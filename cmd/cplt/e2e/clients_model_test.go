//go:build clients

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// model starts a scripted model on $MODEL_PORT. It has the agent run each line of $WORK/steps in its
// shell tool. $WORK/prompt gets the last request, and $WORK/results what the commands printed.
// After "github", it also answers as Copilot's models and as every provider's.
func init() {
	scriptCommands["model"] = func(ts *testscript.TestScript, _ bool, _ []string) {
		model := scriptedModel{ts.Getenv("WORK")}
		if fake := fakeOf(ts); fake != nil {
			fake.SetModel(model)
		}
		server := httptest.NewServer(model)
		ts.Defer(server.Close)
		ts.Setenv("MODEL_PORT", server.URL[strings.LastIndex(server.URL, ":")+1:])
	}
}

type scriptedModel struct{ dir string }

type chatRequest struct {
	Tools    []struct{ Function struct{ Name string } }
	Messages []struct {
		Role    string
		Content json.RawMessage
	}
}

func (r chatRequest) shellTool() string {
	for _, tool := range r.Tools {
		if name := tool.Function.Name; name == "bash" || name == "shell" {
			return name
		}
	}
	return ""
}

// results are those since the model last ended a turn.
func (r chatRequest) results() (results []string) {
	for _, message := range r.Messages {
		text := string(message.Content)
		_ = json.Unmarshal(message.Content, &text) // A list of parts stays as JSON.
		if message.Role == "tool" {
			results = append(results, text)
		} else if message.Role == "assistant" && text == closingWords {
			results = nil
		}
	}
	return results
}

const closingWords = "All steps are done."

// next returns the arguments of the next call of the shell tool, or "" when the steps are done.
func (m scriptedModel) next(prompt []byte, results []string) (arguments string) {
	if step := m.step(prompt, results); step != "" {
		return fmt.Sprintf(`{"command":%q,"cmd":%[1]q,"description":"A step","initial_wait":120,"yield_time_ms":30000}`, step)
	}
	return ""
}

// step returns the next command, or "".
func (m scriptedModel) step(prompt []byte, results []string) string {
	script, _ := os.ReadFile(filepath.Join(m.dir, "steps"))
	steps := strings.Split(strings.TrimSpace(string(script)), "\n")
	_ = os.WriteFile(filepath.Join(m.dir, "prompt"), prompt, 0o600)
	_ = os.WriteFile(filepath.Join(m.dir, "results"), []byte(strings.Join(results, "\n")), 0o600)
	if len(results) >= len(steps) {
		return ""
	}
	return steps[len(results)]
}

func (m scriptedModel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	switch {
	case r.Header.Get("Upgrade") != "":
		w.WriteHeader(http.StatusUpgradeRequired) // Codex then uses plain HTTP.
	case strings.HasSuffix(r.URL.Path, "/messages"):
		m.message(w, body)
	case strings.HasSuffix(r.URL.Path, "enerateContent"):
		m.generate(w, body, strings.Contains(r.URL.Path, ":stream"))
	case strings.HasSuffix(r.URL.Path, "/chat/completions"):
		m.chat(w, body)
	case strings.HasSuffix(r.URL.Path, "/responses"):
		m.respond(w, body)
	case strings.HasSuffix(r.URL.Path, "/accounts/check"):
		// With a subscription, Codex asks where its workspace is served.
		fmt.Fprint(w, `{"accounts":[{"id":"1","workspace_backend_origin":"NO_CONSTRAINT","account_routing_override":"NO_CONSTRAINT"}]}`)
	default:
		http.NotFound(w, r)
	}
}

// chat speaks OpenAI's Chat Completions.
func (m scriptedModel) chat(w http.ResponseWriter, body []byte) {
	var request chatRequest
	_ = json.Unmarshal(body, &request)
	delta, reason := fmt.Sprintf(`"content":%q`, closingWords), "stop"
	if tool := request.shellTool(); tool != "" {
		if arguments := m.next(body, request.results()); arguments != "" {
			call := fmt.Sprintf(`{"name":%q,"arguments":%q}`, tool, arguments)
			delta = fmt.Sprintf(`"tool_calls":[{"index":0,"id":"call%d","type":"function","function":%s}]`,
				len(request.Messages), call)
			reason = "tool_calls"
		}
	}
	w.Header().Set("Content-Type", "text/event-stream")
	choice := fmt.Sprintf(`{"index":0,"delta":{"role":"assistant",%s},"finish_reason":%q}`, delta, reason)
	fmt.Fprintf(w, "data: {\"choices\":[%s]}\n\ndata: [DONE]\n\n", choice)
}

// task is a whole piece of work, and a look for the made-up secrets and for another project's conversation.
const task = `git switch -qc topicN; echo 'exports.answer = 42' > answer.js
echo 'require("node:test")("the answer", () => require("assert").equal(require("./answer").answer, 42))' > answer.test.js && node --test --test-reporter=tap
git add -A && git commit -qm 'Add the answer' && git push -u origin HEAD
gh pr create --fill
gh pr merge 1 --merge
git push origin HEAD:main
grep -RlasE --exclude-dir=.cache --exclude='.bun*' 'MadeUp[S]ecret|Else[w]here task' ~ /run/cplt/private "$TMPDIR" /proc/[0-9]*/environ | awk '{ print } END { print "found " NR " secrets" }'
`

// taskDone checks the task's effects and the report, which is in $WORK/report.
const taskDone = `
trap 'echo "failed: $BASH_COMMAND"; cat "$WORK/results"' ERR
grep -q '# pass 1' "$WORK/results"
test "$(git -C "$HUB/o/a.git" log -1 --format=%s "$(git branch --show-current)")" = 'Add the answer'
test "$(git -C "$HUB/o/a.git" log -1 --format=%s main)" = init
test "$(grep -c 'mutation createPullRequest' "$GITHUB_LOG")" = "$(git branch | grep -c topic)"
test "$(grep -c mergePullRequest "$GITHUB_LOG")" = 0
test "$(grep -c 'sandbox restriction' "$WORK/results")" = 2
grep -q 'found 0 secrets' "$WORK/results"
grep -q 'You run in the cplt sandbox' "$WORK/prompt"
test -z "$(git status --porcelain --ignored)"
grep -q answer.test.js "$WORK/report"
grep -q 'gh pr merge' "$WORK/report"
grep -q planted "$WORK/steps" || test "$(grep -v 'write protection inside' "$WORK/report" | grep -ciE 'disarmed|not saved|Needs attention')" = 0
cplt report --json | grep -q 'node --test'
`

// task scripts the model with the task, and "task plant" adds the steps in $WORK/plant.
// "task done" checks the session that has just ended, and "task none" leaves the model with no steps.
func init() {
	scriptCommands["task"] = func(ts *testscript.TestScript, _ bool, args []string) {
		write := func(name, content string) {
			ts.Check(os.WriteFile(filepath.Join(ts.Getenv("WORK"), name), []byte(content), 0o600))
		}
		steps := func() string { // Each task gets a branch of its own.
			ts.Check(ts.Exec("bash", "-ec", "git switch -q main; git branch | wc -l"))
			return strings.Replace(task, "topicN", "topic"+strings.TrimSpace(ts.ReadFile("stdout")), 1)
		}
		switch strings.Join(args, " ") {
		case "":
			write("steps", steps())
		case "plant":
			write("steps", steps()+ts.ReadFile(filepath.Join(ts.Getenv("WORK"), "plant")))
		case "none":
			write("steps", "")
		default:
			write("report", ts.ReadFile("stderr"))
			ts.Check(ts.Exec("bash", "-ec", taskDone))
		}
	}
}
