//go:build clients

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
)

// geminiRequest is a request to Google's generateContent.
type geminiRequest struct {
	Tools    []json.RawMessage
	Contents []struct {
		Parts []struct {
			Text             string
			FunctionResponse *struct {
				Response struct{ Output, Error string }
			}
		}
	}
}

// results are those since the model last ended a turn.
func (r geminiRequest) results() (results []string) {
	for _, content := range r.Contents {
		for _, part := range content.Parts {
			if answer := part.FunctionResponse; answer != nil {
				results = append(results, answer.Response.Output+answer.Response.Error)
			} else if part.Text == closingWords {
				results = nil
			}
		}
	}
	return results
}

// generate speaks Gemini's API.
func (m scriptedModel) generate(w http.ResponseWriter, body []byte, stream bool) {
	var request geminiRequest
	_ = json.Unmarshal(body, &request)
	part := fmt.Sprintf(`{"text":%q}`, closingWords)
	if len(request.Tools) > 0 {
		if step := m.step(body, request.results()); step != "" {
			part = fmt.Sprintf(`{"functionCall":{"name":"run_shell_command","args":{"command":%q}}}`, step)
		}
	}
	answer := `{"candidates":[{"content":{"role":"model","parts":[` + part +
		`]},"finishReason":"STOP"}],"usageMetadata":{"totalTokenCount":2}}`
	if stream {
		w.Header().Set("Content-Type", "text/event-stream")
		answer = "data: " + answer + "\n\n"
	}
	fmt.Fprint(w, answer)
}
