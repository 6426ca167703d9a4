package broker

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"cplt/classify/credential"
	"cplt/policy"
	"cplt/policy/agentfile"
	"cplt/report/event"
	"cplt/sandbox/broker/standin"
)

// maxGrant limits a request for a token, and its answer.
const maxGrant = 1 << 20

// issued lists the members of an issuer's answer that hold a secret, and where a login keeps each.
var issued = []struct {
	name   string
	member func(policy.Login) string
}{
	{"access_token", func(l policy.Login) string { return l.Access }},
	{"refresh_token", func(l policy.Login) string { return l.Refresh }},
	{"id_token", func(l policy.Login) string { return l.ID }},
	{"token", func(l policy.Login) string { return l.Access }}, // Copilot's.
	{"raw_key", func(l policy.Login) string { return l.Key }},  // Anthropic's.
}

// issuer returns the row whose tokens the request asks for.
func (x *exchange) issuer() (policy.Credential, bool) {
	for _, row := range x.policy.Credentials {
		if credential.Issues(row, x.request()) {
			return row, true
		}
	}
	return policy.Credential{}, false
}

// issue serves a login, a refresh or an exchange. The agent gets stand-ins for the new
// tokens, and those of a refresh are saved in the host's login file.
func (x *exchange) issue(row policy.Credential) {
	g, ok := x.readGrant()
	if !ok {
		return
	}
	name, proof := g.proof(&x.vault)
	startsLogin := g.get("refresh_token") == "" && strings.HasPrefix(g.get("client_id"), row.Client)
	if proof.Row != row.Name && !startsLogin {
		x.authorize(forNothing) // Another program's login.
		x.forward(nil)
		return
	}
	// The old token is spent once the server has answered, so the new one must be saved even if the agent has left.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(x.r.Context()), lookupTimeout)
	defer cancel()
	x.r = x.r.WithContext(ctx)
	x.refreshing.RLock()
	defer x.refreshing.RUnlock()

	var place standin.Place
	if proof.Row == row.Name {
		unlock, err := x.logins.LockRefresh(row.Name)
		if err != nil {
			x.unavailable(err)
			return
		}
		defer unlock()
		if name == "refresh_token" {
			place = proof.Place
		}
		x.prove(g, name, proof)
	}
	x.authorize(forAPI)
	x.r.Header.Del("Accept-Encoding")
	x.issued = func(response *http.Response) error {
		body, err := io.ReadAll(io.LimitReader(response.Body, maxGrant))
		if err == nil {
			body, err = x.swapIssued(row, place, body)
		}
		setBody(response, bytes.NewReader(body))
		return err
	}
	x.forward(nil)
}

// swapIssued takes the tokens out of an issuer's answer. With a place, they are saved in that login first.
func (x *exchange) swapIssued(row policy.Credential, place standin.Place, body []byte) ([]byte, error) {
	answer, err := agentfile.ParseJSON(body)
	if err != nil {
		return nil, errors.New("its answer to a login is not JSON, so the tokens cannot be taken out of it")
	}
	if place.File != "" {
		err := x.logins.Store(place.File, func(file *agentfile.File) { saveIssued(file, place.Login, body) })
		if err != nil {
			reason := "A refreshed login could not be saved, so you may have to log in again: " + err.Error()
			x.record(event.NeedsAttention(place.File, reason))
			place = standin.Place{}
		}
	}
	for _, field := range issued {
		value := answer.Text("/" + field.name)
		switch place.Member = field.member(place.Login); {
		case value == "":
		case place.Member != "" && x.logins.Stored(place) == value:
			answer.SetText("/"+field.name, x.addStored(row, place, value))
		default:
			answer.SetText("/"+field.name, x.vault.Add(secretOf(row, value)))
		}
	}
	return answer.Bytes(), nil
}

func saveIssued(file *agentfile.File, l policy.Login, body []byte) {
	var answer map[string]json.RawMessage
	_ = json.Unmarshal(body, &answer) // What it lacks stays as it was.
	for _, field := range issued {
		var value string
		if json.Unmarshal(answer[field.name], &value) == nil && value != "" && field.member(l) != "" {
			file.SetText(l.Object+"/"+field.member(l), value)
		}
	}
	if seconds, err := strconv.Atoi(string(answer["expires_in"])); err == nil && l.Expires != "" {
		file.SetNumber(l.Object+"/"+l.Expires, time.Now().Add(time.Duration(seconds)*time.Second).UnixMilli())
	}
}

// logInToGitHub serves GitHub's device flow and its refresh.
func (x *exchange) logInToGitHub() {
	if x.r.URL.Path == "/login/oauth/access_token" {
		g, ok := x.readGrant()
		if !ok {
			return
		}
		name, proof := g.proof(&x.vault)
		if proof.Uses&forAPI != 0 && x.isFor(proof.Secret, x.row(proof.Row)) {
			x.prove(g, name, proof)
		}
	}
	x.authorize(forNothing)
	x.forward(func(response *http.Response) error { return rewrite(response, x.vault.Login(x.site.forge)) })
}

// grant is the body of a request for a token, which is JSON or a form.
type grant struct {
	json *agentfile.File
	form url.Values
}

func (x *exchange) readGrant() (g grant, ok bool) {
	body, err := io.ReadAll(http.MaxBytesReader(x.w, x.r.Body, maxGrant))
	if err != nil {
		x.say(http.StatusBadRequest, "cplt could not read this request: "+err.Error())
		return g, false
	}
	x.setRequestBody(body)
	if g.json, err = agentfile.ParseJSON(body); err != nil {
		g.json = nil
		g.form, _ = url.ParseQuery(string(body))
	}
	return g, true
}

func (g grant) get(name string) string {
	if g.json != nil {
		return g.json.Text("/" + name)
	}
	return g.form.Get(name)
}

// proof returns the parameter that holds a stand-in as proof of a login.
func (g grant) proof(vault *standin.Vault) (name string, entry standin.Entry) {
	for _, name := range []string{"refresh_token", "subject_token"} {
		if entry, ok := vault.Lookup(g.get(name)); ok {
			return name, entry
		}
	}
	return "", entry
}

// prove puts the real token in the request's body.
func (x *exchange) prove(g grant, name string, proof standin.Entry) {
	secret := x.current(proof.Secret)
	x.ofRow = true
	x.hide(secret, proof.StandIn)
	if g.json != nil {
		g.json.SetText("/"+name, secret)
		x.setRequestBody(g.json.Bytes())
		x.r.Header.Set("Content-Type", "application/json")
		return
	}
	g.form.Set(name, secret)
	x.setRequestBody([]byte(g.form.Encode()))
	x.r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
}

func (x *exchange) setRequestBody(body []byte) {
	x.r.Body = io.NopCloser(bytes.NewReader(body))
	x.r.ContentLength = int64(len(body))
	x.r.TransferEncoding = nil
}
