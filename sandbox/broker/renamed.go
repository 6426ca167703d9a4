package broker

import (
	"net/http"
	"strings"

	"cplt/classify/api"
)

// splitByNumber parts "/repositories/7/labels", with any root before it, into the number and the rest.
func splitByNumber(path string) (number, rest string, ok bool) {
	rest, ok = strings.CutPrefix(strings.TrimPrefix(path, "/api/v3"), "/repositories/")
	number, _, _ = strings.Cut(rest, "/")
	return number, rest[len(number):], ok
}

// byName spells a path under the name that GitHub redirected to its number, so that it can be judged for scope.
func (x *exchange) byName(path string) string {
	if number, rest, ok := splitByNumber(path); ok && x.nameOf(number) != "" {
		return "/repos/" + x.nameOf(number) + rest
	}
	return path
}

// nameOf returns the "owner/name" of a repository by its number, or "".
func (x *exchange) nameOf(number string) string {
	known, _ := x.learned.numbers.Load(x.site.forge + "/" + number)
	name, _ := known.(string)
	return name
}

// learnNumber notes where GitHub redirects a call under a repository's former name.
func (x *exchange) learnNumber(segments []string, response *http.Response) {
	number, moved := movedTo(response)
	if !moved || segments[0] != "repos" || len(segments) < 3 {
		return
	}
	name := segments[1] + "/" + segments[2]
	transferable := func(kind string) bool {
		return strings.EqualFold(kind, "issues") ||
			strings.EqualFold(kind, "discussions") || strings.Contains(kind, "%")
	}
	if len(segments) > 3 && transferable(segments[3]) {
		// These are also redirected when they have been transferred to another repository. Labels never are.
		root, _, _ := strings.Cut(x.r.URL.EscapedPath(), "/repos/")
		labels, err := x.ask(http.MethodGet, origin(x.site.scheme, x.target)+root+"/repos/"+name+"/labels", nil)
		if err != nil {
			return
		}
		labels.Body.Close()
		number, moved = movedTo(labels)
	}
	if moved {
		x.learned.numbers.Store(x.site.forge+"/"+number, name)
	}
}

func movedTo(response *http.Response) (number string, moved bool) {
	location, err := response.Location()
	if err != nil || response.StatusCode/100 != 3 || location.Hostname() != response.Request.URL.Hostname() {
		return "", false
	}
	number, _, moved = splitByNumber(location.EscapedPath())
	return number, moved
}

// askNames asks once what the repositories in scope are called now, in case the refused name is one of them.
func (x *exchange) askNames(refused api.Judgement, authorize func()) (asked bool) {
	query := refused.NamesLookup()
	if _, known := x.learned.named.Load(x.site.forge); known || query == nil {
		return false
	}
	if authorize(); x.loggedOut {
		return false
	}
	answer, _ := x.askGraphQL(query) // The refusal stands without it.
	x.learnNames(refused, answer)
	return true
}
