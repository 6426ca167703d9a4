package login

import (
	"cmp"
	"context"
	"encoding/base64"
	"net/url"
	"os"
	"strings"

	"cplt/policy/defaults"
	"cplt/policy/secret"
)

// indexFiles and indexVariables name registries, at times with a login in the URL.
var (
	indexFiles = []string{
		"$PIP_CONFIG_FILE", "$XDG_CONFIG_HOME/pip/pip.conf",
		"~/.pip/pip.conf", "~/Library/Application Support/pip/pip.conf",
		"/etc/pip.conf", "$UV_CONFIG_FILE", "$XDG_CONFIG_HOME/uv/uv.toml", "/etc/uv/uv.toml",
		"$GOENV", "$USER_CONFIG/go/env", "$CARGO_HOME/config.toml",
		"$GRADLE_USER_HOME/gradle.properties", "~/.m2/settings.xml",
	}
	indexVariables = []string{
		"PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "UV_INDEX",
		"UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "GOPROXY",
	}
)

// Registry returns the Authorization header for a download, and the secrets in it. It takes
// only a login that the user's settings tie to the host. path is escaped.
func (l *Logins) Registry(host, path string) (header string, secrets []string) {
	if header, secret := l.npmLogin(host + strings.TrimSuffix(path, "/")); header != "" {
		return header, []string{secret}
	}
	c := l.cached("registry "+host, func(context.Context, bool) Credential {
		return cmp.Or(l.indexLogin(host), l.netrcLogin(host))
	})
	if c != (Credential{}) {
		encoded := base64.StdEncoding.EncodeToString([]byte(c.User + ":" + c.Secret))
		return "Basic " + encoded, []string{encoded, cmp.Or(c.Secret, c.User)}
	}
	if strings.HasSuffix(host, "."+defaults.GitHubPackages) {
		return l.githubPackages()
	}
	return "", nil
}

// githubPackages finds any token for GitHub Packages, which takes one on all its hosts, and gh's too.
func (l *Logins) githubPackages() (header string, secrets []string) {
	if header, token := l.npmLogin("npm." + defaults.GitHubPackages); header != "" {
		return header, []string{token}
	}
	for _, name := range []string{"NODE_AUTH_TOKEN", "NPM_TOKEN", "NPM_AUTH_TOKEN"} {
		if token := os.Getenv(name); secret.IsGitHubToken(token) {
			return "Bearer " + token, []string{token}
		}
	}
	if token := l.GH("github.com").Secret; token != "" {
		return "Bearer " + token, []string{token}
	}
	return "", nil
}

// Settings returns a file of the user's, by its path in a table, unless the agent could have written it.
func (l *Logins) Settings(path string) string {
	if path = defaults.Expand(l.policy, path); path == "" || l.writable(path) {
		return ""
	}
	return strings.TrimPrefix(string(l.read(path)), "\uFEFF")
}

func (l *Logins) indexLogin(host string) Credential {
	var texts []string
	for _, name := range indexVariables {
		texts = append(texts, l.Getenv(name))
	}
	for _, path := range indexFiles {
		texts = append(texts, l.Settings(path))
	}
	for line := range strings.Lines(strings.Join(texts, "\n")) {
		if strings.IndexAny(strings.TrimSpace(line), "#;") == 0 {
			continue
		}
		for _, rest := range strings.Split(line, "https://")[1:] {
			authority, _, _ := strings.Cut(strings.Map(endsURL, rest), "/")
			address, err := url.Parse("https://" + authority)
			if err == nil && address.User != nil && strings.EqualFold(address.Hostname(), host) {
				password, _ := address.User.Password()
				return Credential{address.User.Username(), password}
			}
		}
	}
	return Credential{}
}

// endsURL makes a slash of whatever ends a URL in a list or a string.
func endsURL(r rune) rune {
	if strings.ContainsRune(" \t\r\n\"',|<", r) {
		return '/'
	}
	return r
}

// netrcLogin returns a host's login in .netrc. The default entry does not count, since it is for no host in
// particular.
func (l *Logins) netrcLogin(host string) (c Credential) {
	var machine string
	words := strings.Fields(cmp.Or(l.Settings("$NETRC"), l.Settings("~/.netrc")))
	for i := 0; i+1 < len(words); i++ {
		word, value := words[i], strings.Trim(words[i+1], `"`)
		switch mine := strings.EqualFold(machine, host); {
		case mine && (word == "machine" || word == "default"):
			return c
		case word == "machine":
			machine = value
		case word == "login" && mine:
			c.User = value
		case word == "password" && mine:
			c.Secret = value
		}
	}
	return c
}
