package files

import (
	"strings"
	"testing"

	"cplt/policy"
)

func TestSecretNames(t *testing.T) {
	for want, names := range map[bool]string{
		true:  ".env .ENV .env.local .env.example.bak a/.env.production a.pem A.PEM a.key a.p12 a.pfx a.jks",
		false: "env .envrc .environment .env.example .env.local.Sample .env.template a.pem.txt key monkey .env/readme",
	} {
		for name := range strings.FieldsSeq(names) {
			if Secret(name) != want {
				t.Errorf("Secret(%q) = %t", name, !want)
			}
		}
	}
}

func TestJudge(t *testing.T) {
	const read, write, run = policy.Read, policy.Write, policy.Exec
	p := &policy.Policy{Dirs: policy.Dirs{Home: "/h"}, Files: policy.Files{
		Grants: []policy.Grant{
			{Path: "/h/p", Access: read | write | run, Rule: policy.RuleRepository, Dir: true},
			{Path: "/h/p/.env.granted", Access: read, Rule: "allow.read"},
			{Path: "/h/r", Access: read, Rule: "allow.read", Dir: true},
			{Path: "/h/r/.aws", Rule: policy.RuleCredentials, Dir: true},
			{Path: "/h/w", Access: read | write, Rule: "allow.write", Dir: true},
		},
		Deny: []policy.Deny{{Pattern: "/h/p/**/private", Entry: "**/private"}},
	}}
	states := PathStates{
		Protected: []string{"/h/p/.git/hooks"}, Hidden: []string{"/h/p/linked"},
		Visible: []string{"/h/p/committed.pem"},
	}
	for _, c := range []struct {
		path      string
		access    policy.Access
		refusedBy string
	}{
		{"/h/p/main.go", write | run, ""},
		{"/h/project", read, policy.RuleClosed},
		{"/h/p/a/private/b/c", read, RuleDeny},
		{"/h/p/a/privateer", read, ""},
		{"/h/p/a/.env", read, RuleSecretFiles},
		{"/h/p/linked", read, RuleSecretFiles},
		{"/h/p/.env.granted", read, ""},
		{"/h/p/committed.pem", read, ""},
		{"/h/p/node_modules/x/test.key", read, ""},
		{"/h/p/.git/hooks/pre-commit", read, ""},
		{"/h/p/.git/hooks/pre-commit", write, policy.RuleHostRun},
		{"/h/r/ca.pem", read, ""},
		{"/h/r/.env", read, RuleSecretFiles},
		{"/h/r/.aws/credentials", read, policy.RuleCredentials},
		{"/h/r/x", write, "allow.read"},
		{"/h/r/x", run, "allow.read"},
		{"/h/w/a.pem", read, RuleSecretFiles},
		{"/h/w/x", run, "allow.write"},
	} {
		v := Judge(p, states, c.path, c.access)
		if v.Passes() != (c.refusedBy == "") || !v.Passes() && v.Rule != c.refusedBy {
			t.Errorf("%s %s: got %+v, want it refused by %q", c.access, c.path, v, c.refusedBy)
		}
	}
	p.Allow.EnvFiles = true
	if !Judge(p, states, "/h/p/a/.env", read).Passes() || Judge(p, states, "/h/p/private/.env", read).Passes() {
		t.Error("allow_env_files must open env files, but none that deny.paths names")
	}
}

func TestWhatAnAgentMayLeaveInAGitConfig(t *testing.T) {
	const (
		harmful = iota
		harmless
		savedIfNew
		saved
	)
	for want, settings := range map[int][]string{
		harmful: {
			"core.fsmonitor=x", "core.hookspath=x", "core.sshcommand=x",
			"alias.st=!x", "include.path=x", "includeif.gitdir:/.path=x",
			"filter.a.clean=x", "credential.helper=x", "url.a.insteadof=b",
			"remote.a.uploadpack=x", "submodule.a.update=!x",
			"branch.a.mergeoptions=-s x", "lfs.customtransfer.a.path=x",
			"remote.a.url=ext::x", "remote.a.url=-oProxyCommand=x",
			"remote.a.url=helper://x", "branch.a.remote=ext::x",
		},
		harmless: {
			"user.name=x", "core.bare=true", "remote.a.url=/srv/a",
			"remote.a.url=http://forge.test/a", "remote.a.url=https://token@forge.test/a",
			"remote.a.pushurl=https://forge.test/a", "remote.a.mirror=true",
			"remote.a.fetch=+refs/heads/*:refs/heads/*",
			"remote.a.fetch=+refs/heads/*:refs/remotes/origin/*", "branch.a.remote=https://forge.test/a",
		},
		savedIfNew: {"remote.a.url=https://forge.test/a",
			"remote.a.url=git@forge.test:a", "submodule.libs/a.b.url=ssh://forge.test/a"},
		saved: {"branch.v1.2.merge=refs/heads/v1.2", "branch.a.remote=origin",
			"remote.a.fetch=+refs/heads/*:refs/remotes/a/*", "remote.a.gh-resolved=base"},
	} {
		for _, setting := range settings {
			key, value, _ := strings.Cut(setting, "=")
			values := []string{value}
			got := [3]bool{HarmlessConfig(key, values), CarriedBack(key, values, true), CarriedBack(key, values, false)}
			if got != [3]bool{want >= harmless, want >= savedIfNew, want >= saved} {
				t.Errorf("%s: harmless, saved if new and saved are %v", setting, got)
			}
		}
	}
	if HarmlessConfig("remote.a.url", []string{"ext::x", "https://forge.test/a"}) {
		t.Error("a harmless last value hid a harmful first one")
	}
}
