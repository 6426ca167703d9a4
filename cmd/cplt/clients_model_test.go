//go:build clients

package main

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
func init() {
	scriptCommands["model"] = func(ts *testscript.TestScript, _ bool, _ []string) {
		server := httptest.NewServer(scriptedModel{ts.Getenv("WORK")})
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

func (m scriptedModel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	var request chatRequest
	if err := json.Unmarshal(body, &request); err != nil {
		http.NotFound(w, r)
		return
	}
	delta, reason := fmt.Sprintf(`"content":%q`, closingWords), "stop"
	if tool := request.shellTool(); tool != "" {
		script, _ := os.ReadFile(filepath.Join(m.dir, "steps"))
		steps, results := strings.Split(strings.TrimSpace(string(script)), "\n"), request.results()
		_ = os.WriteFile(filepath.Join(m.dir, "prompt"), body, 0o600)
		_ = os.WriteFile(filepath.Join(m.dir, "results"), []byte(strings.Join(results, "\n")), 0o600)
		if next := len(results); next < len(steps) {
			arguments := fmt.Sprintf(`{"command":%q,"description":"A step","initial_wait":120}`, steps[next])
			delta = fmt.Sprintf(`"tool_calls":[{"index":0,"id":"call%d","type":"function","function":{"name":%q,"arguments":%q}}]`, len(request.Messages), tool, arguments)
			reason = "tool_calls"
		}
	}
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "data: {\"choices\":[{\"index\":0,\"delta\":{\"role\":\"assistant\",%s},\"finish_reason\":%q}]}\n\ndata: [DONE]\n\n", delta, reason)
}
