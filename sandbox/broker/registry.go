package broker

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"cplt/classify"
	"cplt/classify/credential"
	"cplt/policy"
	"cplt/policy/secret"
)

// registry serves a package registry: downloads may get the user's token, and publishing is the npm guard's.
func (x *exchange) registry() {
	if credential.Downloads(x.request()) {
		x.download()
		return
	}
	judge := func(p *policy.Policy) classify.Verdict { return credential.Publish(p, x.request()) }
	if x.judged(x.rules.Judge(judge), "", true) {
		x.authorize(when(credential.IsPackage(x.r.URL.EscapedPath()), forPublish))
		x.forward(nil)
	}
}

func (x *exchange) download() {
	wanted := x.reads() && credential.IsPackage(x.r.URL.EscapedPath())
	listed := slices.Contains(x.rules.Now().Net.Registries, x.target.Name)
	triedLogin := x.r.Header.Get("Authorization") != ""
	x.authorize(cmp.Or(when(wanted, forDownload), forOther))
	// Anything but a GitHub token is taken for a placeholder, such as npm's unexpanded ${NODE_AUTH_TOKEN}.
	_, sent, _ := strings.Cut(x.r.Header.Get("Authorization"), " ")
	_, password, _ := x.r.BasicAuth()
	anonymous := x.swapped == nil && !secret.IsGitHubToken(sent) && !secret.IsGitHubToken(password)
	if wanted && listed && anonymous && x.site.scheme == "https" {
		if header, secrets := x.logins.Registry(x.target.Name, x.r.URL.EscapedPath()); header != "" {
			for _, hidden := range secrets {
				x.hide(hidden, x.own)
			}
			x.r.Header.Set("Authorization", header)
		}
	}
	// Maven and Gradle first ask without their login, and must see the challenge.
	if !wanted || listed || !anonymous || x.target.Name != githubNPM && !triedLogin {
		x.forward(nil)
		return
	}
	x.forward(func(response *http.Response) error {
		if response.StatusCode != http.StatusUnauthorized {
			return nil
		}
		return answerError(func() { x.judged(credential.Unlisted(x.policy, x.target.Name), "", false) })
	})
}
