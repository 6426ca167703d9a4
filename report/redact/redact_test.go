package redact

import (
	"slices"
	"strings"
	"testing"
)

func TestText(t *testing.T) {
	long := strings.Repeat("Ab1", 12)
	for in, want := range map[string]string{
		"echo ghp_" + long + " x":                     "echo [masked] x",
		"github_pat_11_" + long:                       "[masked]",
		"npm_" + long:                                 "[masked]",
		"use sk-ant-" + long:                          "use [masked]",
		"AKIA" + strings.Repeat("A1", 8):              "[masked]",
		"eyJ" + long + "." + long + ".c2ln":           "[masked]",
		"postgres://app:p@ss@db:5432/x":               "postgres://app:[masked]@db:5432/x",
		"https://" + long + "@forge.test/o/a":         "https://[masked]@forge.test/o/a",
		"curl -H 'Authorization: Basic dTpw' x":       "curl -H 'Authorization: Basic [masked]' x",
		"curl -su x -u me:pw x":                       "curl -su x -u me:[masked] x",
		"login --password pw --user me":               "login --password [masked] --user me",
		"login --client-secret='a b' x":               "login --client-secret='[masked]' x",
		"PGPASSWORD=pw psql":                          "PGPASSWORD=[masked] psql",
		"https://x.test/?access_token=a&sig=b&page=2": "https://x.test/?access_token=[masked]&sig=[masked]&page=2",
		`{"apiKey": "abc", "n": 1}`:                   `{"apiKey": "[masked]", "n": 1}`,
		"+  password: hunter22\r\n+  port: 1":         "+  password: [masked]\r\n+  port: 1",
		"-----BEGIN EC PRIVATE KEY-----\nabc\nde":     "-----BEGIN EC PRIVATE KEY-----[masked]",
		"password: hunter22 # prod":                   "password: [masked] # prod",
		"fnr=01019012480, 010190 12480.":              "fnr=[masked], [masked].",
		"/person/41019012393/x":                       "/person/[masked]/x",
	} {
		if got := Text(in); got != want {
			t.Errorf("%q gives %q, want %q", in, got, want)
		}
	}
	for _, harmless := range []string{
		"git@github.com:o/a.git", "ssh://git@github.com:22/o/a", "gh auth token",
		"TOKEN=$GH_TOKEN make", "docker login --password-stdin x",
		"cplt config set --local gh_guard.block_auth_token false --force",
		"token := next(reader)", "task-" + long, "npm_config_cache",
		"01019012481", "101019012480", "abcdef01019012480abcdefabcdefabcdefabcde",
	} {
		if got := Text(harmless); got != harmless {
			t.Errorf("%q became %q", harmless, got)
		}
	}
}

func TestWords(t *testing.T) {
	got := Words([]string{"curl", "-u", "me:pw", "--token", "two words", "-o", "out"})
	if want := []string{"curl", "-u", "me:[masked]", "--token", "[masked]", "-o", "out"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
