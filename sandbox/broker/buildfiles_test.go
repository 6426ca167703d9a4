package broker

import (
	"encoding/base64"
	"regexp"
	"strings"
	"testing"

	"cplt/policy"
	"cplt/policy/defaults"
	"cplt/sandbox/broker/githubtest"
	"cplt/sandbox/broker/standin"
)

func TestABuildsLoginGoesOnlyToItsRegistry(t *testing.T) {
	const github, company, proposed = "https://maven.pkg.github.com", "https://registry.test", "https://proposed.test"
	m := newMachine(t,
		policy.Credential{Name: defaults.ListedRegistries, URLs: []string{github, company, proposed}},
		policy.Credential{Name: defaults.GitHubRegistries, URLs: []string{github}},
		policy.Credential{Name: defaults.OwnRegistries, URLs: []string{company}},
	)
	m.policy.Net.Registries = []string{"maven.pkg.github.com", "registry.test", "proposed.test"}
	m.write(".cargo/config.toml", `registries.mine.index = "sparse+`+proposed+`/index"`)
	const password = githubtest.ForgePassword
	for _, c := range []struct{ name, content, reaches string }{
		{"gradle.properties", "\uFEFFanything : " + githubtest.PackagesToken + "\r\n", github},
		{"gradle.properties", "anything=" + strings.Replace(password, "F", `\u0046`, 1), company},
		{"gradle.properties", "nexusUrl=" + proposed + "\nnexusPassword=" + password, proposed},
		{"gradle.properties", "nexusUrl=https://unlisted.test\nnexusPassword=" + password, ""},
		{
			"settings.xml",
			"<settings><servers><server><id>a</id><password>" + password + "</password></server></servers></settings>",
			company,
		},
		{"settings.xml",
			"<settings><servers><server><id>a</id><password>" + password + "</password></server></servers>" +
				"<mirrors><mirror><id>a</id><url>" + proposed + "</url></mirror></mirrors></settings>", proposed},
		{"credentials.toml", "[registries.mine]\ntoken = \"" + password + "\"", proposed},
		{"credentials.toml", "[registry]\ntoken = \"" + password + "\"", ""},
	} {
		s, before := m.session(), len(m.hub.Log())
		inside := string(s.ConcealSettings("/home/"+c.name, []byte(c.content)))
		standIn := regexp.MustCompile(`(ghp_)?` + standin.In(inside)).FindString(inside)
		if strings.Contains(inside, githubtest.Marker) || standIn == "" {
			t.Errorf("%q became %q", c.content, inside)
		}
		basic := "Basic " + base64.StdEncoding.EncodeToString([]byte("me:"+standIn))
		for _, server := range []string{github, company, proposed, "https://api.github.com"} {
			s.call("GET", server+"/user", basic, "")
			s.call("PUT", server+"/lib.pom", basic, "")
			s.call("GET", server+"/service/rest/v1/security/users", basic, "")
		}
		got := regexp.MustCompile(`(?m)^(.*) auth=(forge|packages)$`).FindAllStringSubmatch(m.hub.Log()[before:], -1)
		want := "GET " + strings.TrimPrefix(c.reaches, "https://") + "/user"
		if c.reaches == "" && len(got) > 0 || c.reaches != "" && (len(got) != 1 || got[0][1] != want) {
			t.Errorf("the login in %q went with %q", c.content, got)
		}
	}
}
