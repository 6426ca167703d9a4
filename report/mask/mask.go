// Package mask removes credentials and Norwegian national identity numbers from text.
package mask

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Mark stands where something was removed.
const Mark = "[masked]"

// A rule replaces its pattern, less the first group, with Mark. The pattern is
// compiled and tried only on text that holds a hint, which little text does.
type rule struct {
	hints   string // Lower case, separated by "|".
	pattern func() *regexp.Regexp
}

const (
	secretHints = "token|secret|passw|passord|passphrase|pwd|key|credential|auth"
	secretName  = `(?:token|secret|passw(?:or)?d|passord|passphrase|[_-]pwd|(?:api|access|private|secret|account|signing)[_-]?key|_key|credentials?|_auth)`
	quoted      = `"[^"$\n][^"\n]*"|'[^'\n]+'`
	word        = `[^\s"'$&=][^\s"'&]*`
)

var rules = sync.OnceValue(func() []rule {
	lazy := func(hints, pattern string) rule {
		return rule{hints, sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })}
	}
	return []rule{
		lazy("private key", `(?s)(-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----).*?(?:-----END [A-Z ]*-----|$)`),
		lazy("ghp_|gho_|ghu_|ghs_|ghr_|github_pat_|npm_", `()(?:gh[pousr]_\w{16,}|github_pat_\w{16,}|npm_[A-Za-z0-9]{30,})`),
		lazy("glpat-|xox|sk-|k_live_|aiza|ya29.|pypi-|hvs.", `()\b(?:glpat-|xox[a-z]-|sk-|[sr]k_live_|AIza|ya29\.|pypi-AgE|hvs\.)[\w-]{20,}`),
		lazy("akia|asia", `()\bA[KS]IA[A-Z0-9]{16}\b`),
		lazy("eyj", `()\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*`),
		lazy("hooks.slack.com", `(hooks\.slack\.com/services/)[\w/]+`),
		lazy("@", `(://[^\s/:@]*:)[^\s/]+(?P<rest>@)`),
		lazy("@", `(https?://)[\w-]{20,}(?P<rest>@)`),
		lazy("authorization|cookie", `(?i)((?:authorization|cookie)["']?: *["']?(?:(?:bearer|basic|token) +)?)[^\n"']+`),
		lazy("bearer ", `(?i)(bearer +)[\w.~+/=-]{16,}`),
		lazy("curl", `(curl\b.*? (?:-u ?|--user[ =]|--proxy-user[ =])["']?[^\s:]*:)`+word),
		lazy("sig=|signature=|key=", `(?i)([?&](?:sig|[\w-]*signature|key)=)`+word),
		lazy(secretHints, `(?i)(`+secretName+`=|(?:^|\s)--?[\w-]*`+secretName+` +)(?:`+quoted+`|[^\s"'$&=<-][^\s"'&]*)`),
		lazy(secretHints, `(?im)(`+secretName+`["']? *(?::=|[:=]) *)(?:`+quoted+`|[\w+/=.!@#%^*~-]{6,}(?P<rest>["'\r]|$|[ \t]+(?:#|//)))`),
	}
})

// Text returns s with its secrets replaced by Mark.
func Text(s string) string {
	if len(s) < len("_key=x") {
		return s
	}
	lower := strings.ToLower(s)
	for _, rule := range rules() {
		for hint := range strings.SplitSeq(rule.hints, "|") {
			if strings.Contains(lower, hint) {
				s = rule.pattern().ReplaceAllString(s, "${1}"+Mark+"${rest}")
				break
			}
		}
	}
	return identityNumbers(s)
}

// Words masks a command line, where a flag in one word can mark the next as secret.
func Words(words []string) []string {
	masked := slices.Clone(words)
	for i, word := range words {
		masked[i] = Text(word)
		if i > 0 && strings.HasPrefix(words[i-1], "-") {
			flag := words[i-1] + " "
			if words[0] == "curl" {
				flag = "curl " + flag
			}
			if rest, ok := strings.CutPrefix(Text(flag+masked[i]), flag); ok && rest != masked[i] {
				masked[i] = rest[:strings.Index(rest, Mark)+len(Mark)]
			}
		}
	}
	return masked
}
