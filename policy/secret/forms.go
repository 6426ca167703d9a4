package secret

import "strings"

// A family is the prefixes of tokens that are read alike.
type family struct {
	prefixes []string
	extra    string // What may follow the prefix besides letters and digits.
	least    int    // How many must follow.
}

// families hold the prefixes that issuers document. One that could start an ordinary name takes no extras.
var families = []family{
	{[]string{
		// OpenAI, Anthropic, Stripe, Supabase
		"sk-", "sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_", "sb_secret_",
		"xoxa-", "xoxb-", "xoxc-", "xoxe-", "xoxp-", "xoxr-", "xoxs-", "xapp-", // Slack
		"AIza", "GOCSPX-", "pypi-AgE", "dckr_pat_", "tskey-", "PMAK-", "glsa_", "AGE-SECRET-KEY-1",
	}, "_-", 20},
	{[]string{"glpat-", "gldt-", "glrt-", "glptt-", "ya29.", "hvs.", "hvb.", "dp.pt.", "dp.st."}, "_-.", 20},
	{[]string{"ATATT3", "ops_eyJ", "glc_eyJ", "sntrys_", "cmVmdGtu"}, "_-+/=", 40},
	{[]string{
		"npm_", "hf_", "gsk_", "xai-", "pplx-", "r8_", "nfp_", "ntn_", "sbp_", "pul-", "dop_v1_", "doo_v1_", "shpat_",
		"lin_api_", "sntryu_", "rubygems_", "AKCp", "sqa_", "sqp_", "squ_",
	}, "", 30},
	{[]string{"AKIA", "ASIA"}, "", 16},
	{[]string{"hooks.slack.com/services/", "discord.com/api/webhooks/"}, "_-/", 10},
}

// tokens finds what has an issuer's prefix, and JSON web tokens.
func tokens(text string) (spans []Span) {
	for done := 0; ; {
		start, end := GitHubToken(text[done:])
		if start < 0 {
			break
		}
		spans = append(spans, Span{Start: done + start, End: done + end, Form: Token})
		done += end
	}
	for i := 0; i < len(text); i = skip(text, i, isAlnum) + 1 {
		if end := max(prefixed(text, i), webToken(text, i)); end > i {
			spans, i = append(spans, Span{Start: i, End: end, Form: Token}), end
		}
	}
	return spans
}

// prefixed returns the end of the token that starts at i, or 0.
func prefixed(text string, i int) int {
	const shortest = 20
	if i+shortest > len(text) || !isLetter(text[i]) || strings.IndexByte(text[i:i+shortest], ' ') >= 0 {
		return 0
	}
	for _, f := range families {
		for _, prefix := range f.prefixes {
			if prefix[0] != text[i] || !strings.HasPrefix(text[i:], prefix) {
				continue
			}
			body := i + len(prefix)
			end := skip(text, body, func(c byte) bool { return isAlnum(c) || strings.IndexByte(f.extra, c) >= 0 })
			if end-body >= f.least {
				return end
			}
		}
	}
	return 0
}

// webToken returns the end of the JSON web token that starts at i, or 0.
func webToken(text string, i int) int {
	if !strings.HasPrefix(text[i:], "eyJ") || at(text, i-1) == '-' || at(text, i-1) == '_' {
		return 0
	}
	isPart := func(c byte) bool { return isAlnum(c) || c == '_' || c == '-' }
	for range 2 {
		end := skip(text, i, isPart)
		if end-i < 8 || at(text, end) != '.' {
			return 0
		}
		i = end + 1
	}
	return skip(text, i, isPart)
}

// IsGitHubToken reports whether a text is a GitHub token, and nothing more.
func IsGitHubToken(text string) bool {
	start, end := GitHubToken(text)
	return start == 0 && end == len(text)
}

// GitHubToken returns where the first GitHub token lies in a text, or -1 and -1.
func GitHubToken(text string) (start, end int) {
	const shortest, usual = 16, 40
	for ; start+shortest <= len(text); start++ {
		rest := text[start:]
		if rest[0] != 'g' {
			continue
		}
		short := rest[1] == 'h' && strings.IndexByte("pousr", rest[2]) >= 0 && rest[3] == '_'
		if !short && !strings.HasPrefix(rest, "github_pat_") {
			continue
		}
		// An installation's token may be a JSON web token.
		n := skip(rest, 0, func(c byte) bool {
			return isAlnum(c) || c == '_' || rest[2] == 's' && (c == '.' || c == '-')
		})
		// Words such as "highs_and_lows_of_it" are no tokens.
		if n >= usual || n >= shortest && !isLetter(at(text, start-1)) {
			return start, start + n
		}
	}
	return -1, -1
}

// privateKeys finds the body of each PEM block that holds a private key. One with no end runs to the text's.
func privateKeys(text string) (spans []Span) {
	const begin, dashes = "-----BEGIN ", "-----"
	for i := 0; ; {
		n := strings.Index(text[i:], begin)
		if n < 0 {
			return spans
		}
		label := i + n + len(begin)
		i = skip(text, label, func(c byte) bool { return isUpper(c) || isDigit(c) || c == ' ' })
		if !strings.Contains(text[label:i], "PRIVATE KEY") || !strings.HasPrefix(text[i:], dashes) {
			continue
		}
		start := i + len(dashes)
		body, _, _ := strings.Cut(text[start:], dashes+"END ")
		i = start + len(body)
		spans = append(spans, Span{Start: start, End: i, Form: PrivateKey})
	}
}

// logins finds the passwords in URLs, and the tokens that stand in a user's place.
func logins(text string) (spans []Span) {
	for i := 0; ; {
		n := strings.Index(text[i:], "://")
		if n < 0 {
			return spans
		}
		i += n + len("://")
		info := UserInfo(text[i:])
		user, password, _ := strings.Cut(info, ":")
		// A short name alone is no secret: Bitbucket and Azure put the user's in every URL.
		const shortestToken = 20
		switch {
		case len(user) >= shortestToken && !isReference(user) &&
			(password == "" || !Plain(user)) && !strings.Contains(user, "@"):
			spans = append(spans, Span{Start: i, End: i + len(info), Form: Login})
		case password != "" && !isReference(password):
			stock := password == user && Plain(password) || isStock(password)
			spans = append(spans, Span{Start: i + len(user) + 1, End: i + len(info), Form: Login, Stock: stock})
		}
		i += len(info)
	}
}

// UserInfo returns what stands before the "@" in a text that follows a URL's "://", or "".
func UserInfo(rest string) string {
	const longest = 4096
	rest = rest[:min(len(rest), longest)]
	rest, _, _ = strings.Cut(rest[:until(rest, 0, " \t\r\n\"'<>")], "://")
	authority, _, _ := strings.Cut(rest, "/")
	if end := strings.LastIndexByte(authority, '@'); end >= 0 {
		return authority[:end]
	}
	// What follows the colon is no port, so it is a password with a slash in it.
	_, port, hasColon := strings.Cut(authority, ":")
	isPort := skip(port, 0, isDigit) == until(port, 0, ",;|?") || strings.ContainsAny(authority, "$[{")
	if end := strings.IndexByte(rest, '@'); end >= 0 && hasColon && !isPort {
		return rest[:end]
	}
	return ""
}
