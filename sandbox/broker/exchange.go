package broker

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"cplt/classify/api"
	"cplt/classify/host"
	"cplt/sandbox/broker/standin"
)

// lookupTimeout bounds what the broker asks a server before it judges.
const lookupTimeout = 30 * time.Second

// exchange is one request and its response.
type exchange struct {
	*Broker
	w      http.ResponseWriter
	r      *http.Request
	target host.Target
	site   site

	remote string // For git, the repository's URL.
	body   []byte // The request's, if it is kept for a second try.

	issued func(*http.Response) error // Takes new tokens out of an answer, before the old ones are scrubbed.

	// What authorize did.
	use       standin.Use
	swapped   map[string]scrubbed // The secrets that were put in.
	ofRow     bool                // One of them is a credential row's, whose server cplt does not know.
	renew     func() bool         // Puts in fresh ones, and reports whether they differ.
	loggedOut bool                // The request asked for the user's login, and there is none.
	instead   func()              // Answers in the server's place, where a secret was refused or is not to be had.
}

func (x *exchange) reads() bool {
	return x.r.Method == http.MethodGet || x.r.Method == http.MethodHead
}

// answerError is an answer of the broker's own, in place of the server's.
type answerError func()

func (answerError) Error() string { return "answered by the broker" }

// forward sends the request on. inspect, if any, sees the response once no secret is left in it.
func (x *exchange) forward(inspect func(*http.Response) error) {
	if x.loggedOut && !x.reads() {
		x.instead = x.askForLogin
	}
	if x.instead != nil {
		x.instead()
		return
	}
	x.r.Host = strings.TrimPrefix(origin(x.r.URL.Scheme, x.target), x.r.URL.Scheme+"://")
	opened := inspect != nil || len(x.swapped) > 0
	if opened {
		// The body must be readable here.
		accepted := x.r.Header.Get("Accept-Encoding")
		x.r.Header.Del("Accept-Encoding")
		if strings.Contains(accepted, "gzip") && !x.site.streams {
			x.r.Header.Set("Accept-Encoding", "gzip")
		}
	}
	if err := x.keepBody(); err != nil {
		x.say(http.StatusBadRequest, "cplt could not read this request: "+err.Error())
		return
	}
	x.gate.Forward(x.w, x.r, func(response *http.Response) error {
		if err := x.resendIfRenewed(response); err != nil {
			return err
		}
		if response.StatusCode == http.StatusUnauthorized && x.loggedOut {
			return answerError(x.askForLogin)
		}
		if x.issued != nil && response.StatusCode < http.StatusBadRequest {
			if err := x.issued(response); err != nil {
				return err
			}
		}
		if !opened {
			return nil
		}
		if err := x.scrub(response); err != nil || inspect == nil {
			return err
		}
		return inspect(response)
	}, func(_ http.ResponseWriter, _ *http.Request, err error) { x.fail(err) })
}

// apiHost serves a host that is all API.
func (x *exchange) apiHost() { x.api(x.r.URL.EscapedPath()) }

// content serves raw files.
func (x *exchange) content() {
	x.authorize(when(x.reads(), forAPI))
	x.forward(nil)
}

func setBody(response *http.Response, body io.Reader) {
	response.Body = struct {
		io.Reader
		io.Closer
	}{body, response.Body}
	response.ContentLength = -1
	response.Header.Del("Content-Length")
}

// rewrite changes a small response as a whole.
func rewrite(response *http.Response, change func([]byte) []byte) error {
	data, err := io.ReadAll(io.LimitReader(response.Body, api.MaxBody+1))
	if len(data) > api.MaxBody {
		return errors.New("the response is too large")
	}
	setBody(response, bytes.NewReader(change(data)))
	return err
}

// readJSON replaces the request's body with a plain spelling of it, so that
// the server reads what was judged even where a key was given twice.
func (x *exchange) readJSON() ([]byte, bool) {
	data, err := io.ReadAll(http.MaxBytesReader(x.w, x.r.Body, api.MaxBody))
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		x.say(http.StatusRequestEntityTooLarge,
			fmt.Sprintf("cplt judges requests of at most %d MiB here.", api.MaxBody>>20))
		return nil, false
	}
	if err == nil && len(data) > 0 {
		var value any
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber()
		if err = decoder.Decode(&value); err == nil {
			data, err = json.Marshal(value)
		}
		if !strings.Contains(x.r.Header.Get("Content-Type"), "lfs+json") {
			x.r.Header.Set("Content-Type", "application/json; charset=utf-8")
		}
	}
	if err != nil {
		x.say(http.StatusBadRequest, "cplt cannot read this request as JSON: "+err.Error())
		return nil, false
	}
	x.setRequestBody(data)
	x.r.Header.Del("Content-Encoding")
	return data, true
}

// ask makes a request of the broker's own to the same server, with the same credential.
func (x *exchange) ask(method, url string, body []byte) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(x.r.Context(), lookupTimeout)
	context.AfterFunc(x.r.Context(), cancel)
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = x.r.Header.Clone()
	for _, name := range []string{
		"Accept", "Accept-Encoding", "Content-Encoding", "Expect",
		"Git-Protocol", "Range", "If-None-Match", "If-Modified-Since",
		"Connection", "Upgrade",
	} {
		request.Header.Del(name)
	}
	response, err := x.gate.Transport().RoundTrip(request)
	if err != nil {
		return nil, err
	}
	return response, x.resendIfRenewed(response)
}
