package credential

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"cplt/classify"
	"cplt/classify/host"
	"cplt/policy"
)

// IsPackage reports whether a path can be a package's. The endpoints at which a registry tells of an account or
// hands out a token are not.
func IsPackage(escaped string) bool {
	path, _ := url.PathUnescape(escaped)
	path = strings.ToLower(path)
	if slices.Contains(strings.FieldsFunc(path, func(r rune) bool { return r == '/' || r == '\\' || r == ';' }), "..") {
		return false
	}
	segments := strings.Split(path, "/")
	switch lenient := lenientPath(escaped) + "/"; {
	case strings.HasPrefix(lenient, "/api/v4/"): // GitLab, whose token opens its whole API.
		return isGitLabPackage(strings.TrimPrefix(escaped, "/api/v4/")) // A project's name may hold an escaped slash.
	case slices.ContainsFunc(accountPaths, func(start string) bool { return strings.HasPrefix(lenient, start) }):
		return false
	case len(segments) > 3 && strings.HasSuffix(path, ".tgz") && segments[1] != "-":
		return true
	}
	for i, segment := range segments[1:] {
		switch before := segments[i]; {
		case segment == "-" && !strings.Contains(path, "/-/package/"):
			return false
		case strings.HasPrefix(before, "@"): // A package's name.
		case before == "api" && (segment == "security" || segment == "token"):
			return false
		case segment == "auth" && slices.Contains(segments[:i+1], "npm"):
			return false
		}
	}
	return true
}

// isGitLabPackage reports whether a path leads to the packages of the instance, a project or a group.
func isGitLabPackage(path string) bool {
	owner := strings.SplitN(path, "/", 3)
	if len(owner) == 3 && slices.Contains([]string{"projects", "groups", "group"}, owner[0]) {
		path = strings.TrimPrefix(owner[2], "-/")
	}
	return strings.HasPrefix(path, "packages/")
}

// accountPaths are those of Nexus, Artifactory, Cargo's registries and Gitea.
var accountPaths = []string{
	"/service/", "/nexus/service/", "/access/api/", "/ui/api/", "/api/v1/me/", "/api/v1/user/", "/api/v1/users/",
}

// Downloads reports whether a request to a registry only fetches, as npm's audit does too.
func Downloads(r Request) bool {
	return r.Method == http.MethodGet || r.Method == http.MethodHead ||
		r.Method == http.MethodPost && strings.Contains(lenientPath(r.Path), "/-/npm/v1/security/")
}

// Publish judges any other request to a registry.
func Publish(p *policy.Policy, r Request) classify.Verdict {
	return classify.Verdict{
		Subject: r.Method + " " + strings.TrimPrefix(r.Origin, "https://") + r.Path, Rule: "npm_guard.mode",
		Reason: "The npm guard blocks publishing to a registry, and changing an account there.",
	}.Under(p.Guards.NPM)
}

// Unlisted is the refusal of a download that needs a token from a registry that is not in allow.registries.
func Unlisted(p *policy.Policy, registry string) classify.Verdict {
	return classify.Verdict{
		Decision: classify.Refused, Subject: "downloading from " + registry, Rule: "allow.registries",
		Reason: registry + " needs a token, and the sandbox holds none.",
		Fix:    host.Fix(p, "allow.registries", registry),
	}
}
