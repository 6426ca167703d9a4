package api

import (
	"encoding/base64"
	"encoding/json"
	"html"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"cplt/classify"
)

// HandsOver is the refusal of a write that would start Copilot's cloud agent.
func HandsOver() classify.Verdict {
	v := refuse(ruleGuard, "Assigning or mentioning Copilot hands work to an agent that runs outside the sandbox.")
	v.Instead = "Write its name without the @, and leave assigning it to the operator."
	return v
}

// MentionsAgent reports whether a text has @copilot in it.
func MentionsAgent(text string) bool {
	inName := func(r rune) bool {
		return r == '-' || r <= unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r))
	}
	parts := strings.Split(html.UnescapeString(text), "@")
	for i, part := range parts[1:] {
		rest := strings.TrimLeftFunc(part, inName)
		isAddress := len(strings.TrimRightFunc(parts[i], inName)) < len(strings.TrimRight(parts[i], "-"))
		isTeam := len(rest) > 1 && rest[0] == '/' && inName(rune(rest[1])) // Or the scope of a package.
		if !isAddress && !isTeam && IsAgent(part[:len(part)-len(rest)]) {
			return true
		}
	}
	return false
}

// IsAgent reports whether an assignee, by login or node id, is Copilot or another bot.
// Only coding agents can be assigned.
func IsAgent(assignee string) bool {
	const longest = 100
	if len(assignee) > longest {
		return false
	}
	oldID, _ := base64.RawStdEncoding.DecodeString(strings.TrimRight(assignee, "="))
	login := strings.ToLower(strings.Trim(assignee, "@ "))
	return login == "copilot" || login == "copilot-swe-agent" || strings.HasSuffix(login, "[bot]") ||
		strings.HasPrefix(assignee, "BOT_") || strings.HasPrefix(string(oldID), "03:Bot")
}

// assignsAgent reports whether the input of a mutation, or the body of a REST call, hands work to a cloud agent.
func assignsAgent(input object) bool {
	for _, key := range []string{"actorLogins", "actorIds", "assigneeIds", "assignees", "assignee"} {
		if anyText(input[key], IsAgent) {
			return true
		}
	}
	return input["agentAssignment"] != nil || input["agent_assignment"] != nil
}

// restHandsOver judges a write's body and its query, from which GitHub takes parameters too.
func restHandsOver(body []byte, query string) bool {
	var input object
	_ = json.Unmarshal(body, &input)
	values, _ := url.ParseQuery(strings.ReplaceAll(query, ";", "&"))
	for _, texts := range values {
		if slices.ContainsFunc(texts, IsAgent) || slices.ContainsFunc(texts, MentionsAgent) {
			return true
		}
	}
	return assignsAgent(input) || anyText(input, MentionsAgent)
}

// anyText reports whether a string anywhere in a JSON value passes a test.
func anyText(value any, test func(string) bool) bool {
	switch value := value.(type) {
	case string:
		return test(value)
	case []any:
		return slices.ContainsFunc(value, func(element any) bool { return anyText(element, test) })
	case object:
		for _, element := range value {
			if anyText(element, test) {
				return true
			}
		}
	}
	return false
}
