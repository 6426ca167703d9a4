package agentstate

import "testing"

var forges = []string{"github.com"}

func TestOnlyPlainValuesAreChoices(t *testing.T) {
	for raw, want := range map[string]bool{
		`"opus[1m]"`: true, `"openai/gpt-4.1"`: true, `true`: true, `3`: true,
		`""`: false, `"!touch x"`: false, `"$HOME"`: false, `"{file:~/.ssh/id}"`: false, `"/tmp/theme.json"`: false,
		`"a/../../b"`: false, `"https://other.test"`: false, `"--flag"`: false,
		`"a\nb"`: false, `{"command":"x"}`: false, `["a"]`: false,
	} {
		if got := Choice(raw); got != want {
			t.Errorf("Choice(%s) = %v", raw, got)
		}
	}
}

func TestAnIdentityNamesOnlyForges(t *testing.T) {
	for raw, want := range map[string]bool{
		`[{"host":"https://github.com","login":"åse"}]`: true, `{"emailAddress":"a@example.com","billing":null}`: true,
		`[{"host":"https://other.test"}]`: false, `{"host":"other.test"}`: false,
		`"!touch x"`: false, `{"a":"x${KEY}"}`: false, `{`: false,
	} {
		if got := Identity(raw, forges); got != want {
			t.Errorf("Identity(%s) = %v", raw, got)
		}
	}
}

func TestALoginStaysWithItsProvider(t *testing.T) {
	for _, c := range []struct {
		name, raw string
		want      bool
	}{
		{"key", `"sk-made-up"`, true}, {"scopes", `["user:inference"]`, true}, {"enterpriseUrl", `"github.com"`, true},
		{"key", `"!touch x"`, false}, {"key", `"AWS_SECRET_ACCESS_KEY"`, false}, {"key", `{"command":"x"}`, false},
		{"type", `"wellknown"`, false}, {"enterpriseUrl", `"other.test"`, false},
	} {
		if got := Login(map[string]string{c.name: c.raw}, forges); got != c.want {
			t.Errorf("Login(%s: %s) = %v", c.name, c.raw, got)
		}
	}
}
