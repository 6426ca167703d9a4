// Package agentstate says which values that a session has written may be saved in an agent's files on the host.
// Each is JSON. Agents read a value that starts with "!", "$" or "{" as a command, a variable or a file.
package agentstate

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode"
)

const (
	maxChoice = 200
	maxText   = 16 << 10
)

// LoginDetails are the members that agents keep beside a login's secrets.
var LoginDetails = []string{
	"type", "expires", "expiresAt", "expiry_date", "token_type", "scope", "scopes", "subscriptionType", "rateLimitTier",
	"account_id", "accountId", "projectId", "email", "enterpriseUrl",
}

// Choice reports whether a value is a switch, a number or a plain name, such as a model's. A path is none.
func Choice(raw string) bool {
	var name string
	if json.Unmarshal([]byte(raw), &name) != nil {
		return len(raw) <= maxChoice && json.Valid([]byte(raw)) && !strings.ContainsAny(raw, "{[")
	}
	odd := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(" ._:/@[]+-", r)
	}
	return name != "" && len(name) <= maxChoice &&
		!strings.ContainsFunc(name, odd) && !strings.ContainsAny(name[:1], " ./-") &&
		!strings.Contains(name, "..") && !strings.Contains(name, "//")
}

// Identity reports whether a value only describes an account: it names no command, and no server but a forge.
func Identity(raw string, forges []string) bool {
	decoder := json.NewDecoder(strings.NewReader(raw))
	for previous := ""; len(raw) <= maxText; {
		token, err := decoder.Token()
		if err != nil {
			return json.Valid([]byte(raw))
		}
		text, isText := token.(string)
		namesServer := strings.Contains(text, "://") || isText && strings.EqualFold(previous, "host")
		if !isInert(text) || namesServer && !slices.Contains(forges, strings.TrimPrefix(text, "https://")) {
			return false
		}
		previous = text
	}
	return false
}

// Account reports whether "https://HOST:USER" is an account on a forge.
func Account(name string, forges []string) bool {
	host, user, _ := strings.Cut(strings.TrimPrefix(name, "https://"), ":")
	return slices.Contains(forges, host) && !strings.ContainsAny(user, "@/")
}

// Login reports whether the members of a login leave its secrets with their own provider.
func Login(members map[string]string, forges []string) bool {
	for name, raw := range members {
		var text string
		_ = json.Unmarshal([]byte(raw), &text)
		switch {
		case raw == "" || raw == "null":
		case len(raw) > maxText, raw[0] == '{', !isInert(text), isVariable(text),
			name == "type" && !slices.Contains([]string{"oauth", "api", "api_key"}, text),
			name == "enterpriseUrl" && !slices.Contains(forges, text):
			return false
		}
	}
	return true
}

func isInert(text string) bool {
	return strings.IndexAny(strings.TrimSpace(text), "!${") != 0 &&
		!strings.Contains(text, "${") && !strings.ContainsFunc(text, unicode.IsControl)
}

// isVariable knows the form in which pi takes a key from any variable of the user's.
func isVariable(text string) bool {
	return strings.Contains(text, "_") && strings.Trim(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == ""
}
