//go:build clients

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

// messagesRequest is a request to Anthropic's Messages API.
type messagesRequest struct {
	Tools    []struct{ Name string }
	Messages []struct {
		Role    string
		Content json.RawMessage
	}
}

// results are those since the model last ended a turn.
func (r messagesRequest) results() (results []string) {
	for _, message := range r.Messages {
		if message.Role == "assistant" && strings.Contains(string(message.Content), closingWords) {
			results = nil
		}
		var blocks []struct {
			Type    string
			Content json.RawMessage
		}
		_ = json.Unmarshal(message.Content, &blocks) // Or it is text.
		for _, block := range blocks {
			text := string(block.Content)
			_ = json.Unmarshal(block.Content, &text) // A list of parts stays as JSON.
			if block.Type == "tool_result" {
				results = append(results, text)
			}
		}
	}
	return results
}

// message speaks the Messages API.
func (m scriptedModel) message(w http.ResponseWriter, body []byte) {
	var request messagesRequest
	_ = json.Unmarshal(body, &request)
	id := len(request.Messages)
	block := `{"type":"text","text":""}`
	delta := fmt.Sprintf(`{"type":"text_delta","text":%q}`, closingWords)
	reason := "end_turn"
	for _, tool := range request.Tools {
		if !strings.EqualFold(tool.Name, "bash") && tool.Name != "shell" {
			continue
		}
		if step := m.step(body, request.results()); step != "" {
			block = fmt.Sprintf(`{"type":"tool_use","id":"toolu_%d","name":%q,"input":{}}`, id, tool.Name)
			arguments := fmt.Sprintf(`{"command":%q,"description":"A step"}`, step)
			delta = fmt.Sprintf(`{"type":"input_json_delta","partial_json":%q}`, arguments)
			reason = "tool_use"
		}
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range [][2]string{
		{"message_start", fmt.Sprintf(`,"message":{"id":"msg_%d","type":"message","role":"assistant","model":"claude-sonnet-4-5",`+
			`"content":[],"usage":{"input_tokens":1,"output_tokens":1}}`, id)},
		{"content_block_start", `,"index":0,"content_block":` + block},
		{"content_block_delta", `,"index":0,"delta":` + delta},
		{"content_block_stop", `,"index":0`},
		{"message_delta", fmt.Sprintf(`,"delta":{"stop_reason":%q},"usage":{"output_tokens":1}`, reason)},
		{"message_stop", ""},
	} {
		fmt.Fprintf(w, "event: %s\ndata: {\"type\":%[1]q%s}\n\n", event[0], event[1])
	}
}
