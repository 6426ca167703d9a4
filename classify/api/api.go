// Package api judges requests to GitHub's REST and GraphQL APIs, and to
// Copilot's. It lets through what the commands that the gh guard allows need,
// and refuses the rest, so that every client gets the same answer as gh.
package api

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"cplt/classify"
	"cplt/policy"
	"cplt/policy/display"
)

// MaxBody is the largest body that is judged.
const MaxBody = 4 << 20

// The rules that refuse a request. The first two hold in every mode.
const (
	ruleCredential = "no credentials inside"
	ruleMalformed  = classify.RuleMalformed
	ruleGuard      = "gh_guard.mode"
	ruleScope      = "gh_guard.scope_check"
	ruleWrite      = "gh_guard.allow_api_write"
	ruleMerge      = "gh_guard.allow_pr_merge"
	ruleRerun      = "gh_guard.allow_run_rerun"
	ruleUnknown    = "gh_guard.unknown_command"
)

// Request is a call to the API of a GitHub host.
type Request struct {
	Host   string // github.com, or a GitHub Enterprise host.
	Method string
	Path   string // Below the API's root, escaped, with any query: "repos/o/a/pulls?state=open", "graphql".
	Body   []byte // Needed when NeedsBody says so.

	// ByHand marks a call that is known to come from gh api. Its reads are held to the repositories in scope.
	ByHand bool

	Renamed map[string]string // As in policy.Learned.
	// The "owner/name" of a repository by its number, if that is known. It may be nil.
	NameOf func(number string) string
}

// Judgement is a verdict that may still depend on what some node ids are.
type Judgement struct {
	classify.Verdict
	Write   bool
	Repo    string   // The root of the repository in scope that it concerns.
	Creates []string // "pull request" or "issue", for each that it opens.

	misnamed bool // It names a repository that is not in scope.
	judge    judge
	targets  []target
}

type judge struct {
	Request
	guards policy.Guards
	repos  []policy.Repo
}

// Judge judges a request. If it passes and has a Lookup, Confirm has the last word.
func Judge(guards policy.Guards, repos []policy.Repo, r Request) Judgement {
	j := judge{r, guards, repos}
	path, query, _ := strings.Cut(r.Path, "?")
	subject := r.Method + " /" + strings.TrimPrefix(path, "/")
	var result Judgement
	switch segments, ok := split(path); {
	case !ok || overridesMethod(query):
		result.Verdict = refuse(ruleMalformed, "The request could be read in more than one way.")
	case match("graphql", segments) && query == "" && r.Method == http.MethodPost:
		result = j.graphQL()
	default:
		result = j.rest(segments, query)
	}
	if result.Subject == "" {
		result.Subject = subject
	}
	result.judge, result.Verdict = j, underMode(result.Verdict, guards.GH.Mode)
	return result
}

func underMode(v classify.Verdict, mode policy.Mode) classify.Verdict {
	if v.Rule == ruleCredential || v.Rule == ruleMalformed {
		return v.Under(policy.Block)
	}
	return v.Under(mode)
}

// NeedsBody reports whether the verdict on a request depends on its body, which must then be JSON.
func NeedsBody(method, path string) bool {
	path, _, _ = strings.Cut(path, "?")
	segments, _ := split(path)
	return !isRead(method) && matchAny(segments, "graphql", "repos/*/*/pulls|issues|comments|commits/**", "mcp/**")
}

func isRead(method string) bool { return method == http.MethodGet || method == http.MethodHead }

// split gives a path's decoded segments in lower case. It is not ok when a
// server might take the path for another. An encoded slash stays in its segment.
func split(path string) (segments []string, ok bool) {
	path = strings.TrimSuffix(strings.TrimPrefix(path, "/"), "/")
	if path == "" {
		return nil, true
	}
	for escaped := range strings.SplitSeq(path, "/") {
		segment, err := url.PathUnescape(escaped)
		parts := strings.FieldsFunc(segment, func(r rune) bool { return r == '/' || r == '\\' || r == ';' })
		if err != nil || len(parts) == 0 || slices.Contains(parts, "..") ||
			segment == "." || strings.ContainsFunc(segment, isControl) {
			return nil, false
		}
		segments = append(segments, strings.ToLower(segment))
	}
	return segments, true
}

func isControl(r rune) bool { return r < ' ' }

func overridesMethod(query string) bool {
	values, _ := url.ParseQuery(strings.ReplaceAll(query, ";", "&"))
	return values.Has("_method")
}

// match compares segments with a pattern, in which "*" is any one segment, "#"
// a number, "a|b" a choice, and a last "**" the rest, if any.
func match(pattern string, segments []string) bool {
	for part := range strings.SplitSeq(pattern, "/") {
		switch {
		case part == "**":
			return true
		case len(segments) == 0:
			return pattern == ""
		case part == "#" && strings.Trim(segments[0], "0123456789") == "":
		case part == "*" && !strings.Contains(segments[0], "/"):
		case !slices.Contains(strings.Split(part, "|"), segments[0]):
			return false
		}
		segments = segments[1:]
	}
	return len(segments) == 0
}

func matchAny(segments []string, patterns ...string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return match(pattern, segments) })
}

func refuse(rule, reason string) classify.Verdict {
	v := classify.Verdict{Decision: classify.Refused, Rule: rule, Reason: reason}
	switch rule {
	case ruleWrite, ruleMerge, ruleRerun:
		v.Fix = display.SetLocal(rule, "true", "--force")
	case ruleUnknown:
		v.Fix = display.SetLocal(rule, "allow", "--force")
	}
	return v
}

var allowed = classify.Verdict{Decision: classify.Allowed}

// scope finds "owner/name" among the repositories in scope.
func (j judge) scope(name string) (root string, ok bool) {
	former := j.Renamed[j.key(name)]
	for _, repo := range j.repos {
		if own := j.nameOf(repo); own != "" && (strings.EqualFold(own, name) || j.key(own) == former) {
			return repo.Root, true
		}
	}
	return "", !j.guards.GH.ScopeCheck || Granted(j.guards.GH, name)
}

// key spells a repository as policy.Learned does.
func (j judge) key(name string) string { return policy.ForgeHost(j.Host) + "/" + strings.ToLower(name) }

// Granted reports whether gh_guard.allow_repos has "owner/name".
func Granted(guard policy.GHGuard, name string) bool {
	return slices.ContainsFunc(guard.AllowRepos, func(granted string) bool { return strings.EqualFold(granted, name) })
}

// nameOf is "owner/name" for a repository on the request's host.
func (j judge) nameOf(repo policy.Repo) string {
	host, name, _ := repo.Main().OnForge()
	if host != policy.ForgeHost(j.Host) {
		return ""
	}
	return name
}

// GrantFix is the command that lets gh write to a repository, with or without a checkout of it.
func GrantFix(name string) string { return display.SetLocal("gh_guard.allow_repos", name) }

func writeOutOfScope(name string) classify.Verdict {
	v := refuse(ruleScope, name+" is not a repository in scope.")
	v.Fix = GrantFix(name)
	return v
}

// readOutOfScope refuses a read of a repository that is not in scope. It offers no fix, since every one would
// grant writes.
func readOutOfScope(name string) classify.Verdict {
	v := refuse(ruleScope, name+" is not a repository in scope.")
	v.Instead = readAnywhere
	return v
}

const readAnywhere = "Use gh's own list, view and search commands, which may read anywhere."
