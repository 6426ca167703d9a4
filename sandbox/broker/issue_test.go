package broker

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"cplt/policy"
	"cplt/policy/agentfile"
	"cplt/policy/defaults"
	"cplt/report/event"
	"cplt/sandbox/backend"
	"cplt/sandbox/broker/githubtest"
	"cplt/sandbox/broker/login"
	"cplt/sandbox/broker/standin"
	"cplt/sandbox/gate"
	"cplt/sandbox/live"
	"cplt/sandbox/watch"
)

// machine is a home and a fake for every host, on which brokers can be started.
type machine struct {
	*testing.T
	hub    *githubtest.Server
	policy policy.Policy
}

func newMachine(t *testing.T, rows ...policy.Credential) machine {
	hub, err := githubtest.Start(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(hub.Close)
	home := t.TempDir()
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		t.Setenv(name, "")
	}
	t.Setenv("HOME", home)
	t.Setenv("SSL_CERT_FILE", hub.CAFile)
	return machine{t, hub, policy.Policy{
		Dirs: policy.Dirs{Home: home, State: t.TempDir(), Cache: t.TempDir()}, Net: policy.Net{Upstream: hub.URL},
		Guards: policy.Guards{GH: policy.GHGuard{Hosts: []string{"github.com"}}}, Credentials: rows,
	}}
}

func builtIn(name string) policy.Credential {
	row, _ := defaults.CredentialNamed(name)
	return row
}

func (m machine) write(name, content string) string {
	path := filepath.Join(m.policy.Dirs.Home, name)
	_ = os.MkdirAll(filepath.Dir(path), 0o700)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		m.Fatal(err)
	}
	return path
}

type session struct {
	machine
	*Broker
}

func (m machine) session() session {
	rules, record := live.NewRules(&m.policy), func(event.Event) {}
	g, err := gate.New(rules, record)
	if err != nil {
		m.Fatal(err)
	}
	b := New(rules, g, record)
	dir, _ := os.MkdirTemp("/tmp", "cplt-") // A socket's path must be short.
	m.Cleanup(func() { g.Close(); b.Close(); os.RemoveAll(dir) })
	if err := os.Mkdir(filepath.Join(dir, watch.PrivateDir), 0o700); err != nil {
		m.Fatal(err)
	}
	if _, err := b.Start(backend.Folder{Host: dir, Inside: "/run/cplt", Scratch: m.TempDir()}, nil); err != nil {
		m.Fatal(err)
	}
	return session{m, b}
}

// call makes a request as the agent would, and fails if a secret comes back.
func (s session) call(method, url, authorization, body string) (status int, answer string) {
	request := httptest.NewRequest(method, url, strings.NewReader(body))
	response := httptest.NewRecorder()
	if authorization != "" {
		request.Header.Set("Authorization", authorization)
	}
	s.ServeHTTP(response, request)
	if strings.Contains(response.Body.String(), githubtest.Marker) {
		s.Errorf("%s gave a secret: %s", url, response.Body)
	}
	return response.Code, response.Body.String()
}

func member(content, pointer string) string {
	file, _ := agentfile.ParseJSON([]byte(content))
	return file.Text(pointer)
}

var oauthLogins = []struct{ row, file, access, refresh, api, issuer, grant string }{
	{
		"anthropic", `{"claudeAiOauth": {"accessToken": %q, "refreshToken": %q, "expiresAt": 7}, "other": 1}`,
		"/claudeAiOauth/accessToken", "/claudeAiOauth/refreshToken",
		"https://api.anthropic.com/v1/messages", "https://platform.claude.com/v1/oauth/token", `{"refresh_token": %q}`,
	},
	{
		"openai", "\uFEFF{\r\n\"tokens\": {\"id_token\": \"\", \"access_token\": %q, \"refresh_token\": %q},\r\n\"other\": 1}",
		"/tokens/access_token", "/tokens/refresh_token",
		"https://chatgpt.com/backend-api/codex/responses",
		"https://auth.openai.com/oauth/token", `{"refresh_token": %q}`,
	},
	{
		"google", `{"access_token": %q, "refresh_token": %q, "expiry_date": 7, "other": 1}`,
		"/access_token", "/refresh_token",
		"https://cloudcode-pa.googleapis.com/v1internal:loadCodeAssist",
		"https://oauth2.googleapis.com/token", "refresh_token=%s",
	},
}

func TestRefreshInsideKeepsTheHostAndOtherSessionsLoggedIn(t *testing.T) {
	for _, c := range oauthLogins {
		t.Run(c.row, func(t *testing.T) {
			m := newMachine(t, builtIn(c.row))
			access, refresh := githubtest.Tokens(c.row, 0)
			original := fmt.Sprintf(c.file, access, refresh)
			path := m.write("login.json", original)
			const rounds = 5
			sessions, inside := []session{m.session(), m.session()}, ""
			var all sync.WaitGroup
			for _, s := range sessions {
				inside = string(s.ConcealFile(path, []byte(original)))
				if strings.Contains(inside, githubtest.Marker) || member(inside, c.access)[:5] != access[:5] {
					t.Fatalf("the agent sees %s", inside)
				}
				grant := fmt.Sprintf(c.grant, member(inside, c.refresh))
				if strings.HasPrefix(c.grant, "refresh") {
					grant = fmt.Sprintf(c.grant, url.QueryEscape(member(inside, c.refresh)))
				}
				all.Go(func() {
					for range rounds {
						if status, answer := s.call("POST", c.issuer, "", grant); status != http.StatusOK {
							t.Errorf("a refresh gave %d: %s", status, answer)
						}
					}
				})
			}
			all.Wait()

			host, _ := os.ReadFile(path)
			access, refresh = githubtest.Tokens(c.row, rounds*len(sessions))
			if member(string(host), c.access) != access || member(string(host), c.refresh) != refresh ||
				!strings.Contains(string(host), `"other": 1`) || strings.Contains(string(host), `": 7`) {
				t.Errorf("the host has %s", host)
			}
			for _, s := range sessions {
				status, answer := s.call("POST", c.api, "Bearer "+member(inside, c.access), "{}")
				if status != http.StatusOK {
					t.Errorf("the first stand-in now gives %d: %s", status, answer)
				}
				if back := string(s.RevealFile([]byte(inside))); member(back, c.refresh) != refresh {
					t.Errorf("an old copy would come back as %s", back)
				}
			}
		})
	}
}

func TestALoginMadeInsideComesBackOnlyInItsOwnPlace(t *testing.T) {
	s := newMachine(t, builtIn("anthropic"), builtIn("openrouter")).session()
	_, answer := s.call("POST", "https://platform.claude.com/v1/oauth/token", "", `{"code": "1"}`)
	standIn := member(answer, "/access_token")
	status, _ := s.call("POST", "https://api.anthropic.com/v1/messages", "Bearer "+standIn, "{}")
	if status != http.StatusOK {
		t.Errorf("the new login gives %d", status)
	}
	const file = `{"anthropic": {"access": %q}, "openrouter": {"key": %[2]q}, "mine": {"key": %[2]q}}`
	access, _ := githubtest.Tokens("anthropic", 1)
	got := string(s.RevealFile(fmt.Appendf(nil, file, standIn, standIn)))
	if got != fmt.Sprintf(file, access, standIn) {
		t.Errorf("the host gets %s", got)
	}
	s.call("POST", "https://openrouter.ai/api/v1/chat/completions", "Bearer "+standIn, "{}")
	if !strings.Contains(s.hub.Log(), "openrouter.ai/api/v1/chat/completions auth=none") {
		t.Errorf("another provider got it:\n%s", s.hub.Log())
	}
	for _, path := range []string{"/v1/organizations/api_keys", "//api/oauth/claude_cli/create_api_key/"} {
		status, _ := s.call("POST", "https://api.anthropic.com"+path, "Bearer "+standIn, "{}")
		if status != http.StatusForbidden {
			t.Errorf("%s gives %d", path, status)
		}
	}
}

func TestAnotherProgramsLoginIsLeftAlone(t *testing.T) {
	s := newMachine(t, builtIn("google")).session()
	request := httptest.NewRequest("POST", "https://oauth2.googleapis.com/token",
		strings.NewReader("code=1&client_id=2-calendar"))
	response := httptest.NewRecorder()
	s.ServeHTTP(response, request)
	if access, _ := githubtest.Tokens("google", 1); member(response.Body.String(), "/access_token") != access {
		t.Errorf("it got %s", response.Body)
	}
}

func TestCopilotsTokenExchange(t *testing.T) {
	row := builtIn("copilot")
	row.Issuers = []string{strings.Replace(row.Issuers[0], defaults.Forge, "github.com", 1)}
	m := newMachine(t, row)
	const file = `{"github-copilot": {"refresh": %q, "access": %q}}`
	original := fmt.Sprintf(file, githubtest.Token, "")
	s := m.session()
	gho := member(string(s.ConcealFile(m.write("auth.json", original), []byte(original))), "/github-copilot/refresh")
	_, answer := s.call("GET", row.Issuers[0], "Bearer "+gho, "")
	token := member(answer, "/token")
	if want := "tid=" + standin.In(token) + ";exp=9999999999;proxy-ep=proxy.business.githubcopilot.com"; token != want {
		t.Fatalf("the agent got %s", answer)
	}
	if status, answer := s.call("GET", "https://api.business.githubcopilot.com/models",
		"Bearer "+token, ""); status != http.StatusOK {
		t.Errorf("it gives %d: %s", status, answer)
	}
	got := s.RevealFile(fmt.Appendf(nil, file, gho, token))
	if string(got) != fmt.Sprintf(file, githubtest.Token, githubtest.CopilotToken) {
		t.Errorf("the host gets %s", got)
	}
}

func TestKeysInSettingsAreConcealed(t *testing.T) {
	s := newMachine(t, builtIn("anthropic")).session()
	for _, file := range []string{
		`{"env": {"ANTHROPIC_API_KEY": "%s"}}`,
		"export ANTHROPIC_API_KEY='%s'\r\n", "[env]\nANTHROPIC_API_KEY = \"%s\"\n",
		`{"primaryApiKey": "%s"} // Mine.` + "\n", `{"anthropic": {"type": "api", "key": "%s"}}`,
	} {
		content := fmt.Sprintf(file, "sk-ant-api03-"+githubtest.APIKey)
		inside := string(s.ConcealFile(s.write("settings", content), []byte(content)))
		standIn := "sk-ant-api03-" + standin.In(inside)
		status, _ := s.call("POST", "https://api.anthropic.com/v1/messages", "Bearer "+standIn, "{}")
		if strings.Replace(inside, standIn, "sk-ant-api03-"+githubtest.APIKey, 1) != content ||
			inside == content || status != http.StatusOK {
			t.Errorf("%q became %q, which gives %d", content, inside, status)
		}
	}
	const references = `{"anthropic": {"key": "!pass show key"}, "env": {"ANTHROPIC_API_KEY": "${MY_KEY}"}}`
	if got := s.ConcealFile("", []byte(references)); string(got) != references {
		t.Errorf("references became %s", got)
	}
}

// BenchmarkLoginFile is what a login file costs at launch and for each request.
func BenchmarkLoginFile(b *testing.B) {
	for _, projects := range []int{0, 50_000} {
		history := strings.Repeat(
			`{"path": "/home/me/src/project", "lastPrompt": "See https://example.com/a and go on"},`, projects)
		content := []byte(`{"history": [` + history + `{}], "primaryApiKey": "sk-ant-api03-` + githubtest.APIKey + `"}`)
		path := filepath.Join(b.TempDir(), "login.json")
		if err := os.WriteFile(path, content, 0o600); err != nil {
			b.Fatal(err)
		}
		p := &policy.Policy{Credentials: []policy.Credential{builtIn("anthropic")}}
		broker := &Broker{policy: p, logins: login.New(p)}
		entry, _ := broker.vault.Lookup(string(broker.ConcealFile(path, content)))
		b.Run(fmt.Sprint("conceal/", len(content)), func(b *testing.B) {
			for b.Loop() {
				broker.ConcealFile(path, content)
			}
		})
		b.Run(fmt.Sprint("request/", len(content)), func(b *testing.B) {
			for b.Loop() {
				broker.current(entry.Secret)
			}
		})
	}
}
