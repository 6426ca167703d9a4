package broker

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cplt/policy/defaults"
	"cplt/sandbox/broker/githubtest"
)

// fakeSecurity keeps one item in a file beside itself, and takes a new value only on its standard input.
const fakeSecurity = `#!/bin/sh
case "$*" in
"find-generic-password -s Claude Code-credentials -w") cat "$0.item" ;;
"find-generic-password -s Claude Code-credentials") echo '    "acct"<blob>="me"' ;;
-i) sed -n 's/^add-generic-password -U -a "me" -s "Claude Code-credentials" -X //p' > "$0.item" ;;
*) exit 44 ;;
esac
`

func TestALoginInTheKeychainIsRefreshedThere(t *testing.T) {
	m, c := newMachine(t, builtIn("anthropic")), oauthLogins[0]
	m.policy.Agent.Row, _ = defaults.AgentNamed("claude")
	program := m.write("bin/security", fakeSecurity)
	if err := os.Chmod(program, 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", filepath.Dir(program)+":/usr/bin:/bin")
	access, refresh := githubtest.Tokens(c.row, 0)
	m.write("bin/security.item", fmt.Sprintf(c.file, access, refresh))

	s, path := m.session(), m.policy.Dirs.Home+"/.claude/.credentials.json"
	inside := string(s.ConcealFile(path, s.InKeychain(path)))
	if strings.Contains(inside, githubtest.Marker) || member(inside, c.access) == "" {
		t.Fatalf("the agent sees %s", inside)
	}
	status, answer := s.call("POST", c.issuer, "", fmt.Sprintf(c.grant, member(inside, c.refresh)))
	if status != http.StatusOK {
		t.Fatalf("a refresh gave %d: %s", status, answer)
	}
	if _, refresh = githubtest.Tokens(c.row, 1); member(string(s.InKeychain(path)), c.refresh) != refresh {
		t.Errorf("the Keychain has %s", s.InKeychain(path))
	}
	if status, answer := s.call("POST", c.api, "Bearer "+member(inside, c.access), "{}"); status != http.StatusOK {
		t.Errorf("the first stand-in now gives %d: %s", status, answer)
	}
	if _, err := os.Stat(path); err == nil {
		t.Error("the login was written to a file")
	}
}
