package credential

import (
	"strings"
	"testing"

	"cplt/policy/defaults"
)

func TestALoginGoesOnlyWhereItsRowSays(t *testing.T) {
	for line, passes := range map[string]bool{
		"google https://www.googleapis.com /oauth2/v2/userinfo":                     true,
		"google https://www.googleapis.com /storage/v1/b":                           false,
		"google https://www.googleapis.com /oauth2/v2/userinfo/../../../storage/v1": false,
		"google https://www.googleapis.com /oauth2/v2/userinfo/%2e%2e/x":            false,
		"google https://www.googleapis.com /oauth2/v2/userinfo2":                    false,
		"google https://cloudcode-pa.googleapis.com /v1internal:generateContent":    true,
		"openai https://chatgpt.com /backend-api/codex/responses":                   true,
		"openai https://chatgpt.com /api/auth/session":                              false,
		"openai https://chatgpt.com /backend-api/wham/tasks":                        false,
		"openai https://api.openai.com /v1//Realtime;x/client%5Fsecrets/":           false,
		"openai https://api.openai.com.test /v1/responses":                          false,
		"openai http://api.openai.com /v1/responses":                                false,
		"openrouter https://openrouter.ai /api/v1/keys":                             false,
	} {
		words := strings.Fields(line)
		row, _ := defaults.CredentialNamed(words[0])
		if v := Judge(row, Request{"POST", words[1], words[2]}); v.Passes() != passes {
			t.Errorf("%s: %+v", line, v)
		}
	}
}

func TestIsPackage(t *testing.T) {
	for path, want := range map[string]bool{
		"/@o/lib": true, "/@o/lib/-/lib-1.tgz": true, "/o/a/t/lib/1/lib-1.pom": true, "/simple/lib/": true,
		"/example.com/lib/@v/list": true, "/api/v1/crates/lib/1.0.0/download": true,
		"/artifactory/api/pypi/x/simple/lib/":         true,
		"/api/v4/groups/1/-/packages/maven/t/lib.pom": true, "/api/v4/projects/1/packages/pypi/simple/lib": true,
		"/api/v4/projects/g%2Fp/packages/npm/lib": true, "/api/v4/projects/g%2Fpackages/variables": false,
		"/-/whoami": false, "/-/npm/v1/tokens": false,
		"/artifactory/api/security/apiKey": false, "/access/api/v1/tokens": false,
		"/api/v4/projects/1/variables": false, "/api/v4/personal_access_tokens": false, "//api/v4/user": false,
		"/api/v4/projects/1/packages/../variables": false,
		"/service/rest/v1/security/users":          false, "/api/v1/me/tokens": false,
	} {
		if IsPackage(path) != want {
			t.Errorf("%s: want %v", path, want)
		}
	}
}
