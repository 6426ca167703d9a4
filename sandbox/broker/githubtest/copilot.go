package githubtest

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"

	"golang.org/x/net/websocket"
)

// CopilotToken is what a login is exchanged for. Its last part is the secret.
const CopilotToken = "tid=1;exp=9999999999;sku=business;proxy-ep=proxy.business.githubcopilot.com;8kp=1:" +
	Marker + "FromTheExchange"

// DataResidency is a GitHub that has hosts of its own in GitHub's cloud.
const DataResidency = "acme.ghe.com"

// The account is on the Business plan, whose network refuses the other plans' hosts.
const businessAPI = "api.business.githubcopilot.com"

func (s *Server) addCopilot() {
	for api, copilot := range map[string]string{
		"api.github.com": businessAPI, "api." + DataResidency: "copilot-api." + DataResidency,
	} {
		for route, handler := range accountRoutes(copilot) {
			s.routes.HandleFunc(api+route, guardAPI(handler))
		}
		for route, handler := range map[string]http.HandlerFunc{
			"/models": canned(object{"object": "list", "data": []object{
				model("gpt-5-mini", "/chat/completions"), model("gpt-5.4", "/responses", "ws:/responses"),
			}}),
			"/chat/completions": s.infer,
			"/responses":        s.responses,
			"/mcp":              mcp,
			"/mcp/":             mcp,
			"/": func(w http.ResponseWriter, _ *http.Request) {
				reply(w, http.StatusNotFound, object{"message": "Not Found"})
			},
		} {
			s.routes.HandleFunc(copilot+route, guardCopilot(handler))
		}
	}
	s.routes.HandleFunc("api.githubcopilot.com/", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "Misdirected Request", http.StatusMisdirectedRequest)
	})
}

func accountRoutes(copilot string) map[string]http.HandlerFunc {
	owner := object{"login": "o", "id": 1, "type": "Organization", "parent_login": nil, "parent_id": nil, "priority": 1}
	registry := object{"url": "", "registry_access": "allow_all", "owner": owner}
	exclusion := object{"rules": []object{}, "last_updated_at": "2026-01-01T00:00:00Z", "scope": "repo"}
	return map[string]http.HandlerFunc{
		"/copilot_internal/user": canned(object{
			"login": "tester", "copilot_plan": "business", "access_type_sku": "copilot_for_business_seat",
			"chat_enabled": true, "cli_enabled": true, "is_mcp_enabled": true, "copilotignore_enabled": true,
			"analytics_tracking_id": "x", "organization_login_list": []string{"o"},
			"organization_list": []object{{"login": "o", "name": "o"}},
			"endpoints": object{
				"api": "https://" + copilot, "telemetry": "https://telemetry.business.githubcopilot.com",
			},
		}),
		"/copilot_internal/v2/token":          canned(object{"token": CopilotToken, "expires_at": 9999999999}),
		"/copilot_internal/content_exclusion": canned([]object{exclusion}),
		"/copilot_internal/":                  http.NotFound,
		"/copilot/mcp_registry":               canned(object{"mcp_registries": []object{registry}}),
		"/repos/{owner}/{name}/copilot_internal/embeddings_index": canned(object{
			"semantic_code_search_ok": true, "semantic_doc_search_ok": true,
			"semantic_indexing_enabled": true, "can_index": "ok",
		}),
		"/repos/{owner}/{name}/embeddings/code/search": canned(object{"results": []object{}, "embedding_model": "m"}),
	}
}

func model(id string, endpoints ...string) object {
	return object{
		"id": id, "name": id, "object": "model", "vendor": "OpenAI", "version": id, "preview": false,
		"model_picker_enabled": true, "is_chat_default": true, "policy": object{"state": "enabled"},
		"supported_endpoints": endpoints, "billing": object{"is_premium": false, "multiplier": 1},
		"capabilities": object{
			"type": "chat", "family": id, "tokenizer": "o200k_base",
			"limits": object{
				"max_context_window_tokens": 128000, "max_output_tokens": 16000, "max_prompt_tokens": 100000,
			},
			"supports": object{"streaming": true, "tool_calls": true},
		},
	}
}

func guardCopilot(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch Login(r) {
		case "token", "device", "copilot":
			next(w, r)
		case "packages":
			http.Error(w, "bad request: Personal Access Tokens are not supported for this endpoint",
				http.StatusBadRequest)
		default:
			http.Error(w, "unauthorized", http.StatusUnauthorized)
		}
	}
}

// mcp has one tool that reads, and one that writes unless the path is read-only.
func mcp(w http.ResponseWriter, r *http.Request) {
	var call struct {
		ID     json.RawMessage
		Method string
	}
	if json.NewDecoder(r.Body).Decode(&call) != nil {
		w.WriteHeader(http.StatusMethodNotAllowed)
		return
	} else if call.ID == nil {
		w.WriteHeader(http.StatusAccepted)
		return
	}
	tool := func(name string) object {
		return object{
			"name": name, "description": name, "inputSchema": object{"type": "object", "properties": object{}},
		}
	}
	tools := []object{tool("get_file_contents")}
	if !strings.Contains(r.URL.Path, "/readonly") {
		tools = append(tools, tool("merge_pull_request"))
	}
	answer := object{"jsonrpc": "2.0", "id": call.ID}
	switch call.Method {
	case "initialize":
		answer["result"] = object{
			"protocolVersion": "2025-06-18", "capabilities": object{"tools": object{}},
			"serverInfo": object{"name": "github", "version": "1"},
		}
	case "tools/list":
		answer["result"] = object{"tools": tools}
	default:
		answer["error"] = object{"code": -32601, "message": "Method not found"}
	}
	reply(w, http.StatusOK, answer)
}

// responses takes a POST, or a WebSocket whose upgrade has a content type.
func (s *Server) responses(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodPost {
		s.infer(w, r)
		return
	}
	config := websocket.Config{Header: http.Header{"Content-Type": {"application/json"}}}
	websocket.Server{Config: config, Handler: func(conn *websocket.Conn) {
		var history []any
		for frame := (object{}); websocket.JSON.Receive(conn, &frame) == nil; frame = (object{}) {
			s.log(r, "frame")
			// A frame that continues a response holds only what is new.
			if frame.text("previous_response_id") == "" {
				history = nil
			}
			input, _ := frame["input"].([]any)
			history = append(history, input...)
			frame["input"] = history
			history = append(history, s.inferFrame(conn, frame)...)
		}
	}}.ServeHTTP(w, r)
}

// inferFrame sends each of the model's events as a frame, and returns the items that it made.
func (s *Server) inferFrame(conn *websocket.Conn, frame object) (output []any) {
	body, _ := json.Marshal(frame)
	events := httptest.NewRecorder()
	s.infer(events, httptest.NewRequest(http.MethodPost, "/responses", bytes.NewReader(body)))
	for line := range strings.Lines(events.Body.String()) {
		if data, ok := strings.CutPrefix(line, "data: "); ok {
			_, _ = io.WriteString(conn, strings.TrimSpace(data))
			var event struct{ Response struct{ Output []any } }
			_ = json.Unmarshal([]byte(data), &event) // Only the last has any.
			output = append(output, event.Response.Output...)
		}
	}
	return output
}
