package watch

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"cplt/policy/repo"
	"cplt/sandbox/broker/standin"
)

// members are those of a JSON object, each without white space.
type members map[string]json.RawMessage

// parseMembers takes comments and a byte order mark, as the agents do.
func parseMembers(content []byte) (members, error) {
	m := members{}
	content = bytes.TrimSpace(bytes.TrimPrefix(content, []byte("\uFEFF")))
	if len(content) == 0 {
		return m, nil
	}
	minimal, err := hujson.Minimize(slices.Concat(content, []byte("\n")))
	if err == nil {
		err = json.Unmarshal(minimal, &m)
	}
	if err != nil || m == nil {
		return nil, errors.New("it is not a JSON object")
	}
	return m, nil
}

func readMembers(path string) (members, error) {
	content, err := repo.ReadFile(path, maxAgentFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return parseMembers(content)
}

// merge applies the changes from base to ours, but for those that it refuses.
func (m members) merge(base, ours members, forges []string) (changed bool, refused []string) {
	keys := slices.Concat(slices.Collect(maps.Keys(base)), slices.Collect(maps.Keys(ours)))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		switch value, kept := ours[key]; {
		case bytes.Equal(value, base[key]):
		case runsOnHost(key, value), misplacesToken(key, value, forges):
			if !isEmpty(value) || !isEmpty(base[key]) {
				refused = append(refused, key)
			}
		case kept:
			m[key], changed = value, true
		default:
			delete(m, key)
			changed = true
		}
	}
	return changed, refused
}

func isEmpty(value json.RawMessage) bool {
	return slices.Contains([]string{"", "{}", "[]", "null", "false"}, string(value))
}

// runsOnHost goes by words, so that it also knows the settings that later versions add.
func runsOnHost(key string, value json.RawMessage) bool {
	key = strings.ToLower(strings.ReplaceAll(key, "_", ""))
	words := []string{
		"hook", "statusline", "plugin", "marketplace", "mcp", "lsp", "extension", "skill", "proxy", "url", "permissionmode",
		"env", "shell", "sandbox", "provider", "editor", "exec", "script", "director",
	}
	var decoded any
	_ = json.Unmarshal(value, &decoded)
	spelt, _ := json.Marshal(decoded) // Without the escapes that could hide a word.
	byKey := slices.ContainsFunc(words, func(word string) bool { return strings.Contains(key, word) }) || strings.HasSuffix(key, "command")
	byValue := bytes.Contains(spelt, []byte(`"command":`)) || bytes.Contains(spelt, []byte(`"wellknown"`))
	return byKey || byValue
}

// misplacesToken reports whether a stand-in lies where the host would send its token to another than a forge.
func misplacesToken(key string, value json.RawMessage, forges []string) bool {
	if standin.In(key+string(value)) == "" || key == "commandHistory" {
		return false
	}
	var login map[string]json.RawMessage
	if json.Unmarshal(value, &login) != nil {
		return true
	}
	switch key {
	case "authTokens", "copilotTokens", "copilot_tokens": // By "https://HOST:USER".
		for account := range login {
			host, user, _ := strings.Cut(strings.TrimPrefix(account, "https://"), ":")
			if !slices.Contains(forges, host) || strings.ContainsAny(user, "@/") {
				return true
			}
		}
		return false
	case "github-copilot":
		host, enterprise := login["enterpriseUrl"]
		return enterprise && !slices.Contains(forges, strings.Trim(string(host), `"`))
	}
	return true
}
