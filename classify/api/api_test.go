package api

import (
	"encoding/json"
	"strings"
	"testing"

	"cplt/policy"
)

var (
	guards = policy.Guards{
		GH:  policy.GHGuard{ScopeCheck: true},
		Git: policy.GitGuard{PreventPush: true, PreventForcePush: true, DefaultBranchOnly: true},
	}
	repos = []policy.Repo{
		{Checkout: policy.Checkout{Root: "/a"}, Remotes: []policy.Remote{{Name: "origin", ID: "github.com/O/a"}}},
	}
)

func graphQL(query string) Request {
	body, _ := json.Marshal(map[string]string{"query": query})
	return Request{Host: "github.com", Method: "POST", Path: "graphql", Body: body}
}

// The requests that must be refused are in testdata/commands/broker/forbidden.txt.
func TestReadsAreWiderForCommandsThanByHand(t *testing.T) {
	for line, passesByHand := range map[string]bool{
		"GET repos/o/a": true, "GET /repos/o/a/collaborators?page=2": true,
		"GET repos/o/a/contents/a%2Fb%20c": true, "GET user": true,
		"GET repos/o/a/contents/hooks/members": true, "GET repos/o/a/compare/main...feat": true,
		"GET ": false, "GET repos/x/y/actions/runs/1/logs": false,
		"GET repos/x/y/releases/latest": false, "GET repositories/1/issues": false,
		"GET search/code?q=x": false, "GET orgs/o/actions/secrets": false,
		"GET gists/1": false, "GET notifications": false,
		"GET copilot_internal/user": false, "GET user/codespaces?per_page=30": false,
		"POST repos/o/a/labels": false, "PATCH repos/o/a/labels/area%2Fcli": false,
		"DELETE repos/o/a/pulls/1/requested_reviewers": false,
		`{ repository(owner: "o", name: "a") { pullRequest(number: 1) { reviewThreads { totalCount } } } viewer { login } }`: true,
		`query($o: String = "x") { repository(owner: $o, name: "a") { id } }`:                                                false,
		`{ viewer { repositories { totalCount } } }`:                                                                         false,
		`{ search(query: "x", type: ISSUE) { issueCount } }`:                                                                 false,
		`{ ...F } fragment F on Query { ...F organization(login: "o") { teams { totalCount } } }`:                            false,
	} {
		request := graphQL(line)
		if !strings.Contains(line, "{") {
			request.Method, request.Path, _ = strings.Cut(line, " ")
		}
		if j := Judge(guards, repos, request); !j.Passes() {
			t.Errorf("%s: %s", line, j.Explain())
		}
		request.ByHand = true
		if j := Judge(guards, repos, request); j.Passes() != passesByHand {
			t.Errorf("%s by hand: %+v", line, j.Verdict)
		}
	}
}

func TestConfirm(t *testing.T) {
	j := Judge(guards, repos, graphQL(`mutation { addComment(input: {subjectId: "X"}) { clientMutationId } }`))
	if !strings.Contains(string(j.Lookup()), `"ids":["X"]`) {
		t.Fatalf("lookup: %s", j.Lookup())
	}
	for answer, passes := range map[string]bool{
		`{"data":{"nodes":[{"repository":{"nameWithOwner":"o/A"}}]}}`:                                              true,
		`{"data":{"nodes":[{"repository":{"nameWithOwner":"o/renamed"}}],"scope0":{"nameWithOwner":"o/renamed"}}}`: true,
		`{"data":{"nodes":[{"repository":{"nameWithOwner":"o/b"}}],"scope0":{"nameWithOwner":"o/a"}}}`:             false,
		`{"data":{"nodes":[null],"scope0":null}}`:                                                                  false,
		`{"data":{"nodes":[]}}`: false, `{"errors":[{}]}`: false, `<html>`: false,
	} {
		if got := j.Confirm([]byte(answer)); got.Passes() != passes || passes && got.Repo != "/a" {
			t.Errorf("%s: %+v", answer, got.Verdict)
		}
	}
}

func TestHugeDocumentsAreRefused(t *testing.T) {
	for _, query := range []string{
		strings.Repeat("{a", 1e6), "{a(b:" + strings.Repeat("[", 1e6),
		"mutation {" + strings.Repeat(`closeIssue(input: {issueId: "X"}) { id } `, maxTargets+1) + "}",
		"query($a: X = $a) { a(b: $a) }",
	} {
		if j := Judge(guards, repos, graphQL(query)); j.Rule != ruleMalformed {
			t.Errorf("%.40s: %+v", query, j.Verdict)
		}
	}
}

func FuzzGraphQL(f *testing.F) {
	f.Add(`mutation A($i: I = {subjectId: "X"}) { ...F } fragment F on Mutation { a: addComment(input: $i) { id } }`)
	f.Fuzz(func(t *testing.T, query string) {
		j := Judge(guards, repos, graphQL(query))
		if j.Write && j.Passes() && (j.Lookup() == nil || j.Confirm(nil).Passes()) {
			t.Errorf("%q writes without a lookup", query)
		}
	})
}
