// Package acp judges the Agent Client Protocol, in which an editor offers to read, write and run for
// an agent. The editor is outside the sandbox, so the agent may only talk to the user through it.
package acp

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode"

	"cplt/classify"
	"cplt/policy/display"
)

// rule names the rule behind a refusal.
const rule = "editor-protocol"

// methods are all that an agent may send to the editor.
var methods = []string{
	"session/update", "session/request_permission", "session/elicitation", "elicitation/create", "elicitation/complete",
	"$/cancel_request",
}

// Named reports whether a command has the word "acp" in it, as in gemini --acp, opencode acp or codex-acp.
func Named(command []string) bool {
	words := strings.FieldsFunc(strings.Join(command, " "), func(r rune) bool { return !unicode.IsLetter(r) })
	return slices.Contains(words, "acp")
}

// Message is one line of JSON-RPC. Written out again, it can be read in only one way.
type Message struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  json.RawMessage `json:"params,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   json.RawMessage `json:"error,omitempty"`
}

// Parse reports false for a line that is no message.
func Parse(line []byte) (m Message, ok bool) {
	err := json.Unmarshal(line, &m)
	return m, err == nil && (m.Method != "" || m.Result != nil || m.Error != nil)
}

// Line returns the message as it is sent.
func (m Message) Line() []byte { return append(encode(m), '\n') }

// Opens reports whether this is an editor's first message.
func (m Message) Opens() bool {
	return m.Method == "initialize" && objectOf(m.Params)["protocolVersion"] != nil
}

// Judge says whether an agent's message may reach the editor.
func Judge(m Message) classify.Verdict {
	if m.Method == "" || slices.Contains(methods, m.Method) {
		return classify.Allow(m.Method)
	}
	return classify.Verdict{
		Decision: classify.Refused, Subject: "ACP " + display.Text(m.Method), Rule: rule,
		Reason:  "The editor would carry this out outside the sandbox.",
		Instead: "Read, write and run with your own tools.",
	}
}

// Refusal answers a request as if the editor lacked the method.
func Refusal(m Message, v classify.Verdict) Message {
	failure := object{"code": encode(-32601), "message": encode("cplt: " + v.Reason + " " + v.Instead)}
	return Message{Version: m.Version, ID: m.ID, Error: encode(failure)}
}

// WithoutOffers takes the files, the terminal and logins by command out of an editor's first message.
func WithoutOffers(m Message) Message {
	params := objectOf(m.Params)
	offers := objectOf(params["clientCapabilities"])
	offers["fs"] = json.RawMessage(`{"readTextFile":false,"writeTextFile":false}`)
	offers["terminal"] = encode(false)
	delete(offers, "auth")
	if meta := objectOf(offers["_meta"]); len(meta) > 0 {
		delete(meta, "terminal-auth")
		offers["_meta"] = encode(meta)
	}
	params["clientCapabilities"] = encode(offers)
	m.Params = encode(params)
	return m
}

// WithoutCommands reduces the ways to log in that an agent lists to their names.
// One may name a command for the editor to run.
func WithoutCommands(m Message) Message {
	result := objectOf(m.Result)
	if result["authMethods"] == nil {
		return m
	}
	ways := []struct {
		ID          string `json:"id"`
		Name        string `json:"name"`
		Description string `json:"description,omitempty"`
	}{}
	_ = json.Unmarshal(result["authMethods"], &ways) // What is malformed is left out.
	result["authMethods"] = encode(ways)
	m.Result = encode(result)
	return m
}

type object map[string]json.RawMessage

// objectOf is empty for any other value.
func objectOf(value json.RawMessage) (o object) {
	if json.Unmarshal(value, &o) != nil || o == nil {
		return object{}
	}
	return o
}

func encode[T any](value T) json.RawMessage {
	text, _ := json.Marshal(value) // Its parts have been parsed before.
	return text
}
