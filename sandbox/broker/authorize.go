package broker

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strings"

	"cplt/classify/ssh"
	"cplt/policy"
	"cplt/sandbox/broker/login"
	"cplt/sandbox/broker/standin"
)

// use says which secrets a request may be given.
type use int

const (
	forNothing use = iota
	forAPI
	forGit
	forPackages
)

func when(condition bool, u use) use {
	if condition {
		return u
	}
	return forNothing
}

// authorize swaps the stand-ins in the request's headers. One that does not
// belong here is dropped, and the request goes on as a stranger's.
func (x *exchange) authorize(u use) {
	u = when(slices.Contains([]string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"}, x.r.Method), u) // TRACE would echo it.
	for name, values := range x.r.Header {
		var kept []string
		for _, value := range values {
			value = x.swap(name, value, u)
			if value != "" {
				kept = append(kept, value)
			}
		}
		x.r.Header[name] = kept
		if kept == nil {
			delete(x.r.Header, name)
		}
	}
}

func (x *exchange) swap(name, value string, u use) string {
	if secret, _ := x.vault.Lookup(value); secret.Kind == standin.Header {
		if u != forGit || !strings.EqualFold(secret.Name, name) || secret.Host != "" && secret.Host != x.target.Name {
			return ""
		}
		x.hide(secret.Value[strings.LastIndexByte(secret.Value, ' ')+1:], value)
		return secret.Value
	}
	if name != "Authorization" {
		return value
	}
	scheme, sent, _ := strings.Cut(value, " ")
	text, basic := sent, strings.EqualFold(scheme, "basic")
	if basic {
		decoded, _ := base64.StdEncoding.DecodeString(sent)
		text = string(decoded)
	}
	standIn := standin.In(text)
	if standIn == "" {
		return value
	}
	credential := x.credential(standIn, u)
	if credential == (login.Credential{}) {
		return ""
	}
	x.hide(credential.Secret, standIn)
	if credential.Secret == "" || credential.Secret == "x-oauth-basic" {
		x.hide(credential.User, standIn)
	}
	if !basic && x.site.kind != kindForge {
		// The scheme is ours to spell, so that no secret lands where a server would quote it.
		if !strings.EqualFold(scheme, "token") {
			scheme = "Bearer"
		}
		return scheme + " " + credential.Secret
	}
	encoded := base64.StdEncoding.EncodeToString([]byte(credential.User + ":" + credential.Secret))
	x.swapped[encoded] = base64.StdEncoding.EncodeToString([]byte("cplt:" + standIn))
	return "Basic " + encoded
}

// hide has a secret scrubbed from the response. A short one would also match ordinary text.
func (x *exchange) hide(secret, standIn string) {
	const shortest = 16
	if x.swapped == nil {
		x.swapped = map[string]string{}
	}
	if len(secret) >= shortest {
		x.swapped[secret] = standIn
	}
}

func (x *exchange) credential(standIn string, u use) (none login.Credential) {
	secret, known := x.vault.Lookup(standIn)
	// OpenCode 2 keeps a login in a database, where the stand-in outlives its session.
	own := standIn == x.own || !known && x.policy.Agent.Name == "opencode"
	if own && (u == forAPI || u == forGit) && !x.site.guest {
		credential := x.usersLogin(u)
		x.loggedOut = credential.Secret == ""
		return credential
	}
	onCloud := x.site.kind != kindForge && login.Cloud(x.site.forge)
	belongs := secret.Host == x.site.forge || secret.Host == x.target.Name || secret.Host == "" && onCloud
	switch {
	case !known || !belongs || u == forNothing || u == forPackages && !secret.Packages:
		return none
	case secret.Kind == standin.Token:
		return login.Credential{User: "x-access-token", Secret: secret.Value}
	case secret.Kind == standin.UserInfo && u == forGit:
		user, password, _ := strings.Cut(secret.Value, ":")
		return login.Credential{User: user, Secret: password}
	}
	return none
}

// usersLogin asks first where the program itself would have asked outside.
func (x *exchange) usersLogin(u use) login.Credential {
	// A helper is asked only about URLs that were fixed at launch.
	url := origin(x.site.scheme, x.target)
	if x.site.kind != kindForge && x.site.kind != kindGitHub {
		url = "https://" + x.site.forge
	}
	var urls []string
	for _, remote := range ssh.Trusted(x.policy) {
		for _, address := range []string{remote.URL, remote.PushURL} {
			if strings.EqualFold(policy.Identity(address), policy.Identity(x.remote)) && strings.HasPrefix(address, url+"/") {
				urls = slices.Insert(urls, 0, address)
			} else if strings.HasPrefix(address, url+"/") {
				urls = append(urls, address)
			}
		}
	}
	url = cmp.Or(append(urls, url)...)
	if x.site.kind == kindForge {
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
