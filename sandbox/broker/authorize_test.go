package broker

import (
	"net/http/httptest"
	"strings"
	"testing"

	"cplt/policy"
	"cplt/sandbox/broker/standin"
	"cplt/sandbox/gate"
)

// authorized returns a header as it would leave for the server, and whether the broker answers in the server's place.
func (s session) authorized(request string, use standin.Use, header, value string) (sent string, refused bool) {
	method, url, _ := strings.Cut(request, " ")
	x := &exchange{Broker: s.Broker, r: httptest.NewRequest(method, url, nil)}
	x.r.Header.Set(header, value)
	x.target, _ = gate.Locate(x.r)
	var claimed bool
	if x.site, claimed = s.sites.find(x.target); !claimed {
		s.Fatalf("the broker does not answer for %s", url)
	}
	x.authorize(use)
	return x.r.Header.Get(header), x.instead != nil
}

func TestASecretGoesOnlyWhereItBelongs(t *testing.T) {
	const usersLogin, forgeToken, modelKey = "gho_theUsersOwnLogin", "forge-token", "model-key"
	m := newMachine(t, policy.Credential{
		Name:    "model",
		URLs:    []string{"https://model.test/v1"},
		Closed:  []string{"https://model.test/v1/keys"},
		Headers: []string{"X-Api-Key"},
		Methods: []string{"GET", "POST"},
	})
	m.policy.Guards.GH.Hosts = []string{"github.com", "ghe.test"}
	m.policy.Net.Registries = []string{"registry.test"}
	m.write(".config/gh/hosts.yml", "github.com:\n  oauth_token: "+usersLogin+"\n")
	s := m.session()

	own := "Bearer " + s.own
	forge := s.vault.Add(standin.Secret{Value: forgeToken, Host: "ghe.test", Uses: forAPI | forGit})
	key := s.vault.Add(standin.Secret{Value: modelKey, Row: "model", Uses: standin.AnyUse})
	basic := func(password string) string { return headerValue{"x-access-token:" + password, true}.String() }
	const (
		auth    = "Authorization"
		github  = "GET https://api.github.com/user"
		ghe     = "GET https://ghe.test/api/v3/user"
		model   = "POST https://model.test/v1/chat"
		dropped = ""
	)
	for _, c := range []struct {
		name, request string
		use           standin.Use
		header, value string
		want          string
		refused       bool
	}{
		{"the user's login", github, forAPI, auth, own, "Bearer " + usersLogin, false},
		{"an earlier session's stand-in", github, forAPI, auth, "token " + standin.New(), "token " + usersLogin, false},
		{"the login, where no guard judges", github, forOther, auth, own, dropped, false},
		{"the login, for a download", github, forDownload, auth, own, dropped, false},
		{"the login, in another header", github, forAPI, "User-Agent", own, dropped, false},
		{"the login, to be echoed", "TRACE https://api.github.com/", forAPI, auth, own, dropped, false},
		{"the login, at a registry", "GET https://registry.test/a", forAPI, auth, own, dropped, false},
		{"a token of the agent's own", github, forAPI, auth, "Bearer its-own", "Bearer its-own", false},

		{"a forge's token", ghe, forAPI, auth, "Bearer " + forge, "Bearer " + forgeToken, false},
		{"a forge's token, as git sends it", ghe, forGit, auth, basic(forge), basic(forgeToken), false},
		{"a forge's token, with text around it", ghe, forAPI, auth, "Quote " + forge, "Bearer " + forgeToken, false},
		{"a forge's token, at another forge", github, forAPI, auth, "Bearer " + forge, dropped, false},
		{"a forge's token, for another use", ghe, forPublish, auth, "Bearer " + forge, dropped, false},
		{"a forge's token, in another header", ghe, forAPI, "Cookie", forge, dropped, false},

		{"a row's key", model, forOther, "X-Api-Key", key, modelKey, false},
		{"a row's key, in another header", model, forOther, auth, key, dropped, false},
		{"a row's key, at another server", github, forAPI, "X-Api-Key", key, dropped, false},
		{"a row's key, beside its URL", "POST https://model.test/v10", forOther, "X-Api-Key", key, dropped, true},
		{"a row's key, where closed", "POST https://model.test/v1/KEYS", forOther, "X-Api-Key", key, dropped, true},
		{"a row's key, by another method", "PUT https://model.test/v1/a", forOther, "X-Api-Key", key, dropped, true},
	} {
		if got, refused := s.authorized(c.request, c.use, c.header, c.value); got != c.want || refused != c.refused {
			t.Errorf("%s: sent %q (refused: %t), want %q (%t)", c.name, got, refused, c.want, c.refused)
		}
	}
}
