package gh

import (
	"cmp"
	"net/url"
	"path"
	"slices"
	"strings"

	"cplt/classify"
	"cplt/policy"
)

func (j judge) api(l line) classify.Verdict {
	v := classify.Verdict{Subject: "gh api", Rule: "gh_guard.mode"}
	if len(l.operands) != 1 {
		return classify.Allow(v.Subject) // gh will not send it.
	}
	method := "GET"
	if len(l.values("-f", "--raw-field", "-F", "--field", "--input")) > 0 {
		method = "POST"
	}
	method = strings.ToUpper(cmp.Or(l.value("-X", "--method"), method))
	host, endpoint := j.endpoint(l)
	if endpoint == "/graphql" {
		return classify.Allow(v.Subject)
	}
	v.Subject += " " + method + " " + endpoint
	parts := strings.SplitN(endpoint+"///", "/", 5)
	switch {
	case method == "DELETE":
		v.Reason = "The gh guard blocks every DELETE."
	case j.guard.ScopeCheck && (parts[1] != "repos" || !slices.Contains(j.scope(), identity(host, parts[2]+"/"+parts[3]))):
		v.Rule, v.Reason = "gh_guard.scope_check", "gh api is confined to /repos/ of the repositories in scope."
	case method != "GET" && method != "HEAD" && !j.guard.AllowAPIWrite:
		v.Rule, v.Reason = "gh_guard.allow_api_write", "gh api may only read."
	default:
		return classify.Allow("gh api")
	}
	return v
}

func (j judge) endpoint(l line) (host, endpoint string) {
	host, endpoint = cmp.Or(l.value("--hostname"), j.host()), l.operands[0]
	if strings.ContainsAny(endpoint, "{:") {
		_, base, _ := policy.SplitIdentity(j.baseRepo(""))
		owner, name, _ := strings.Cut(base, "/")
		endpoint = strings.NewReplacer("{owner}", owner, ":owner", owner, "{repo}", name, ":repo", name).Replace(endpoint)
	}
	if !strings.Contains(endpoint, "://") {
		endpoint = "https://" + host + "/" + endpoint
	}
	link, err := url.Parse(endpoint)
	if err != nil {
		return host, "/"
	}
	return link.Hostname(), path.Clean("/" + link.Path)
}
