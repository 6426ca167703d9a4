package broker

import (
	"path"
	"slices"
	"strings"

	"cplt/classify"
	"cplt/classify/credential"
)

// web serves a forge's main host, or a credential row's. A forge's login goes only with git's own requests.
func (x *exchange) web() {
	escaped := x.r.URL.EscapedPath()
	// What a lenient server could take the path for.
	lenient := path.Clean("/" + strings.ToLower(strings.ReplaceAll(x.r.URL.Path, `\`, "/")))
	if x.site.github && !x.site.cloud() && strings.HasPrefix(lenient+"/", "/api/") {
		for _, root := range []string{"/api/v3", "/api/uploads", "/api"} {
			if rest, ok := strings.CutPrefix(escaped, root); ok && (rest == "" || rest[0] == '/') {
				x.api(rest)
				return
			}
		}
		x.judged(x.ambiguous(), "", true)
		return
	}
	if repository, endpoint, ok := credential.SplitGit(escaped); ok {
		x.remote = origin(x.site.scheme, x.target) + repository
		x.git(endpoint)
		return
	}
	switch {
	case !x.reads() && strings.Contains(lenient, "receive-pack"):
		x.judged(x.ambiguous(), "", true)
	case x.site.github && strings.HasPrefix(lenient, "/login"):
		x.logInToGitHub()
	case slices.Contains(x.policy.Net.Registries, x.target.Name):
		x.download()
	default:
		x.authorize(forOther)
		x.forward(nil)
	}
}

func (x *exchange) ambiguous() classify.Verdict {
	return classify.Ambiguous(x.r.Method + " " + x.target.Name + x.r.URL.EscapedPath())
}
