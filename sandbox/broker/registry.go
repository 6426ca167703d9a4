package broker

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cplt/classify"
	"cplt/policy"
	"cplt/policy/repo"
	"cplt/sandbox/broker/login"
	"cplt/sandbox/broker/standin"
)

// registry serves a package registry: downloads may get the user's token, and publishing is the npm guard's.
func (x *exchange) registry() {
	if x.reads() || x.r.Method == http.MethodPost && strings.Contains(x.r.URL.Path, "/-/npm/v1/security/") {
		x.download()
		return
	}
	verdict := classify.Verdict{
		Subject: x.r.Method + " " + x.target.Name + x.r.URL.EscapedPath(), Rule: "npm_guard.mode",
		Reason: "The npm guard blocks publishing to a registry, and changing an account there.",
	}
	if x.judged(verdict.Under(x.policy.Guards.NPM), "", true) {
		x.authorize(when(isPackage(x.r.URL), forPackages))
		x.forward(nil)
	}
}

func (x *exchange) download() {
	wanted := x.reads() && isPackage(x.r.URL)
	listed := slices.Contains(x.policy.Net.Registries, x.target.Name)
	triedLogin := x.r.Header.Get("Authorization") != ""
	x.authorize(when(wanted, forPackages))
	// Anything but a GitHub token is taken for a placeholder, such as npm's unexpanded ${NODE_AUTH_TOKEN}.
	_, sent, _ := strings.Cut(x.r.Header.Get("Authorization"), " ")
	_, password, _ := x.r.BasicAuth()
	anonymous := !standin.IsToken(sent) && !standin.IsToken(password)
	if wanted && listed && anonymous && x.site.scheme == "https" {
		if header, secret := x.registryLogin(); header != "" {
			x.hide(secret, x.own)
			x.r.Header.Set("Authorization", header)
		}
	}
	// Maven and Gradle first ask without their login, and must see the challenge.
	if !wanted || listed || !anonymous || x.target.Name != githubNPM && !triedLogin {
		x.forward(nil)
		return
	}
	x.forward(func(response *http.Response) error {
		if response.StatusCode != http.StatusUnauthorized {
			return nil
		}
		return answerError(func() {
			x.judged(classify.Verdict{
				Decision: classify.Refused, Subject: "downloading from " + x.target.Name, Rule: "allow.registries",
				Reason: x.target.Name + " needs a token, and the sandbox holds none.", Fix: "cplt config set allow.registries " + x.target.Name,
			}, "", false)
		})
	})
}

// isPackage leaves out the endpoints at which a registry tells of an account or hands out a token.
func isPackage(u *url.URL) bool {
	if segments := strings.FieldsFunc(u.Path, func(r rune) bool { return r == '/' || r == '\\' || r == ';' }); slices.Contains(segments, "..") {
		return false
	}
	segments := strings.Split(strings.ToLower(u.Path), "/")
	if n := len(segments); n > 3 && strings.HasSuffix(segments[n-1], ".tgz") && segments[1] != "-" {
		return true
	}
	for i, segment := range segments[1:] {
		switch before := segments[i]; {
		case segment == "-" && !strings.Contains(u.Path, "/-/package/"):
			return false
		case strings.HasPrefix(before, "@"): // A package's name.
		case before == "api" && (segment == "security" || segment == "token"), segment == "auth" && slices.Contains(segments[:i+1], "npm"):
			return false
		}
	}
	return true
}

// registryLogin is the user's own in their .npmrc. GitHub Packages takes one token on all its hosts, and gh's too.
func (x *exchange) registryLogin() (header, secret string) {
	header, secret = x.logins.Registry(x.target.Name + strings.TrimSuffix(x.r.URL.EscapedPath(), "/"))
	if header != "" || !strings.HasSuffix(x.target.Name, "."+packagesDomain) {
		return header, secret
	}
	if header, secret = x.logins.Registry(githubNPM); header != "" {
		return header, secret
	}
	for _, name := range []string{"NODE_AUTH_TOKEN", "NPM_TOKEN", "NPM_AUTH_TOKEN"} {
		if token := os.Getenv(name); standin.IsToken(token) {
			return "Bearer " + token, token
		}
	}
	if token := x.logins.GH(x.site.forge).Secret; token != "" {
		return "Bearer " + token, token
	}
	return "", ""
}

// configureNPM tells npm, pnpm and yarn what the withheld ~/.npmrc would have: which scopes live at an allowed registry.
func (s *setup) configureNPM() error {
	if len(s.policy.Net.Registries) == 0 {
		return nil
	}
	listed := func(address string) bool {
		parsed, err := url.Parse(address)
		return err == nil && parsed.User == nil && slices.Contains(s.policy.Net.Registries, strings.ToLower(parsed.Hostname()))
	}
	// pnpm and yarn give up on a project's .npmrc that names a variable which is not set.
	for _, r := range s.policy.Repos {
		for key, value := range projectNPMRC(r.Root) {
			if name, ok := login.Variable(value); ok && listed(strings.TrimSuffix(key, ":_authToken")) && s.get(name) == "" && isTokenName(name) {
				s.set(name, s.own)
			}
		}
	}
	var npmrc []byte
	settings := s.logins.NPMRC()
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if (key == "registry" || strings.HasSuffix(key, ":registry")) && listed(settings[key]) {
			npmrc = fmt.Appendf(npmrc, "%s=%s\n", key, settings[key])
		}
	}
	if target, _ := filepath.EvalSymlinks(s.logins.NPMRCPath()); npmrc == nil || s.policy.Files.GrantAt(target).Access.Has(policy.Read) {
		return nil
	}
	s.set("NPM_CONFIG_USERCONFIG", s.inside("npmrc"))
	return os.WriteFile(filepath.Join(s.hostDir, "npmrc"), npmrc, 0o644)
}

func projectNPMRC(dir string) login.NPMRC {
	data, _ := repo.ReadFile(filepath.Join(dir, ".npmrc"), 1<<20) // Most projects have none.
	return login.ParseNPMRC(data)
}

// isTokenName keeps a repository from setting any variable that it likes.
func isTokenName(name string) bool {
	return (strings.Contains(name, "TOKEN") || strings.HasSuffix(name, "_PAT")) && strings.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == ""
}
