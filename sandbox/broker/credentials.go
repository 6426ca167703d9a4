package broker

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"cplt/classify/credential"
	"cplt/policy"
	"cplt/sandbox/broker/login"
	"cplt/sandbox/broker/standin"
)

// row returns the credential row with a name, or the zero row.
func (b *Broker) row(name string) policy.Credential {
	i := slices.IndexFunc(b.policy.Credentials, func(row policy.Credential) bool { return row.Name == name })
	if i < 0 {
		return policy.Credential{}
	}
	return b.policy.Credentials[i]
}

// secretOf returns a secret of a row.
func secretOf(row policy.Credential, value string) standin.Secret {
	if row.GitHub {
		return standin.Secret{Value: value, Row: row.Name, Uses: forAPI | forGit}
	}
	return standin.Secret{Value: value, Row: row.Name, Uses: standin.AnyUse}
}

// current returns a secret's value. One in a login file is read each time, since
// the host or another session may have refreshed it.
func (b *Broker) current(secret standin.Secret) string {
	if secret.Place.File == "" {
		return secret.Value
	}
	return cmp.Or(b.logins.Stored(secret.Place), secret.Value)
}

func (x *exchange) request() credential.Request {
	return credential.Request{Method: x.r.Method, Origin: origin(x.site.scheme, x.target), Path: x.r.URL.EscapedPath()}
}

// unavailable answers a request whose secret could not be had.
func (x *exchange) unavailable(err error) {
	x.gate.Failed(x.r.Method, x.target, err)
	x.say(http.StatusBadGateway, "cplt: "+err.Error())
}

// concealVariables gives each row's variables a stand-in. They keep their
// names, so that each program picks the login that it picks outside.
func (s *setup) concealVariables() error {
	const forPackages = forDownload | forPublish // For a token that the user passes in by name.
	for _, row := range s.policy.Credentials {
		if err := s.logins.Check(row); err != nil {
			return err
		}
		for _, name := range row.Env {
			secret := secretOf(row, strings.TrimSpace(s.logins.Getenv(name)))
			if secret.Slot = name; secret.Value == "" {
				secret.Value = s.logins.KeychainToken(name)
			}
			if s.get(name) != "" {
				secret.Uses |= forPackages
			}
			if secret.Value != "" || row.Command != "" {
				s.set(name, s.vault.Add(secret))
			}
		}
		for _, name := range row.BaseURL {
			if url := s.logins.Getenv(name); url != "" {
				s.set(name, string(s.Conceal([]byte(url))))
			}
		}
	}
	for _, name := range login.TokenVariables("") { // GitHub Enterprise Server's, which ask for the user's login.
		if token := s.logins.Getenv(name); token != "" {
			s.set(name, standin.Like(token))
		}
	}
	s.passBuildVariables()
	passed := standin.GitHubToken
	passed.Uses |= forPackages
	for i, pair := range s.env {
		name, value, _ := strings.Cut(pair, "=")
		s.env[i] = name + "=" + s.vault.Tokens(s.concealKnown(value), passed)
	}
	return nil
}

// concealKnown swaps the values of the rows' variables, wherever else they stand.
func (b *Broker) concealKnown(text string) string {
	const shortest = 12
	for _, row := range b.policy.Credentials {
		for _, name := range row.Env {
			secret := secretOf(row, strings.TrimSpace(b.logins.Getenv(name)))
			secret.Slot = name
			if !row.GitHub && len(secret.Value) >= shortest && strings.Contains(text, secret.Value) {
				text = strings.ReplaceAll(text, secret.Value, b.vault.Add(secret))
			}
		}
	}
	return text
}
