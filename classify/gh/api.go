package gh

import (
	"cmp"
	"encoding/json"
	"net/url"
	"strings"
	"sync"

	"cplt/classify"
	"cplt/classify/api"
	"cplt/policy"
)

// api judges the request that gh api would send, by the broker's rules.
func (j judge) api(l line) classify.Verdict {
	const subject = "gh api"
	if len(l.operands) != 1 {
		return classify.Allow(subject) // gh sends nothing.
	}
	fill := j.placeholders()
	request := api.Request{
		Host: cmp.Or(l.value("--hostname"), j.host()), Path: fill(l.operands[0]), Method: "GET", ByHand: true,
	}
	if len(l.values("-f", "--raw-field", "-F", "--field", "--input")) > 0 {
		request.Method = "POST"
	}
	request.Method = strings.ToUpper(cmp.Or(l.value("-X", "--method"), request.Method))
	if link, err := url.Parse(request.Path); err == nil && link.Host != "" {
		request.Host = strings.TrimPrefix(link.Hostname(), "api.")
		request.Path = strings.TrimPrefix(strings.TrimPrefix(link.RequestURI(), "/api/v3"), "/api")
	}
	request.Host = strings.ToLower(request.Host)
	if j.guard.ScopeCheck && !j.isGitHub(request.Host) {
		reason := request.Host + " is not a GitHub host of this session."
		return classify.Verdict{Subject: subject, Rule: "gh_guard.hosts", Reason: reason}.Under(j.guard.Mode)
	}
	if api.NeedsBody(request.Method, request.Path) {
		var err error
		if request.Body, err = j.body(l, fill); err != nil && l.operands[0] == "graphql" {
			return classify.Verdict{
				Decision: classify.Allowed, Subject: subject, Reason: "Its body is judged when it is sent.",
			}
		}
	}
	request.Renamed = j.Learned().Renamed
	verdict := api.Judge(j.policy.Guards, j.policy.Repos, request).Verdict
	verdict.Subject = subject + " " + verdict.Subject
	if verdict.Decision == classify.Allowed {
		verdict.Subject = subject
	}
	return verdict
}

// placeholders returns a function that fills in {owner} and {repo}.
func (j judge) placeholders() func(string) string {
	replacer := sync.OnceValue(func() *strings.Replacer {
		_, base, _ := policy.SplitIdentity(j.baseRepo(""))
		owner, name, _ := strings.Cut(base, "/")
		return strings.NewReplacer("{owner}", owner, ":owner", owner, "{repo}", name, ":repo", name)
	})
	return func(text string) string {
		if !strings.ContainsAny(text, "{:") {
			return text
		}
		return replacer().Replace(text)
	}
}

// body returns the JSON that gh would send. Every value is a string, which is all that the rules read.
func (j judge) body(l line, fill func(string) string) ([]byte, error) {
	if input := l.value("--input"); input != "" {
		return j.ReadFile(input)
	}
	fields := map[string]any{}
	for _, field := range l.values("-f", "--raw-field") {
		key, value, _ := strings.Cut(field, "=")
		setField(fields, key, value)
	}
	for _, field := range l.values("-F", "--field") {
		key, value, _ := strings.Cut(field, "=")
		if path, ok := strings.CutPrefix(value, "@"); ok {
			content, err := j.ReadFile(path)
			if err != nil {
				return nil, err
			}
			setField(fields, key, string(content))
		} else {
			setField(fields, key, fill(value))
		}
	}
	if l.operands[0] != "graphql" {
		return json.Marshal(fields)
	}
	document := map[string]any{"query": fields["query"], "operationName": fields["operationName"], "variables": fields}
	delete(fields, "query")
	delete(fields, "operationName")
	return json.Marshal(document)
}

// setField reads a key such as input[labels][].
func setField(object map[string]any, key, value string) {
	name, rest, nested := strings.Cut(key, "[")
	inner := strings.Replace(rest, "]", "", 1)
	switch list, _ := object[name].([]any); {
	case !nested:
		object[name] = value
	case inner == "":
		object[name] = append(list, value)
	case inner[0] == '[':
		element := map[string]any{}
		setField(element, strings.Replace(inner[1:], "]", "", 1), value)
		object[name] = append(list, element)
	default:
		child, _ := object[name].(map[string]any)
		if child == nil {
			child = map[string]any{}
		}
		setField(child, inner, value)
		object[name] = child
	}
}
