package broker

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"cplt/classify"
	"cplt/classify/api"
	"cplt/policy"
	"cplt/report/event"
)

// api serves a call to GitHub's API, whose path below the API's root is given.
func (x *exchange) api(path string) {
	request, ok := x.describe(x.byName(path))
	if !ok {
		return
	}
	judgement, err := x.judgeAPI(request)
	if err != nil {
		x.fail(err)
		return
	}
	if !x.judged(judgement.Verdict, judgement.Repo, judgement.Write && !x.loggedOut) {
		return
	}
	segments := strings.Split(strings.Trim(path, "/"), "/")
	x.forward(func(response *http.Response) error {
		switch x.learnNumber(segments, response); {
		case len(judgement.Creates) > 0:
			return rewrite(response, func(body []byte) []byte {
				x.noteCreated(judgement, body)
				return body
			})
		case segments[0] == "repos" && len(segments) == 3, segments[0] == "repositories" && len(segments) == 2:
			return rewrite(response, func(body []byte) []byte {
				return patterns().cloneToken.ReplaceAll(body, []byte(`$1""`))
			})
		case segments[0] == "repos" && len(segments) > 3 && response.Header.Get("Link") != "":
			// The next page is named by the repository's number, which cannot be judged for scope.
			byName := "/" + strings.Join(segments[:3], "/") + "/"
			response.Header.Set("Link",
				patterns().byNumber.ReplaceAllLiteralString(response.Header.Get("Link"), byName))
		}
		return nil
	})
}

// judgeAPI authorizes a request that may pass, and asks GitHub what its node ids are.
func (x *exchange) judgeAPI(request api.Request) (judgement api.Judgement, err error) {
	authorize := sync.OnceFunc(func() { x.authorize(forAPI) })
	judge := func(p *policy.Policy) api.Judgement {
		request.Renamed, request.NameOf = x.learned.now().Renamed, x.nameOf
		return api.Judge(p.Guards, p.Repos, request)
	}
	var answer []byte
	x.rules.Judge(func(p *policy.Policy) classify.Verdict {
		if judgement = judge(p); x.askNames(judgement, authorize) {
			judgement = judge(p)
		}
		if judgement.Passes() {
			authorize()
		}
		if lookup := judgement.Lookup(); lookup != nil && !x.loggedOut {
			if answer == nil && err == nil {
				answer, err = x.lookUp(judgement, lookup)
				x.learnNames(judgement, answer)
			}
			if err == nil {
				judgement = judgement.Confirm(answer)
			}
		}
		return judgement.Verdict
	})
	return judgement, err
}

var patterns = sync.OnceValue(func() (p struct{ cloneToken, byNumber, created *regexp.Regexp }) {
	p.cloneToken = regexp.MustCompile(`("temp_clone_token":\s*)"[^"]*"`)
	p.byNumber = regexp.MustCompile(`/repositories/\d+/`)
	p.created = regexp.MustCompile(`[^\\]"(?:html_)?url":\s*"(https://[^/"]+/[^/"]+/[^/"]+/(pull|issues)/\d+)"`)
	return p
})

func (x *exchange) describe(path string) (request api.Request, ok bool) {
	request = api.Request{Host: x.site.forge, Method: x.r.Method, Path: path}
	if x.r.URL.RawQuery != "" {
		request.Path += "?" + x.r.URL.RawQuery
	}
	if x.reads() {
		x.r.Body = http.NoBody
		x.r.ContentLength = 0
		x.r.TransferEncoding = nil
	}
	if api.NeedsBody(request.Method, path) {
		request.Body, ok = x.readJSON()
		return request, ok
	}
	// A form could carry _method. GitHub reads JSON under any label.
	contentType := strings.ToLower(x.r.Header.Get("Content-Type"))
	mayBeForm := contentType == "" || strings.Contains(contentType, "form")
	if mayBeForm && !x.reads() && !x.site.streams {
		x.r.Header.Set("Content-Type", "application/json")
	}
	return request, true
}

func (x *exchange) noteCreated(judgement api.Judgement, body []byte) {
	pending := slices.Clone(judgement.Creates)
	for _, match := range patterns().created.FindAllSubmatch(body, -1) {
		what := map[string]string{"pull": "pull request", "issues": "issue"}[string(match[2])]
		if i := slices.Index(pending, what); i >= 0 {
			pending = slices.Delete(pending, i, i+1)
			x.record(event.Event{
				Kind: event.Created, Verdict: classify.Allow(what), Repo: judgement.Repo, URL: string(match[1]),
			})
		}
	}
}
