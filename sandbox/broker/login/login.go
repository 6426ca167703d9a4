package login

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/cli/go-gh/v2/pkg/auth"
	"github.com/cli/go-gh/v2/pkg/config"

	"cplt/policy"
)

const (
	// fetchTimeout leaves time to unlock a keyring.
	fetchTimeout = time.Minute
	// retryAfter lets the user log in outside while the session runs.
	retryAfter = 3 * time.Second
)

// TokenUser is the user's name that goes with a token in Basic auth.
const TokenUser = "x-access-token"

// Credential is a user's name and secret. The zero value means no login.
type Credential struct{ User, Secret string }

type entry struct {
	mu         sync.Mutex
	credential Credential
	fetched    time.Time
	renewed    time.Time
	stale      bool
}

// cached fetches a credential once, and again after Invalidate. again tells fetch which time it is.
func (l *Logins) cached(key string, fetch func(ctx context.Context, again bool) Credential) Credential {
	l.mu.Lock()
	if l.known[key] == nil {
		l.known[key] = new(entry)
	}
	e := l.known[key]
	l.mu.Unlock()

	e.mu.Lock()
	defer e.mu.Unlock()
	l.mu.Lock()
	again := e.stale && e.credential.Secret != "" && time.Since(e.renewed) > retryAfter
	e.stale = false
	l.mu.Unlock()
	if again || e.credential.Secret == "" && time.Since(e.fetched) > retryAfter {
		ctx, cancel := context.WithTimeout(context.Background(), fetchTimeout)
		defer cancel()
		e.credential, e.fetched = fetch(ctx, again), time.Now()
	}
	if again {
		e.renewed = e.fetched
	}
	return e.credential
}

// Invalidate has every credential fetched afresh, after a server has turned one down.
func (l *Logins) Invalidate() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range l.known {
		e.stale = true
	}
}

// TokenVariables are those that gh reads for a host, in its order.
func TokenVariables(host string) []string {
	if !auth.IsEnterprise(host) {
		return []string{"GH_TOKEN", "GITHUB_TOKEN"}
	}
	return []string{"GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"}
}

// GH returns the token that gh would use for a host: from the environment, its config or the keyring.
//
// go-gh's auth.TokenForHost is not safe here. It runs the gh that GH_PATH or PATH names, which may
// be one that the agent wrote, with the whole environment. It also ignores deny.env, and reads
// the config only once, so it would miss a login that is made while the session runs.
func (l *Logins) GH(host string) Credential {
	return l.cached("gh "+host, func(ctx context.Context, again bool) Credential {
		variables := TokenVariables(host)
		token := cmp.Or(l.Getenv(variables[0]), l.Getenv(variables[1]), l.GHAccount(host).Token)
		if token == "" || again { // gh may have a newer one than its file.
			out, _ := l.command(ctx, "gh", "auth", "token", "--hostname", host).Output() // It fails when logged out.
			token = cmp.Or(strings.TrimSpace(string(out)), token)
		}
		if token == "" {
			return Credential{}
		}
		return Credential{TokenUser, token}
	})
}

// Account is a host's entry in gh's hosts.yml.
type Account struct {
	User        string `yaml:"user"`
	Token       string `yaml:"oauth_token"`
	GitProtocol string `yaml:"git_protocol,omitempty"`
}

// GHFile returns a file of the user's gh config, or nothing. config.Read would follow a link that the agent made.
func (l *Logins) GHFile(name string) []byte { return l.read(filepath.Join(config.ConfigDir(), name)) }

// GHAccount reads a host's entry in gh's hosts.yml.
func (l *Logins) GHAccount(host string) Account {
	hosts := config.ReadFromString(string(l.GHFile("hosts.yml")))
	get := func(key string) string {
		value, _ := hosts.Get([]string{host, key}) // It may lack any of them.
		return value
	}
	return Account{User: get("user"), Token: get("oauth_token"), GitProtocol: get("git_protocol")}
}

// Git asks the user's credential helpers about a URL.
func (l *Logins) Git(url string) Credential {
	return l.cached("git "+url, func(ctx context.Context, _ bool) (c Credential) {
		var settings []string
		helpers := false
		for _, e := range l.GitConfig(l.checkoutOf(policy.Identity(url))) {
			if section, _, name := e.Split(); section == "credential" && !l.namesWritable(e.Value) {
				n := len(settings) / 2
				settings = append(settings, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", n, e.Key),
					fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", n, e.Value))
				helpers = helpers || name == "helper"
			}
		}
		if !helpers {
			return c
		}
		cmd := l.command(ctx, "git", "credential", "fill")
		cmd.Env = append(append(cmd.Env, settings...), fmt.Sprint("GIT_CONFIG_COUNT=", len(settings)/2),
			"GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1",
			"GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "GCM_INTERACTIVE=never")
		cmd.Stdin = strings.NewReader("url=" + url + "\n\n")
		out, _ := cmd.Output() // It fails when no helper knows.
		for line := range strings.Lines(string(out)) {
			switch key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "="); key {
			case "username":
				c.User = value
			case "password":
				c.Secret = value
			}
		}
		return c
	})
}
