// Package credential judges where the secret of a credential row may be sent.
package credential

import (
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"cplt/classify"
	"cplt/policy"
)

// rule is the config key behind every verdict here.
const rule = "credentials"

// Request is a request that asks for a row's secret.
type Request struct {
	Method string
	Origin string // "https://host", with a port only if it is unusual.
	Path   string // Escaped.
}

// Methods are those that may carry a secret. TRACE would echo it.
var Methods = []string{
	http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut,
	http.MethodPatch, http.MethodDelete, http.MethodOptions,
}

// Serves reports whether a request goes to one of the row's servers.
func Serves(row policy.Credential, r Request) bool {
	return slices.ContainsFunc(row.URLs, func(url string) bool { return below(url, r.Origin) })
}

// Issues reports whether a request goes to where the row's tokens are handed out.
func Issues(row policy.Credential, r Request) bool {
	return slices.Contains(row.Issuers, r.Origin+r.Path)
}

// Carries reports whether a header may hold the row's secret.
func Carries(row policy.Credential, header string) bool {
	return len(row.Headers) == 0 || slices.Contains(row.Headers, header)
}

// Judge judges a request to one of the row's servers.
func Judge(row policy.Credential, r Request) classify.Verdict {
	v := classify.Verdict{Decision: classify.Refused, Subject: r.Method + " " + r.Origin + r.Path, Rule: rule}
	lenient := r.Origin + lenientPath(r.Path)
	holds := func(url string) bool { return below(lenient, strings.ToLower(url)) }
	switch {
	case len(row.Methods) > 0 && !slices.Contains(row.Methods, r.Method):
		v.Reason = row.Name + " may be used only with " +
			strings.Join(row.Methods, ", ") + ", as " + row.Source() + " says."
	case slices.ContainsFunc(row.Closed, holds), slices.ContainsFunc(row.Issuers, holds):
		v.Reason = "This endpoint hands out a key, or acts with your account beyond the sandbox."
	case !slices.ContainsFunc(row.URLs, func(url string) bool { return holds(url) && below(r.Origin+r.Path, url) }):
		v.Reason = "The " + row.Name + " login is sent only to " + strings.Join(row.URLs, ", ") + "."
	default:
		return classify.Allow(v.Subject)
	}
	return v
}

func below(url, prefix string) bool { return url == prefix || strings.HasPrefix(url, prefix+"/") }

// lenientPath is what a forgiving server could take a path for.
func lenientPath(escaped string) string {
	decoded, _ := url.PathUnescape(escaped)
	segments := strings.FieldsFunc(strings.ToLower(decoded), func(r rune) bool { return r == '/' || r == '\\' })
	for i := range segments {
		segments[i], _, _ = strings.Cut(segments[i], ";")
	}
	return path.Clean("/" + strings.Join(segments, "/"))
}
