package defaults

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"cplt/policy"
)

// Expand resolves "~" and the variables in a table's path. A variable that the
// user has not set to an absolute path has its tool's default, or the one in
// ${NAME:-default}. With no default the result is empty.
func Expand(p *policy.Policy, path string) string {
	if braced, ok := strings.CutPrefix(path, "${"); ok {
		choice, rest, _ := strings.Cut(braced, "}")
		name, fallback, _ := strings.Cut(choice, ":-")
		if base := cmp.Or(variable(p, name), Expand(p, fallback)); base != "" {
			return filepath.Join(base, rest)
		}
		return ""
	}
	first, rest, _ := strings.Cut(path, "/")
	if first == "~" {
		return filepath.Join(p.Dirs.Home, rest)
	}
	name, isVariable := strings.CutPrefix(first, "$")
	if !isVariable {
		return path
	}
	if base := variable(p, name); base != "" {
		return filepath.Join(base, rest)
	}
	return ""
}

func variable(p *policy.Policy, name string) string {
	switch name {
	case "MAVEN_REPOSITORY":
		return mavenStore(p)
	case "CPLT_STATE":
		return p.Dirs.State
	case "PNPM_STORE":
		return pnpmStore(p)
	}
	value := os.Getenv(name)
	if value == "" && (name == "GOPATH" || name == "GOMODCACHE" || name == "GOCACHE") {
		value = goSetting(p, name)
	} else if value == "" && name == "NPM_CONFIG_CACHE" {
		value = os.Getenv("npm_config_cache")
	}
	if name == "GOPATH" {
		value, _, _ = strings.Cut(value, ":")
	}
	if filepath.IsAbs(value) {
		return value
	}
	for _, fallback := range fallbacks {
		if fallback.name == name {
			return Expand(p, fallback.path)
		}
	}
	return Expand(p, thisSystem().folder(name))
}

// goSetting reads what go env -w has stored.
func goSetting(p *policy.Policy, name string) string {
	return setting(Expand(p, "$USER_CONFIG/go/env"), name+"=")
}

var fallbacks = []struct{ name, path string }{
	{"XDG_CONFIG_HOME", "~/.config"},
	{"XDG_DATA_HOME", "~/.local/share"},
	{"XDG_STATE_HOME", "~/.local/state"},
	{"XDG_CACHE_HOME", "~/.cache"},
	{"CARGO_HOME", "~/.cargo"},
	{"RUSTUP_HOME", "~/.rustup"},
	{"GOPATH", "~/go"},
	{"GOMODCACHE", "$GOPATH/pkg/mod"},
	{"GOCACHE", "$USER_CACHE/go-build"},
	{"UV_CACHE_DIR", "$XDG_CACHE_HOME/uv"},
	{"PIP_CACHE_DIR", "$USER_CACHE/pip"},
	{"PRE_COMMIT_HOME", "$XDG_CACHE_HOME/pre-commit"},
	{"YARN_CACHE_FOLDER", "$USER_CACHE/yarn"},
	{"COREPACK_HOME", "$XDG_CACHE_HOME/node/corepack"},
	{"BUN_INSTALL_CACHE_DIR", "~/.bun/install/cache"},
	{"NUGET_PACKAGES", "~/.nuget/packages"},
	{"GRADLE_USER_HOME", "~/.gradle"},
	{"GNUPGHOME", "~/.gnupg"},
	{"NPM_CONFIG_CACHE", "~/.npm"},
	{"NPM_CONFIG_USERCONFIG", "~/.npmrc"},
	{"GH_CONFIG_DIR", "$XDG_CONFIG_HOME/gh"},
	{"MISE_DATA_DIR", "$XDG_DATA_HOME/mise"},
	{"MISE_STATE_DIR", "$XDG_STATE_HOME/mise"},
	{"DOCKER_CONFIG", "~/.docker"},
}
