package githubtest

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
)

// APIKey is good at every model provider, behind any prefix.
const APIKey = Marker + "KeyForAModel0000"

// A provider's tokens carry the number of the refresh that gave them, and only the latest are good.
type provider struct {
	issuer  string
	hosts   []string
	access  string // Formats.
	refresh string
}

var providers = map[string]provider{
	"anthropic": {"platform.claude.com/v1/oauth/token",
		[]string{"api.anthropic.com"}, "sk-ant-oat01-%s", "sk-ant-ort01-%s"},
	"openai": {
		"auth.openai.com/oauth/token", []string{"api.openai.com", "chatgpt.com"}, openAIClaims + ".%s", "rt_%s",
	},
	"google": {
		"oauth2.googleapis.com/token",
		[]string{"generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com"}, "ya29.%s", "1//%s",
	},
	"openrouter": {hosts: []string{"openrouter.ai"}},
	"gateway":    {hosts: []string{"gateway.test"}}, // For a base URL of the user's.
}

// openAIClaims is a JWT less its signature.
var openAIClaims = base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"RS256"}`)) +
	"." + base64.RawURLEncoding.EncodeToString([]byte(
	`{"exp":9999999999,"email":"test@example.com","https://api.openai.com/auth":{"chatgpt_account_id":"1","chatgpt_plan_type":"plus"}}`))

// Tokens returns a provider's tokens after n refreshes. Those of 0 are the ones to log in with.
func Tokens(name string, n int) (access, refresh string) {
	p := providers[name]
	return fmt.Sprintf(p.access, fmt.Sprintf("%sAccess%03d", Marker, n)), fmt.Sprintf(p.refresh,
		fmt.Sprintf("%sRefresh%03d", Marker, n))
}

// models is the state of the model providers.
type models struct {
	mu        sync.Mutex
	refreshes map[string]int
	handler   http.Handler
}

// SetModel has a handler answer for Copilot's models and every provider's, once a request has logged in.
func (s *Server) SetModel(handler http.Handler) {
	s.models.mu.Lock()
	defer s.models.mu.Unlock()
	s.models.handler = handler
}

func (s *Server) infer(w http.ResponseWriter, r *http.Request) {
	s.models.mu.Lock()
	handler := s.models.handler
	s.models.mu.Unlock()
	if handler == nil {
		fmt.Fprintln(w, "hello from", r.Host)
		return
	}
	handler.ServeHTTP(w, r)
}

func (s *Server) addProviders() {
	s.models.refreshes = map[string]int{}
	for name, p := range providers {
		if p.issuer != "" {
			s.routes.HandleFunc("POST "+p.issuer, func(w http.ResponseWriter, r *http.Request) { s.issue(w, r, name) })
		}
		for _, host := range p.hosts {
			s.routes.HandleFunc(host+"/", func(w http.ResponseWriter, r *http.Request) {
				s.models.mu.Lock()
				access, _ := Tokens(name, s.models.refreshes[name])
				s.models.mu.Unlock()
				if secret := secretOf(r); secret != access && !strings.HasSuffix(secret, APIKey) {
					reply(w, http.StatusUnauthorized, object{
						"error": object{"type": "authentication_error", "message": "Invalid key: " + secret},
					})
					return
				}
				s.infer(w, r)
			})
		}
	}
}

// issue takes any code, and each refresh token once.
func (s *Server) issue(w http.ResponseWriter, r *http.Request, name string) {
	body, _ := io.ReadAll(r.Body)
	grant := object{}
	_ = json.Unmarshal(body, &grant) // Or it is a form.
	form, _ := url.ParseQuery(string(body))
	get := func(name string) string { return cmp.Or(grant.text(name), form.Get(name)) }

	s.models.mu.Lock()
	defer s.models.mu.Unlock()
	if _, refresh := Tokens(name, s.models.refreshes[name]); get("code") == "" && get("refresh_token") != refresh {
		s.log(r, "invalid_grant")
		reply(w, http.StatusBadRequest, object{
			"error": "invalid_grant", "error_description": "Bad token: " + get("refresh_token"),
		})
		return
	}
	s.models.refreshes[name]++
	access, refresh := Tokens(name, s.models.refreshes[name])
	answer := object{"access_token": access, "refresh_token": refresh, "expires_in": 3600, "token_type": "Bearer"}
	if name == "openai" {
		answer["id_token"] = openAIClaims + "." + Marker + "Identity"
	}
	reply(w, http.StatusOK, answer)
}
