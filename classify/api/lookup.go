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
}

const lookupQuery = `query CpltScope($ids: [ID!]!) { nodes(ids: $ids) {
	...repo
	... on RepositoryNode { repository { ...repo } }
	... on PullRequestReviewThread { repository { ...repo } }
	... on PullRequest { viewerDidAuthor reviewDecision headRefName headRepository { ...repo } }
} %s} fragment repo on Repository { nameWithOwner defaultBranchRef { name } }`

// Lookup is the body of a GraphQL request that asks what the mutations' ids are, or nil when there is no need.
func (r Judgement) Lookup() []byte {
	if r.Decision != classify.Allowed || len(r.targets) == 0 {
		return nil
	}
	var ids []string
	for _, t := range r.targets {
		ids = append(ids, t.id)
	}
	// A checkout may know its repository by a former name.
	var scope strings.Builder
	for i, repo := range r.judge.repos {
		if owner, name, ok := strings.Cut(r.judge.nameOf(repo), "/"); ok {
			fmt.Fprintf(&scope, "scope%d: repository(owner: %q, name: %q) { nameWithOwner } ", i, owner, name)
		}
	}
	body, _ := json.Marshal(object{"query": fmt.Sprintf(lookupQuery, &scope), "variables": object{"ids": ids}})
	return body
}

// Confirm completes a judgement with GitHub's answer to Lookup. An id that the answer does not place refuses.
func (r Judgement) Confirm(answer []byte) Judgement {
	var response struct{ Data map[string]json.RawMessage }
	var nodes []node
	readable := json.Unmarshal(answer, &response) == nil && json.Unmarshal(response.Data["nodes"], &nodes) == nil
	if !readable || len(nodes) != len(r.targets) {
		nodes = make([]node, len(r.targets))
	}
	// known gives a renamed repository the name that its checkout has for it.
	known := func(name string) string {
		for i, repo := range r.judge.repos {
			var current repository
			if json.Unmarshal(response.Data[fmt.Sprint("scope", i)], &current) == nil && name != "" && current.NameWithOwner == name {
				return r.judge.nameOf(repo)
			}
		}
		return name
	}
	for i, t := range r.targets {
		n := nodes[i]
		if n.NameWithOwner != "" {
			n.Repository = n.repository
		}
		n.Repository.NameWithOwner = known(n.Repository.NameWithOwner)
		n.HeadRepository.NameWithOwner = known(n.HeadRepository.NameWithOwner)
		root, _ := r.judge.scope(n.Repository.NameWithOwner)
		r.Repo = cmp.Or(r.Repo, root)
		for _, v := range []classify.Verdict{r.judge.confirm(t, n).Under(r.judge.guards.GH.Mode), r.judge.confirmRef(t, n)} {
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
		return outOfScope(name)
	case merges(t.mutation) && (!n.ViewerDidAuthor || n.ReviewDecision != "APPROVED"):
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
	for _, repo := range j.repos {
		if strings.EqualFold(j.nameOf(repo), name) {
			return repo.Main().ID
		}
	}
	return policy.Identity("https://" + j.Host + "/" + name)
}
