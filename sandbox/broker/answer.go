package broker

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"cplt/classify"
	"cplt/classify/host"
	"cplt/report/event"
	"cplt/sandbox/gate"
)

// fail answers a request that did not reach its server.
func (x *exchange) fail(err error) {
	if answer, ok := errors.AsType[answerError](err); ok {
		answer()
		return
	}
	if x.r.Context().Err() != nil {
		return
	}
	x.gate.Failed(x.r.Method, x.target, err)
	if refusal, ok := errors.AsType[*gate.Refusal](err); ok {
		x.say(http.StatusForbidden, refusal.Message())
	} else {
		x.say(gate.Status(err),
			fmt.Sprintf("cplt could not reach %s: %v. The sandbox allows this request.", x.target, err))
	}
}

// judged logs a verdict that is worth a line, and answers the request if it refuses.
func (x *exchange) judged(v classify.Verdict, repo string, write bool) (passes bool) {
	v = x.rules.Number(v)
	if write || v.Decision != classify.Allowed {
		detail := x.r.Method + " " + x.target.Name + x.r.URL.EscapedPath()
		x.record(event.Event{Kind: event.Request, Verdict: v, Repo: repo, Detail: detail})
	}
	if !v.Passes() {
		x.say(http.StatusForbidden, v.MessageAfter(x.refusals.Count(v)))
	}
	return v.Passes()
}

func (x *exchange) askForLogin() {
	how := "run `gh auth login --hostname " + x.site.forge + "`"
	if !x.site.github {
		how = "store a login with a git credential helper"
	}
	x.say(http.StatusUnauthorized,
		"cplt found no login for "+x.site.forge+". Ask the operator to "+how+" outside the sandbox, then try again.")
}

// say answers in the form that the client prints best.
func (x *exchange) say(status int, message string) {
	message = strings.TrimSpace(message)
	if x.remote != "" && !strings.Contains(x.r.URL.Path, "lfs/") {
		http.Error(x.w, message, status)
		return
	}
	type problem struct {
		Message string    `json:"message"`
		Error   string    `json:"error,omitempty"` // For npm.
		Errors  []problem `json:"errors,omitempty"`
	}
	body := problem{Message: message}
	if x.site.packages {
		body.Error = message
	} else if status == http.StatusForbidden && strings.HasSuffix(x.r.URL.Path, "/graphql") {
		status, body.Errors = http.StatusOK, []problem{body} // As GraphQL reports errors.
	}
	x.w.Header().Set("Content-Type", "application/json; charset=utf-8")
	x.w.WriteHeader(status)
	encoder := json.NewEncoder(x.w)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(body) // The client may have left.
}

// noteDistrust explains a failure that the program inside reports only as a bad certificate.
func (b *Broker) noteDistrust(t host.Target, err error) {
	if strings.Contains(err.Error(), "certificate") {
		b.gate.Failed(http.MethodConnect, t,
			errors.New("a program did not trust the session's certificate: have it read the file in SSL_CERT_FILE"))
	}
}
