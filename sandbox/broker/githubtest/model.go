package githubtest

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
)

// Node ids can be made up: "R_o/a" is a repository, and "PR_o/a#7", "I_o/a#7",
// "IC_o/a#7" and "PRRT_o/a#7" are a pull request, issue, comment and review thread in it.
var typeNames = map[string]string{
	"PR": "PullRequest", "I": "Issue", "IC": "IssueComment",
	"PRRT": "PullRequestReviewThread", "PRR": "PullRequestReview",
}

// Pull requests that always exist, beside any other number, which is from feat and has no review.
const (
	ApprovedPR = 100 // The viewer's own, and approved.
	FromMainPR = 101 // Its head is main.

	// Where no review is required, reviewDecision is null whatever the reviews say.
	FreeApprovedPR   = 102
	FreeUnreviewedPR = 103
	FreeDisputedPR   = 104 // One approval, and one request for changes.

	OrphanedPR = 105 // Its author and its fork have been deleted, so both are null.
)

var viewer = object{"__typename": "User", "id": "U_tester", "login": "tester"}

func connection(nodes ...object) object {
	return object{"nodes": nodes, "totalCount": len(nodes), "pageInfo": object{"hasNextPage": false}}
}

func (s *Server) defaultBranch(repo string) string {
	head, _ := os.ReadFile(filepath.Join(s.hub, repo+".git", "HEAD"))
	return strings.TrimPrefix(strings.TrimSpace(string(head)), "ref: refs/heads/")
}

func (s *Server) queries() object {
	return object{
		"viewer": viewer,
		"repository": func(args object) any {
			name := args.text("owner") + "/" + args.text("name")
			switch {
			case strings.HasPrefix(args.text("name"), "gone"):
				return problem{"NOT_FOUND", "Could not resolve to a Repository with the name '" + name + "'."}
			case args.text("owner") == "saml":
				return samlProblem
			}
			return s.repository(name)
		},
		"node": func(args object) any { return s.lookUp(args.text("id")) },
		"nodes": func(args object) any {
			ids, _ := args["ids"].([]any)
			var nodes []any
			for _, id := range ids {
				nodes = append(nodes, s.lookUp(fmt.Sprint(id)))
			}
			return nodes
		},
		"search": connection(),
		"__type": object{"name": "Any", "fields": []object{{"name": "id"}}, "enumValues": []object{}},
	}
}

// samlProblem is the answer for all that the organisation "saml" owns. Repositories named gone* do not exist.
var samlProblem = problem{"FORBIDDEN", "Resource protected by organization SAML enforcement."}

func (s *Server) lookUp(id string) any {
	node := s.node(id)
	s.unseen[id]--
	switch {
	case strings.Contains(id, "_saml/"):
		return samlProblem
	case node == nil || s.unseen[id] >= 0:
		return problem{"NOT_FOUND", "Could not resolve to a node with the global id of '" + id + "'"}
	}
	return node
}

func reviews(states ...string) object {
	var nodes []object
	for i, state := range states {
		author := object{"__typename": "User", "login": fmt.Sprint("reviewer", i)}
		nodes = append(nodes, object{"state": state, "author": author, "authorCanPushToRepository": true})
	}
	return connection(nodes...)
}

func (s *Server) repository(asked string) object {
	repo, current := s.names(asked)
	owner, name, _ := strings.Cut(current, "/")
	list := func(prefix string) resolver {
		return func(args object) any {
			var nodes []object
			for _, item := range s.items {
				head := args.text("headRefName")
				if strings.HasPrefix(item.text("id"), prefix+repo+"#") &&
					(head == "" || head == item.text("headRefName")) {
					nodes = append(nodes, item)
				}
			}
			return connection(nodes...)
		}
	}
	byNumber := func(prefix string) resolver {
		return func(args object) any { return s.node(fmt.Sprint(prefix, repo, "#", args["number"])) }
	}
	return object{
		"__typename": "Repository", "id": "R_" + repo, "name": name,
		"nameWithOwner": current, "owner": object{"login": owner},
		"databaseId": RepositoryID(repo),
		"url":        "https://github.com/" + current, "hasIssuesEnabled": true,
		"viewerPermission": "ADMIN", "mergeCommitAllowed": true,
		"defaultBranchRef": object{"name": s.defaultBranch(repo), "target": object{"oid": strings.Repeat("1", 40)}},
		"pullRequests":     list("PR_"), "issues": list("I_"),
		"pullRequest": byNumber("PR_"), "issue": byNumber("I_"), "issueOrPullRequest": byNumber("I_"),
		"labels": connection(object{"id": "LA_bug", "name": "bug"}), "assignableUsers": connection(viewer),
	}
}

func (s *Server) node(id string) object {
	for _, item := range s.items {
		if item["id"] == id {
			return item
		}
	}
	prefix, rest, _ := strings.Cut(id, "_")
	repo, digits, _ := strings.Cut(rest, "#")
	if prefix == "R" {
		return s.repository(repo)
	}
	if prefix == "PVTI" { // A project's item, as "PVTI_o/a#7" for that issue.
		return object{"__typename": "ProjectV2Item", "id": id, "content": s.node("I_" + rest)}
	}
	var number int
	if _, err := fmt.Sscan(digits, &number); err != nil || typeNames[prefix] == "" {
		return nil
	}
	repository := s.repository(repo)
	node := object{
		"__typename": typeNames[prefix], "id": id, "number": number,
		"repository": repository, "state": "OPEN", "title": "A title",
		"url":    fmt.Sprint(repository["url"], "/issues/", number),
		"author": viewer, "viewerDidAuthor": true, "comments": connection(),
	}
	if prefix == "PR" {
		maps.Copy(node, object{
			"url":         fmt.Sprint(repository["url"], "/pull/", number),
			"baseRefName": "main", "headRefName": "feat", "mergeStateStatus": "CLEAN",
			"headRepository": repository, "headRepositoryOwner": repository["owner"],
			"reviewDecision":           "REVIEW_REQUIRED",
			"latestOpinionatedReviews": reviews(),
			"baseRef":                  object{"compare": object{"behindBy": 1}},
			"reviewThreads":            connection(object{"id": "PRRT_" + rest, "isResolved": false}),
		})
		switch number {
		case ApprovedPR:
			node["reviewDecision"], node["latestOpinionatedReviews"] = "APPROVED", reviews("APPROVED")
		case FreeApprovedPR:
			node["reviewDecision"], node["latestOpinionatedReviews"] = nil, reviews("APPROVED")
		case FreeUnreviewedPR:
			node["reviewDecision"] = nil
		case FreeDisputedPR:
			node["reviewDecision"] = nil
			node["latestOpinionatedReviews"] = reviews("APPROVED", "CHANGES_REQUESTED")
		case OrphanedPR:
			maps.Copy(node, object{
				"author": nil, "viewerDidAuthor": false, "headRepository": nil, "headRepositoryOwner": nil,
			})
		case FromMainPR:
			node["headRefName"], node["baseRefName"] = "main", "feat"
		}
	}
	return node
}

func (s *Server) mutate(name string, input object) object {
	create := func(prefix string) object {
		item := s.node(fmt.Sprint(prefix, strings.TrimPrefix(input.text("repositoryId"), "R_"), "#", len(s.items)+1))
		maps.Copy(item, input)
		s.items = append(s.items, item)
		s.unseen[item.text("id")] = s.lagging()
		return item
	}
	switch name {
	case "createPullRequest":
		return object{"pullRequest": create("PR_")}
	case "createIssue":
		return object{"issue": create("I_")}
	case "addComment":
		return object{"commentEdge": object{
			"node": object{"url": s.node(input.text("subjectId")).text("url") + "#issuecomment-1"},
		}}
	case "createLinkedBranch":
		return object{"linkedBranch": object{"id": "LB_1", "ref": object{"name": input.text("name")}}}
	}
	return object{"thread": object{"isResolved": true}}
}
