package standin

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"strings"
)

// Every stand-in holds an id: the marker and 32 letters of base 32.
const (
	marker   = "cplt"
	alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"
	idLength = len(marker) + 32
)

// prefixes are the public starts of keys, by which clients tell one kind from another. The longer come first.
var prefixes = []string{
	"github_pat_", "sk-ant-api03-", "sk-ant-oat01-", "sk-ant-ort01-",
	"sk-ant-", "sk-or-v1-", "sk-proj-", "sk-svcacct-", "sk-",
	"sk_live_", "sk_test_", "rk_live_", "rk_test_", "AIza", "ya29.",
	"1//", "xai-", "csk-", "glpat-", "xoxb-", "xoxp-", "pypi-",
}

// New returns a stand-in for nothing in particular, in the shape of a token of GitHub's.
func New() string { return Like("gho_") }

// Like returns a stand-in for nothing in particular, in the shape of a secret.
func Like(secret string) string {
	before, after := shape(secret)
	return before + randomID() + after
}

func randomID() string { return (marker + rand.Text() + rand.Text())[:idLength] }

// namedID is the same in every session.
func namedID(words ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(words, "\x00")))
	return (marker + base32.StdEncoding.EncodeToString(sum[:]))[:idLength]
}

// shape returns the parts of a secret that clients read, and that open nothing.
func shape(secret string) (before, after string) {
	if strings.HasPrefix(secret, "eyJ") && strings.Count(secret, ".") == 2 {
		return secret[:strings.LastIndexByte(secret, '.')+1], "" // A JWT less its signature.
	}
	if strings.HasPrefix(secret, "tid=") { // Copilot's, which names its expiry and the account's host.
		for field := range strings.SplitSeq(secret, ";") {
			if name, _, _ := strings.Cut(field, "="); name == "exp" || name == "proxy-ep" {
				field, _, _ = strings.Cut(field, ":")
				after += ";" + field
			}
		}
		return "tid=", after
	}
	for _, prefix := range prefixes {
		if strings.HasPrefix(secret, prefix) {
			return prefix, ""
		}
	}
	// Most other keys start with a few letters and an underscore, as in ghp_ and npm_.
	const longestPrefix, shortestRest = 5, 16
	word, rest, ok := strings.Cut(secret, "_")
	letters := strings.Trim(word, "abcdefghijklmnopqrstuvwxyz") == ""
	if ok && letters && len(word) <= longestPrefix && (rest == "" || len(rest) >= shortestRest) {
		return word + "_", ""
	}
	return "", ""
}

// In returns the id of the first stand-in in a text, or "".
func In(text string) string {
	for {
		i := strings.Index(text, marker)
		if i < 0 || i+idLength > len(text) {
			return ""
		}
		if strings.Trim(text[i+len(marker):i+idLength], alphabet) == "" {
			return text[i : i+idLength]
		}
		text = text[i+len(marker):]
	}
}
