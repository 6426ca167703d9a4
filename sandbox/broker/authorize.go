package broker

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"slices"
	"strings"

	"cplt/classify/credential"
	"cplt/classify/ssh"
	"cplt/policy"
	"cplt/sandbox/broker/login"
	"cplt/sandbox/broker/standin"
)

// What a request is for, which decides the secrets that it may be given.
const (
	forNothing  standin.Use = 0
	forAPI                  = standin.API
	forGit                  = standin.Git
	forDownload             = standin.Download
	forPublish              = standin.Publish
	forOther                = standin.Other
)

func when(condition bool, u standin.Use) standin.Use {
	if condition {
		return u
	}
	return forNothing
}

// authorize swaps the stand-ins in the request's headers. One that does not
// belong here is dropped, and the request goes on as a stranger's.
func (x *exchange) authorize(u standin.Use) {
	u = when(slices.Contains(credential.Methods, x.r.Method), u)
	x.use = u
	sent := http.Header{}
	for name, values := range x.r.Header {
		if slices.ContainsFunc(values, func(value string) bool { return standin.In(parseHeader(value).text) != "" }) {
			sent[name] = values
		}
	}
	swapAll := func() (changed bool) {
		for name, values := range sent {
			before := x.r.Header[name]
			x.r.Header.Del(name)
			for _, value := range values {
				if value = x.swap(name, parseHeader(value), u); value != "" {
					x.r.Header.Add(name, value)
				}
			}
			changed = changed || !slices.Equal(before, x.r.Header[name])
		}
		return changed
	}
	swapAll()
	if x.swapped != nil {
		x.renew = func() bool {
			x.logins.Invalidate()
			return swapAll()
		}
	}
}

// headerValue is a header's value, decoded if it is Basic auth.
type headerValue struct {
	text  string
	basic bool
}

func parseHeader(value string) headerValue {
	if scheme, encoded, _ := strings.Cut(value, " "); strings.EqualFold(scheme, "basic") {
		if decoded, err := base64.StdEncoding.DecodeString(encoded); err == nil {
			return headerValue{string(decoded), true}
		}
	}
	return headerValue{text: value}
}

func (a headerValue) String() string {
	if a.basic {
		return "Basic " + base64.StdEncoding.EncodeToString([]byte(a.text))
	}
	return a.text
}

// swap returns a header's value with the secret in it, or "" to drop the header.
func (x *exchange) swap(header string, sent headerValue, u standin.Use) string {
	_, password, _ := strings.Cut(sent.text, ":")
	entry, known := x.vault.Lookup(sent.text)
	if sent.basic && standin.In(password) != "" { // The user's name may have a stand-in too.
		entry, known = x.vault.Lookup(password)
	}
	row := x.row(entry.Row)
	switch {
	case standin.In(sent.text) == "":
		return sent.String()
	case !known:
		// Any other stand-in, also one that an agent kept from an earlier session, asks for the user's login.
		if header != "Authorization" || u&(forAPI|forGit) == 0 || !x.site.github && !x.site.git {
			return ""
		}
		own := x.usersLogin(u)
		x.loggedOut = own.Secret == ""
		return x.logIn(sent, own, x.own)
	case entry.Uses&u == 0:
		return ""
	case entry.Row != "" && !row.GitHub:
		return x.swapInPlace(header, sent, entry)
	case !x.isFor(entry.Secret, row) || !strings.EqualFold(header, cmp.Or(entry.Header, "Authorization")):
		return ""
	case entry.Header != "":
		x.hide(entry.Value[strings.LastIndexByte(entry.Value, ' ')+1:], entry.StandIn)
		return entry.Value
	}
	user := cmp.Or(entry.User, login.TokenUser)
	return x.logIn(sent, login.Credential{User: user, Secret: x.current(entry.Secret)}, entry.StandIn)
}

// isFor reports whether a forge's secret belongs to the request's server.
func (x *exchange) isFor(secret standin.Secret, row policy.Credential) bool {
	if row.GitHub {
		return x.site.cloud()
	}
	if secret.Host == "" { // git sends such a header to every forge.
		return secret.Header != "" && (x.site.git || x.site.guest)
	}
	return secret.Host == x.site.forge || secret.Host == x.target.Name
}

// swapInPlace puts a row's secret where its stand-in was, whatever else the header holds.
func (x *exchange) swapInPlace(header string, sent headerValue, entry standin.Entry) string {
	secret := x.release(header, entry)
	if secret == "" {
		return ""
	}
	x.ofRow = true
	x.hide(secret, entry.StandIn)
	swapped := headerValue{strings.Replace(sent.text, entry.StandIn, secret, 1), sent.basic}
	if !sent.basic {
		return swapped.String()
	}
	if user, ok := x.vault.Lookup(swapped.text); ok && user.Uses&x.use != 0 {
		if name := x.release(header, user); name != "" {
			swapped.text = strings.Replace(swapped.text, user.StandIn, name, 1)
			x.hideOutsideContent(name, user.StandIn)
		}
	}
	x.hide(strings.TrimPrefix(swapped.String(), "Basic "), strings.TrimPrefix(sent.String(), "Basic "))
	return swapped.String()
}

// release returns a row's secret if this request may carry it in a header, or else "".
func (x *exchange) release(header string, entry standin.Entry) string {
	row := x.row(entry.Row)
	request := x.request()
	issues := credential.Issues(row, request)
	serves := credential.Serves(row, request) && (entry.Host == "" || entry.Host == x.target.Name)
	if !issues && !serves || !credential.Carries(row, header) {
		return ""
	}
	if verdict := credential.Judge(row, request); !issues && !verdict.Passes() {
		x.instead = func() { x.judged(verdict, "", false) }
		return ""
	}
	if row.Command == "" {
		return x.current(entry.Secret)
	}
	secret, err := x.logins.Run(row)
	if err != nil {
		x.instead = func() { x.unavailable(err) }
	}
	return secret
}

// logIn spells the header for a forge anew, so that no secret lands where a server would quote it.
func (x *exchange) logIn(sent headerValue, c login.Credential, standIn string) string {
	if c == (login.Credential{}) {
		return ""
	}
	x.hide(c.Secret, standIn)
	if c.Secret == "" || c.Secret == "x-oauth-basic" {
		x.hide(c.User, standIn)
	}
	if !sent.basic && x.site.github {
		if scheme, _, _ := strings.Cut(sent.text, " "); strings.EqualFold(scheme, "token") {
			return scheme + " " + c.Secret
		}
		return "Bearer " + c.Secret
	}
	header := headerValue{c.User + ":" + c.Secret, true}.String()
	x.hide(strings.TrimPrefix(header, "Basic "),
		strings.TrimPrefix(headerValue{"cplt:" + standIn, true}.String(), "Basic "))
	return header
}

// usersLogin finds the user's login for the request's server. It asks first where the program itself would have
// asked outside.
func (x *exchange) usersLogin(u standin.Use) login.Credential {
	// A helper is asked only about URLs that were fixed at launch.
	url := origin(x.site.scheme, x.target)
	if !x.site.git {
		url = "https://" + x.site.forge
	}
	var urls []string
	for _, remote := range ssh.Trusted(x.policy) {
		for _, address := range []string{remote.URL, remote.PushURL} {
			if strings.EqualFold(policy.Identity(address), policy.Identity(x.remote)) &&
				strings.HasPrefix(address, url+"/") {
				urls = slices.Insert(urls, 0, address)
			} else if strings.HasPrefix(address, url+"/") {
				urls = append(urls, address)
			}
		}
	}
	url = cmp.Or(append(urls, url)...)
	if !x.site.github {
		return x.logins.Git(url)
	}
	sources := []func() login.Credential{
		func() login.Credential { return x.logins.GH(x.site.forge) },
		func() login.Credential { return x.logins.Git(url) },
	}
	if u == forGit {
		slices.Reverse(sources)
	}
	if credential := sources[0](); credential.Secret != "" {
		return credential
	}
	return sources[1]()
}
