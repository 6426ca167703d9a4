package api

import (
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"cplt/classify"
)

// These mint or return a credential.
var credentialPaths = []string{
	"authorizations/**", "applications/**", "app/**", "app-manifests/**",
	"installation/token", "copilot_internal/*/token", "copilot_internal/token",
	"users/*/installation/**", "admin/users/*/authorizations", "admin/tokens/**", "user/codespaces/*/token",
}

// These do so below a repository, an organisation or an enterprise.
var ownedCredentialPaths = []string{
	"actions/runners/registration-token|remove-token|generate-jitconfig|downloads",
	"secret-scanning/alerts/**", "hooks/**",
}

// What gh's reading commands, and Copilot, fetch outside a repository.
var freeReads = []string{
	"", "meta|rate_limit|zen|versions|emojis|octocat", "search/*",
	"gitignore|licenses|gists|notifications|advisories/**", "copilot_internal/**",
	"copilot/mcp_registry", "embeddings/code/search",
	"user", "user/#", "user/keys|gpg_keys|ssh_signing_keys|repos|orgs|emails",
	"user/codespaces/**", "users/*", "users/*/repos|received_events|projects",
	"users|orgs/*/attestations/**", "orgs/*", "orgs/*/repos|teams|codespaces|projects", "orgs/*/rulesets/**",
	"orgs/*/actions|dependabot|codespaces|agents/secrets|variables/**",
	"organizations/#/repos|teams", "user/#/repos|received_events", "repositories/#",
}

// What they fetch in any repository.
var repoReads = []string{
	"", "actions|attestations|autolinks|branches|check-runs|check-suites|commits|compare/**",
	"contents|copilot_internal|environments|git/**",
	"issues|keys|labels|languages|license|milestones|pulls|readme/**",
	"releases|rules|rulesets|tags|tarball|zipball|projects/**",
	"dependabot|codespaces|agents/secrets/**", "codespaces", "embeddings/code/search",
}

// Reads that are sent as POST: Copilot's semantic search.
var postedReads = []string{"repos/*/*/embeddings/code/search", "embeddings/code/search"}

// The writes of gh label create, gh label edit and gh pr edit, and Copilot's request for an index.
var commandWrites = []string{
	"post/labels", "patch/labels/**", "post|delete/pulls/#/requested_reviewers",
	"post/copilot_internal/embeddings_index",
}

// What gh_guard.allow_api_write adds. None of them merges, moves a ref, or runs or passes a check.
var optionalWrites = []string{
	"issues|pulls|milestones", "issues|pulls|milestones|comments/#",
	"issues|pulls/comments/#", "issues|pulls/comments/#/reactions", "comments/#/reactions",
	"issues/#/comments|labels|assignees|reactions|sub_issues", "issues/#/dependencies/blocked_by", "commits/*/comments",
	"pulls/#/comments|reviews", "pulls/#/comments/#/replies",
	"pulls/comments/#/replies", "pulls/#/reviews/#", "pulls/#/reviews/#/events",
}

func (j judge) rest(segments []string, query string) Judgement {
	if j.Method == http.MethodPost && !j.ByHand && match("user-attachments/assets", segments) {
		return j.attachment(query)
	}
	reads := isRead(j.Method) || j.Method == http.MethodPost && matchAny(segments, postedReads...)
	result := Judgement{Write: !reads}
	var name string
	var below []string
	switch {
	case match("repos/*/*/**", segments):
		name, below = segments[1]+"/"+segments[2], segments[3:]
	case match("repositories|orgs|organizations|enterprises/*/**", segments):
		below = segments[2:]
	}
	var inScope bool
	result.Repo, inScope = j.scope(name)
	result.misnamed = name != "" && !inScope
	switch {
	case mintsCredential(segments, below, query):
		result.Verdict = refuse(ruleCredential, "This endpoint hands out a credential or a secret.")
	case revealsPeople(segments):
		result.Verdict = refuse(ruleGuard, peopleReason)
	case name != "" && result.Write:
		result.Verdict = j.write(below, query)
		if !inScope {
			result.Verdict = result.And(writeOutOfScope(name))
		}
		if j.Method == http.MethodPost && match("pulls|issues", below) {
			result.Creates = []string{map[string]string{"pulls": pullRequest, "issues": issue}[below[0]]}
		}
	case result.Write && !match("markdown/**", segments):
		result.Verdict = refuse(ruleGuard, onlyReason)
	case inScope:
		result.Verdict = allowed
	case name != "" && (j.ByHand || !matchAny(below, repoReads...)):
		result.Verdict = readOutOfScope(name)
	case j.ByHand && !match("user|rate_limit", segments):
		result.Verdict = refuse(ruleScope, "gh api may reach only /repos/ of a repository in scope.")
		result.Instead = readAnywhere
	case name != "", result.Write, j.guards.GH.AllowUnknown, matchAny(segments, freeReads...),
		match("repositories/#/**", segments) && matchAny(below, repoReads...):
		result.Verdict = allowed
	default:
		result.Verdict = refuse(ruleUnknown, "No command that the gh guard allows reads this.")
	}
	return result
}

// attachment judges the upload of gh's --attach, which names its repository by number.
func (j judge) attachment(query string) Judgement {
	values, err := url.ParseQuery(query)
	result := Judgement{Verdict: allowed, Write: true}
	var name string
	if numbers := values["repository_id"]; err == nil && len(numbers) == 1 && j.NameOf != nil {
		name = j.NameOf(numbers[0])
	}
	var inScope bool
	if result.Repo, inScope = j.scope(name); !inScope {
		result.Verdict = refuse(ruleScope, "A file may be attached only in a repository of the session.")
		result.misnamed = true
	}
	return result
}

const (
	pullRequest = "pull request"
	issue       = "issue"

	peopleReason  = "The gh guard blocks reading an organisation's members and audit log."
	onlyReason    = "The gh guard allows writes only to pull requests, issues and labels."
	approveReason = "An approval would count as the user's own review."
	mergeReason   = "Merging is classified as destructive and blocked by gh guard."
)

// RerunReason says why gh run rerun is refused.
const RerunReason = "A workflow runs outside the sandbox, with the repository's secrets."

func mintsCredential(segments, below []string, query string) bool {
	// An encoded slash and a format suffix reach the same routes on some servers.
	spellings := func(segments []string) []string {
		path := strings.Join(segments, "/")
		return strings.Split(strings.TrimSuffix(path, ".json"), "/")
	}
	return matchAny(spellings(segments), credentialPaths...) || matchAny(spellings(below), ownedCredentialPaths...) ||
		match("user/codespaces/**", segments) && query != "" &&
			!matchAny(segments, "user/codespaces", "user/codespaces/secrets")
}

func revealsPeople(segments []string) bool {
	namesASetting := match("orgs/*/actions|dependabot|codespaces|agents/secrets|variables/*", segments)
	return !namesASetting && match("orgs|organizations|enterprises|teams/*/**", segments) &&
		slices.ContainsFunc(segments[2:], func(segment string) bool {
			return strings.Contains(segment, "member") || strings.HasPrefix(segment, "audit-log") ||
				slices.Contains([]string{
					"invitations", "failed_invitations", "outside_collaborators", "credential-authorizations", "seats",
				}, segment)
		})
}

func (j judge) write(below []string, query string) classify.Verdict {
	ofCommand := matchAny(append([]string{strings.ToLower(j.Method)}, below...), commandWrites...)
	switch {
	case match("pulls/#/merge|merge-async/**", below), match("merges|merge-upstream", below):
		v := refuse(ruleGuard, mergeReason)
		v.Instead = "Leave the pull request open for review."
		return v
	case !j.ByHand && ofCommand:
		return allowed
	case j.Method == http.MethodPost &&
		matchAny(below, "actions/runs/#/rerun|rerun-failed-jobs", "actions/jobs/#/rerun"):
		if j.guards.GH.AllowRerun {
			return allowed
		}
		return refuse(ruleRerun, RerunReason)
	case j.Method != http.MethodPost && j.Method != http.MethodPatch && j.Method != http.MethodPut:
		return refuse(ruleGuard, "Deleting is classified as destructive and blocked by gh guard.")
	case !matchAny(below, optionalWrites...) && !ofCommand && match("pulls|issues/**", below):
		return refuse(ruleGuard, "This is not among the changes to a pull request or issue that the gh guard allows.")
	case !matchAny(below, optionalWrites...) && !ofCommand:
		return refuse(ruleGuard, onlyReason)
	case restHandsOver(j.Body, query):
		return HandsOver()
	case match("pulls/#/reviews/**", below) && (query != "" || mayApprove(j.Body)):
		return refuse(ruleGuard, approveReason)
	case !j.guards.GH.AllowAPIWrite:
		v := refuse(ruleWrite, "Writes straight to the API are off.")
		v.Instead = "Use gh pr, gh issue or gh label."
		return v
	}
	return allowed
}

func mayApprove(body []byte) bool {
	var review object
	return len(body) > 0 && (json.Unmarshal(body, &review) != nil || !harmlessEvent(review["event"]))
}

// object is a JSON object whose keys match exactly, which a struct's do not.
type object = map[string]any

func harmlessEvent(event any) bool {
	return event == nil || event == "COMMENT" || event == "REQUEST_CHANGES"
}
