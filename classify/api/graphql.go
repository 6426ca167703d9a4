package api

import (
	"fmt"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"cplt/classify"
)

// maxTargets is how many ids GitHub looks up at once.
const maxTargets = 100

// graphQL judges every operation in the document, whichever one is named to run.
func (j judge) graphQL() Judgement {
	result := Judgement{Verdict: allowed}
	malformed := func(err error) Judgement {
		return Judgement{Verdict: refuse(ruleMalformed, fmt.Sprintf("cplt cannot read this GraphQL request: %v.", err))}
	}
	d, err := parseDocument(j.Body)
	if err != nil {
		return malformed(err)
	}
	note := func(v classify.Verdict, subject string) {
		v.Subject = "GraphQL " + subject
		// The first refusal stands, or else the first field. A credential beats both, since no mode lets it through.
		first := result.Passes() && (!v.Passes() || result.Subject == "")
		if first || v.Rule == ruleCredential {
			result.Verdict = v
		}
	}
	for _, operation := range d.Operations {
		for _, field := range d.fields(operation.SelectionSet, map[string]bool{}) {
			arguments, err := d.arguments(operation, field)
			if err != nil {
				return malformed(err)
			}
			verdict := allowed
			if operation.Operation == ast.Query {
				verdict = j.query(d, field, arguments)
			} else if field.Name != "__typename" && len(result.targets) <= maxTargets {
				input, _ := arguments["input"].(object)
				result.Write, verdict = true, j.mutation(&result, field.Name, input)
			}
			note(verdict, string(operation.Operation)+" "+field.Name)
		}
	}
	for _, name := range d.names() {
		note(judgeField(name), "field "+name)
	}
	if result.Write && (anyText(d.variables, MentionsAgent) || slices.ContainsFunc(d.literals, MentionsAgent)) {
		note(HandsOver(), "mutation that mentions Copilot")
	}
	if len(result.targets) > maxTargets {
		return malformed(fmt.Errorf("it changes more than %d things", maxTargets))
	}
	return result
}

func judgeField(name string) classify.Verdict {
	switch name {
	case "tempCloneToken", "verificationToken", "createMigrationSource",
		"regenerateEnterpriseIdentityProviderRecoveryCodes", "regenerateVerifiableDomainToken":
		return refuse(ruleCredential, "This field hands out a credential.")
	case "membersWithRole", "pendingMembers", "members", "memberStatuses",
		"mannequins", "invitations", "enterpriseOwners", "auditLog",
		"samlIdentityProvider", "externalIdentities",
		"organizationVerifiedDomainEmails", "enterprise", "enterprises", "ownerInfo":
		return refuse(ruleGuard, peopleReason)
	}
	return allowed
}

// query holds gh api to the repositories in scope. gh's own commands may read anywhere.
func (j judge) query(d *document, field *ast.Field, arguments object) classify.Verdict {
	if !j.ByHand || !j.guards.GH.ScopeCheck {
		return allowed
	}
	switch field.Name {
	case "__typename", "__type", "__schema", "rateLimit", "node", "nodes":
		return allowed
	case "repository":
		name := fmt.Sprint(arguments["owner"], "/", arguments["name"])
		if _, ok := j.scope(name); !ok {
			return readOutOfScope(name)
		}
		return allowed
	case "viewer":
		nests := func(f *ast.Field) bool { return len(f.SelectionSet) > 0 }
		if !slices.ContainsFunc(d.fields(field.SelectionSet, map[string]bool{}), nests) {
			return allowed
		}
	}
	v := refuse(ruleScope, "gh api graphql may touch only repositories in scope.")
	v.Instead = "Start the query at repository(owner:, name:), or use gh's own list, view and search commands."
	return v
}

// idFields names the inputs that say what an allowed mutation changes.
func idFields(mutation string) string {
	switch mutation {
	case "createPullRequest":
		return "repositoryId"
	case "createIssue":
		return "repositoryId parentIssueId"
	case "addComment", "addReaction", "removeReaction":
		return "subjectId"
	case "updateIssue", "updateIssueComment":
		return "id"
	case "closeIssue", "reopenIssue", "updateIssueIssueType":
		return "issueId"
	case "addSubIssue", "removeSubIssue":
		return "issueId subIssueId subIssueUrl"
	case "addBlockedBy", "removeBlockedBy":
		return "issueId blockingIssueId"
	case "createLinkedBranch":
		return "issueId repositoryId"
	case "addLabelsToLabelable", "removeLabelsFromLabelable":
		return "labelableId"
	case "replaceActorsForAssignable", "addAssigneesToAssignable", "removeAssigneesFromAssignable":
		return "assignableId"
	case "addProjectV2ItemById":
		return "contentId"
	case removeFromProject:
		return "itemId"
	case "updatePullRequest", "closePullRequest", "reopenPullRequest",
		"markPullRequestReadyForReview", "convertPullRequestToDraft",
		"requestReviews", "requestReviewsByLogin", "addPullRequestReview", "updatePullRequestBranch",
		"mergePullRequest", "enablePullRequestAutoMerge", "disablePullRequestAutoMerge":
		return "pullRequestId"
	case "submitPullRequestReview", "addPullRequestReviewThread", "addPullRequestReviewComment":
		return "pullRequestId pullRequestReviewId inReplyTo"
	case "addPullRequestReviewThreadReply":
		return "pullRequestReviewThreadId pullRequestReviewId"
	case "updatePullRequestReviewComment":
		return "pullRequestReviewCommentId"
	case "resolveReviewThread", "unresolveReviewThread":
		return "threadId"
	}
	return ""
}

const removeFromProject = "deleteProjectV2Item"

func merges(mutation string) bool {
	return mutation == "mergePullRequest" || mutation == "enablePullRequestAutoMerge"
}

// mutation judges what can be judged without GitHub, and adds the ids to look up.
func (j judge) mutation(result *Judgement, name string, input object) classify.Verdict {
	switch name {
	case "createPullRequest":
		result.Creates = append(result.Creates, pullRequest)
	case "createIssue":
		result.Creates = append(result.Creates, issue)
	}
	switch {
	case idFields(name) == "":
		return refuse(ruleGuard, onlyReason)
	case (merges(name) || name == "disablePullRequestAutoMerge") && !j.guards.GH.AllowPRMerge:
		v := refuse(ruleMerge, mergeReason)
		v.Instead = "Leave the pull request open for review."
		return v
	case name != "removeAssigneesFromAssignable" && assignsAgent(input):
		return HandsOver()
	case !harmlessEvent(input["event"]):
		v := refuse(ruleGuard, approveReason)
		v.Instead = "Review with a comment."
		return v
	}
	before := len(result.targets)
	for field := range strings.FieldsSeq(idFields(name)) {
		if input[field] != nil {
			result.targets = append(result.targets, target{name, fmt.Sprint(input[field]), input})
		}
	}
	if len(result.targets) == before {
		return refuse(ruleScope, "The mutation does not say what it changes.")
	}
	return allowed
}
