package api

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"cplt/classify"
	"cplt/classify/git"
	"cplt/policy"
)

// target is a node that a mutation changes.
type target struct {
	mutation, id string
	input        object
}

type repository struct {
	NameWithOwner    string
	DefaultBranchRef struct{ Name string }
}

type node struct {
	repository                 // When it is one.
	Repository, HeadRepository repository
	HeadRefName                string
	ReviewDecision             string
	ViewerDidAuthor            bool
	LatestOpinionatedReviews   struct{ Nodes []struct{ State string } }
	Content                    struct{ Repository repository } // Of a project's item.
}

// approved reports whether a pull request has an approval and no request for changes.
// GitHub makes no decision where a branch requires no review.
func (n node) approved() bool {
	states := map[string]bool{}
	for _, review := range n.LatestOpinionatedReviews.Nodes {
		states[review.State] = true
	}
	return n.ReviewDecision == "APPROVED" ||
		n.ReviewDecision == "" && states["APPROVED"] && !states["CHANGES_REQUESTED"]
}

const lookupQuery = `query CpltScope($ids: [ID!]!) { nodes(ids: $ids) {
	...repo
	... on RepositoryNode { repository { ...repo } }
	... on PullRequestReviewThread { repository { ...repo } }
	... on PullRequest { viewerDidAuthor reviewDecision headRefName headRepository { ...repo } }
%s} %s} fragment repo on Repository { nameWithOwner defaultBranchRef { name } }`

// These are asked for only when they are needed. Without the project scope, the second fails a whole query.
const (
	reviewsPart = "... on PullRequest { latestOpinionatedReviews(first: 100, writersOnly: true) { nodes { state } } }\n"
	projectPart = "... on ProjectV2Item { content { ... on RepositoryNode { repository { ...repo } } } }\n"
)

// Lookup is the body of a GraphQL request that asks what the mutations' ids are, or nil when there is no need.
func (r Judgement) Lookup() []byte {
	if r.Decision != classify.Allowed || len(r.targets) == 0 {
		return nil
	}
	return r.lookup(r.targets)
}

// NamesLookup is a Lookup of no ids, for a request that was refused for its repository's name. Otherwise it is nil.
func (r Judgement) NamesLookup() []byte {
	if !r.misnamed || r.Decision == classify.Allowed || r.Fix == "" && r.Rule != ruleScope {
		return nil
	}
	return r.lookup(nil)
}

func (r Judgement) lookup(targets []target) []byte {
	ids, parts := []string{}, ""
	for _, t := range targets {
		ids = append(ids, t.id)
		if merges(t.mutation) && !strings.Contains(parts, reviewsPart) {
			parts += reviewsPart
		} else if t.mutation == removeFromProject && !strings.Contains(parts, projectPart) {
			parts += projectPart
		}
	}
	// A checkout may know its repository by a former name.
	var scope strings.Builder
	for i, repo := range r.judge.repos {
		if owner, name, ok := strings.Cut(r.judge.nameOf(repo), "/"); ok {
			fmt.Fprintf(&scope, "scope%d: repository(owner: %q, name: %q) { nameWithOwner databaseId } ",
				i, owner, name)
		}
	}
	body, _ := json.Marshal(object{"query": fmt.Sprintf(lookupQuery, parts, &scope), "variables": object{"ids": ids}})
	return body
}

// Confirm completes a judgement with GitHub's answer to Lookup. An id that the answer does not place refuses.
func (r Judgement) Confirm(answer []byte) Judgement {
	nodes := readAnswer(answer).nodes(len(r.targets))
	r.judge.Renamed = r.Names(answer).Renamed
	for i, t := range r.targets {
		n := *cmp.Or(nodes[i], new(node))
		n.Repository = cmp.Or(n.repository, n.Repository, n.Content.Repository)
		root, _ := r.judge.scope(n.Repository.NameWithOwner)
		r.Repo = cmp.Or(r.Repo, root)
		verdicts := []classify.Verdict{r.judge.confirm(t, n).Under(r.judge.guards.GH.Mode), r.judge.confirmRef(t, n)}
		for _, v := range verdicts {
			v.Subject = "GraphQL mutation " + t.mutation
			if v.Decision != classify.Allowed && r.Passes() {
				r.Verdict = v
			}
		}
	}
	return r
}

func (j judge) confirm(t target, n node) classify.Verdict {
	name := n.Repository.NameWithOwner
	switch _, inScope := j.scope(name); {
	case name == "":
		return refuse(ruleScope, fmt.Sprintf("GitHub did not say which repository %.100q belongs to.", t.id))
	case !inScope:
		return writeOutOfScope(name)
	case merges(t.mutation) && (!n.ViewerDidAuthor || !n.approved()):
		v := refuse(ruleMerge, "Only the user's own pull request may be merged, and only once it is approved.")
		v.Fix = ""
		return v
	}
	return allowed
}

// confirmRef puts the two mutations that move a branch before the git guard.
func (j judge) confirmRef(t target, n node) classify.Verdict {
	var update git.RefUpdate
	repo := n.Repository
	switch t.mutation {
	case "updatePullRequestBranch":
		repo, update.Ref = n.HeadRepository, n.HeadRefName
		update.Force = t.input["updateMethod"] != nil && t.input["updateMethod"] != "MERGE"
	case "createLinkedBranch":
		name, _ := t.input["name"].(string)
		update.Ref = cmp.Or(strings.TrimPrefix(name, "refs/heads/"), "(named after the issue)")
	default:
		return allowed
	}
	update.Remote = j.identity(repo.NameWithOwner)
	update.Ref = "refs/heads/" + update.Ref
	update.DefaultBranch = repo.DefaultBranchRef.Name
	return git.Update(j.guards.Git, j.repos, update)
}

// identity is the name under which the git guard knows a repository.
func (j judge) identity(name string) string {
	if root, _ := j.scope(name); root != "" {
		return policy.RepoAt(j.repos, root).Main().ID
	}
	return policy.Identity("https://" + j.Host + "/" + name)
}
