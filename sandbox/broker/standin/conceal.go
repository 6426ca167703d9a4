package standin

import (
	"net/url"
	"strings"

	"cplt/classify/host"
	"cplt/policy/defaults"
	"cplt/policy/secret"
)

// GitHubToken is a token of GitHub's that lies in a file or a variable.
var GitHubToken = Secret{Row: defaults.GitHubCredential, Uses: API | Git}

// Conceal swaps GitHub tokens, credentials in URLs and http.extraHeader values in a file's content.
func (v *Vault) Conceal(content []byte) []byte {
	var section string
	return mapLines(content, func(line string) string {
		if start, ok := strings.CutPrefix(strings.TrimSpace(line), "["); ok {
			_, section, _ = strings.Cut(start, `"`)
			section, _, _ = strings.Cut(section, `"`)
		}
		if hidden, ok := v.concealHeader(line, section); ok {
			return v.remember(v.Tokens(hidden, GitHubToken), line)
		}
		if start, _ := secret.GitHubToken(line); start < 0 && !strings.Contains(line, "@") {
			return line
		}
		return mapWords(line, func(word string) string {
			return v.remember(v.Tokens(v.concealURLs(word), GitHubToken), word)
		})
	})
}

// Reveal undoes Conceal. It takes only a whole word or line just as Conceal
// wrote it, so that a secret cannot be moved into a URL, or to where the next
// session's Conceal would miss it.
func (v *Vault) Reveal(content []byte) []byte {
	v.mu.Lock()
	defer v.mu.Unlock()
	original := func(phrase string) string {
		if was, ok := v.phrases[phrase]; ok {
			return was
		}
		return phrase
	}
	return mapLines(content, func(line string) string { return mapWords(original(line), original) })
}

func (v *Vault) remember(hidden, original string) string {
	if hidden != original {
		v.mu.Lock()
		defer v.mu.Unlock()
		v.phrases[hidden] = original
	}
	return hidden
}

func mapLines(content []byte, change func(string) string) []byte {
	result := make([]byte, 0, len(content))
	for line := range strings.Lines(string(content)) {
		text := strings.TrimRight(line, "\r\n")
		result = append(append(result, change(text)...), line[len(text):]...)
	}
	return result
}

func mapWords(line string, change func(string) string) string {
	var b strings.Builder
	for {
		end := strings.IndexAny(line, " \t\"")
		if end < 0 {
			return b.String() + change(line)
		}
		b.WriteString(change(line[:end]))
		b.WriteByte(line[end])
		line = line[end+1:]
	}
}

// Tokens swaps the GitHub tokens in a text. Each becomes a copy of like with its own Value.
func (v *Vault) Tokens(text string, like Secret) string {
	var b strings.Builder
	for {
		start, end := secret.GitHubToken(text)
		if start < 0 {
			return b.String() + text
		}
		like.Value = text[start:end]
		like.Slot = like.Value // A token is too long to be guessed from its hash.
		b.WriteString(text[:start])
		if In(like.Value) != "" {
			b.WriteString(like.Value)
		} else {
			b.WriteString(v.Add(like))
		}
		text = text[end:]
	}
}

// Login returns a filter for a forge's answer to a login. Reveal knows the stand-ins that it makes.
func (v *Vault) Login(forge string) func([]byte) []byte {
	issued := Secret{Host: forge, Uses: API | Git}
	return func(answer []byte) []byte {
		for text := string(answer); ; {
			start, end := secret.GitHubToken(text)
			if start < 0 {
				return []byte(v.Tokens(string(answer), issued))
			}
			v.remember(v.Tokens(text[start:end], issued), text[start:end])
			text = text[end:]
		}
	}
}

func (v *Vault) concealURLs(word string) string {
	if !strings.Contains(word, "@") {
		return word
	}
	parts := strings.Split(word, "://")
	for i := len(parts) - 1; i > 0; i-- {
		scheme := strings.ToLower(parts[i-1][strings.LastIndexAny(parts[i-1], "=:'+")+1:])
		info := secret.UserInfo(parts[i])
		if scheme != "http" && scheme != "https" || info == "" ||
			In(info) != "" || len(secret.Find("://"+info+"@")) == 0 {
			continue
		}
		userInfo, err := url.PathUnescape(info)
		if err != nil {
			userInfo = info
		}
		at := len(info)
		authority, _, _ := strings.Cut(parts[i][at+1:], "/")
		s := Secret{Host: v.server(scheme, authority), Uses: Git}
		s.User, s.Value, _ = strings.Cut(userInfo, ":")
		parts[i] = "cplt:" + v.Add(s) + parts[i][at:]
	}
	return strings.Join(parts, "://")
}

// server gives the name that a secret is bound to. One that is no host matches none.
func (v *Vault) server(scheme, authority string) string {
	t, err := host.ParseURL(scheme, authority)
	if err != nil {
		return "invalid"
	}
	if v.Found != nil {
		v.Found(scheme, t)
	}
	return t.Name
}

func (v *Vault) concealHeader(line, section string) (string, bool) {
	key, header, _ := strings.Cut(line, "=")
	key = strings.TrimSpace(key[strings.LastIndexByte(key, ']')+1:])
	if quoted, ok := strings.CutPrefix(strings.TrimSpace(header), `"`); ok {
		header, _, _ = strings.Cut(quoted, `"`)
	} else if comment := strings.IndexAny(header, "#;"); comment >= 0 {
		header = header[:comment]
	}
	name, value, ok := strings.Cut(strings.TrimSpace(header), ":")
	value = strings.TrimSpace(value)
	if !ok || !strings.EqualFold(key, "extraheader") || value == "" || In(value) != "" {
		return "", false
	}
	s := Secret{Value: value, Header: name, Uses: Git}
	if scheme, rest, scoped := strings.Cut(section, "://"); scoped {
		authority, _, _ := strings.Cut(rest, "/")
		s.Host = v.server(scheme, authority)
	}
	return strings.Replace(line, header, header[:strings.Index(header, ":")+1]+" "+v.Add(s), 1), true
}
