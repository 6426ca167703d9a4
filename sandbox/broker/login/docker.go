package login

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"strings"

	"cplt/policy/defaults"
)

// dockerConfig is the part of Docker's config.json, and of Podman's auth.json, that holds logins.
type dockerConfig struct {
	Auths       map[string]struct{ Auth, IdentityToken string }
	CredHelpers map[string]string
	CredsStore  string
}

// identityToken is the user name by which a credential helper says that its secret is one.
const identityToken = "<token>"

// hubAddress is the name under which Docker keeps the login for docker.io.
const hubAddress = "https://index.docker.io/v1/"

// Docker returns the user's login for a registry as the daemon takes it, or "" if there is none.
func (l *Logins) Docker(registry string) string {
	address := registry
	if registry == "docker.io" {
		address = hubAddress
	}
	login := l.cached("docker "+registry, func(ctx context.Context, _ bool) (found Credential) {
		for _, file := range []string{
			defaults.Expand(l.policy, "$DOCKER_CONFIG/config.json"), l.Getenv("REGISTRY_AUTH_FILE"),
			l.Getenv("XDG_RUNTIME_DIR") + "/containers/auth.json",
			defaults.Expand(l.policy, "$XDG_CONFIG_HOME/containers/auth.json"),
		} {
			var config dockerConfig
			if found.Secret == "" && !l.writable(file) && json.Unmarshal(l.read(file), &config) == nil {
				found = l.dockerLogin(ctx, config, registry, address)
			}
		}
		return found
	})
	if login.Secret == "" {
		return ""
	}
	fields := map[string]string{"serveraddress": address, "username": login.User, "password": login.Secret}
	if login.User == identityToken {
		fields = map[string]string{"serveraddress": address, "identitytoken": login.Secret}
	}
	text, _ := json.Marshal(fields)
	return base64.URLEncoding.EncodeToString(text)
}

func (l *Logins) dockerLogin(ctx context.Context, config dockerConfig, registry, address string) Credential {
	helper := cmp.Or(config.CredHelpers[address], config.CredsStore)
	if helper != "" && !strings.Contains(helper, "/") {
		cmd := l.command(ctx, "docker-credential-"+helper, "get")
		cmd.Stdin = strings.NewReader(address)
		var answer struct{ Username, Secret string }
		if text, err := cmd.Output(); err == nil && json.Unmarshal(text, &answer) == nil {
			return Credential{User: answer.Username, Secret: answer.Secret}
		}
	}
	for _, key := range []string{
		address, registry, "https://" + registry, "https://" + registry + "/", "http://" + registry,
	} {
		entry := config.Auths[key]
		pair, _ := base64.StdEncoding.DecodeString(entry.Auth)
		if user, secret, _ := strings.Cut(string(pair), ":"); entry.IdentityToken != "" {
			return Credential{User: identityToken, Secret: entry.IdentityToken}
		} else if secret != "" {
			return Credential{User: user, Secret: secret}
		}
	}
	return Credential{}
}
