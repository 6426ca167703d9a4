package variables

import (
	"strings"
	"testing"

	"cplt/policy"
)

func TestJudge(t *testing.T) {
	const absent, same = "(absent)", "(same)"
	filter := Filter{
		Env:   policy.Env{Pass: []string{"MINE", "DENIED"}, Deny: []string{"DENIED", "CFLAGS"}},
		Agent: []string{"COPILOT_"},
	}
	for pair, want := range map[string]string{
		"CI=true": same, "NO_COLOR=1": same, "CC=clang": same,
		"PKG_CONFIG_PATH=/nix/store/0a1b2c3d4e5f6g7h-x/lib":                                   same,
		"NIX_CFLAGS_COMPILE= -frandom-seed=0a1b2c3d4e -isystem /nix/store/0a1b2c3d-x/include": same,
		"CONDA_PREFIX=/opt/c":                     same,
		"COPILOT_MODEL=vendor/model-3-5-20250101": same, "GIT_AUTHOR_NAME=Me": same,
		"PIP_INDEX_URL=https://me@pypi.test/simple": same,
		"MINE=https://me:made-up@a.test":            same, "CARGO_BUILD_TARGET=x86_64-unknown-linux-musl": same,

		"GOPROXY=https://me:made-up@a.test,https://b.test|direct":                "https://a.test,https://b.test|direct",
		"UV_EXTRA_INDEX_URL=https://a:b@a.test/x https://c:d@b.test/y":           "https://a.test/x https://b.test/y",
		"MAVEN_OPTS=-Xmx1g -Dhttps.proxyPassword=made-up -Da=b":                  "-Xmx1g -Dhttps.proxyPassword=concealed-by-cplt -Da=b",
		"OTEL_EXPORTER_OTLP_HEADERS=Authorization=Bearer made-up,tenant=blue":    "tenant=blue",
		"OTEL_EXPORTER_OTLP_LOGS_HEADERS=x-team=k9Xq2Lm8Zr,api-key=made-up":      absent,
		"OTEL_EXPORTER_OTLP_ENDPOINT=https://otel.test/v1?token=made-up&a=b":     "https://otel.test/v1?token=concealed-by-cplt&a=b",
		"NIX_CONFIG=cores = 2\naccess-tokens = forge.test=k9Xq2Lm8Zr\nkeep = no": "cores = 2\naccess-tokens = concealed-by-cplt\nkeep = no",

		"CARGO_REGISTRY_TOKEN=x": absent, "POETRY_PYPI_TOKEN_PYPI=x": absent,
		"npm_config_//a.test/:_authToken=x": absent,
		"YARN_NPM_AUTH_IDENT=x":             absent, "ORG_GRADLE_PROJECT_nexusPassword=x": absent,
		"COPILOT_PROVIDER_API_KEY=x":                         absent,
		"ORG_GRADLE_PROJECT_signingKey=k9Xq2Lm8Zrk9Xq2Lm8Zr": absent, "BUNDLE_GEMS__A__TEST=me:made-up": absent,
		"npm_config_https_proxy=http://a.test": absent, "NPM_CONFIG_IGNORE_SCRIPTS=false": absent,
		"OTHER=1": absent, "LD_PRELOAD=/a.so": absent, "DENIED=1": absent,
		"CFLAGS=-O2": absent, "SSH_AUTH_SOCK=/a": absent,
	} {
		name, value, _ := strings.Cut(pair, "=")
		got, verdict := filter.Judge(name, value)
		if !verdict.Passes() {
			got = absent
		} else if got == value {
			got = same
		}
		if got != want || verdict.Reason == "" {
			t.Errorf("%s gives %q (%s), want %q", pair, got, verdict.Reason, want)
		}
	}
}
