package broker

import (
	"compress/gzip"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"cplt/sandbox/broker/standin"
)

// scrubbed says how a secret is taken out of a response.
type scrubbed struct {
	standIn   string
	inContent bool // Also out of a download, which a chance match would corrupt.
}

// hide has a secret scrubbed from the response.
func (x *exchange) hide(secret, standIn string) {
	const shortestInContent = 16
	x.addScrubbed(secret, scrubbed{standIn, len(secret) >= shortestInContent})
}

// hideOutsideContent is hide for a user's name, which stays in a response's content, since a package may well hold
// it.
func (x *exchange) hideOutsideContent(name, standIn string) {
	x.addScrubbed(name, scrubbed{standIn, false})
}

func (x *exchange) addScrubbed(secret string, how scrubbed) {
	const shortest = 8 // Any less would match ordinary text.
	if x.swapped == nil {
		x.swapped = map[string]scrubbed{}
	}
	if len(secret) >= shortest && !x.swapped[secret].inContent {
		for _, spelling := range []string{secret, url.QueryEscape(secret), strings.ReplaceAll(secret, "/", `\/`)} {
			x.swapped[spelling] = how
		}
	}
}

// scrub takes the secrets out of a response, for some servers repeat the request's credential.
func (x *exchange) scrub(response *http.Response) error {
	content := x.use&(forDownload|forGit) != 0 && response.StatusCode < http.StatusBadRequest
	for secret, how := range x.swapped {
		for _, values := range response.Header {
			for i := range values {
				if how.inContent || !content {
					values[i] = strings.ReplaceAll(values[i], secret, how.standIn)
				}
			}
		}
	}
	holds := func(word string) bool { return strings.Contains(response.Header.Get("Content-Type"), word) }
	text := slices.ContainsFunc([]string{"text/", "json", "xml", "urlencoded"}, holds) || x.ofRow && !content
	upgraded := response.StatusCode == http.StatusSwitchingProtocols // Its body is the connection itself.
	if upgraded || response.Body == http.NoBody || !text && !holds("receive-pack-result") {
		return nil
	}
	var body io.Reader = response.Body
	if response.Header.Get("Content-Encoding") == "gzip" {
		var err error
		if body, err = gzip.NewReader(body); err != nil {
			return err
		}
		response.Header.Del("Content-Encoding")
	}
	for secret, how := range x.swapped {
		if text && (how.inContent || !content) {
			body = standin.Scrub(body, secret, how.standIn)
		}
	}
	setBody(response, body)
	return nil
}
