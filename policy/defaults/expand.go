package defaults

import (
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"strings"

	"cplt/policy"
)

// Expand resolves "~" and the variables in a table's path. A variable that the
// user has not set to an absolute path has its tool's default; with no default
// the result is empty.
func Expand(p *policy.Policy, path string) string {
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
	case "PROJECT_CACHE":
		return filepath.Join(p.Dirs.Cache, "projects", projectKey(p))
	case "AGENT_CACHE":
		return filepath.Join(p.Dirs.Cache, "agents", p.Agent.Name)
	case "PNPM_STORE":
		return pnpmStore(p)
	}
	value := os.Getenv(name)
	if value == "" && (name == "GOPATH" || name == "GOMODCACHE") {
		value = setting(Expand(p, "$XDG_CONFIG_HOME/go/env"), name+"=") // As go env -w stores it.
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
	return ""
}

// projectKey is shared by the worktrees of one repository.
func projectKey(p *policy.Policy) string {
	root := p.Dirs.Project
	if len(p.Repos) > 0 {
		root = p.Repos[0].CommonDir
	}
	sum := sha256.Sum256([]byte(root))
	return hex.EncodeToString(sum[:8])
}

var fallbacks = []struct{ name, path string }{
	{"XDG_CONFIG_HOME", "~/.config"},
	{"XDG_DATA_HOME", "~/.local/share"},
	{"XDG_STATE_HOME", "~/.local/state"},
	{"XDG_CACHE_HOME", "~/.cache"},
	{"CARGO_HOME", "~/.cargo"},
	{"RUSTUP_HOME", "~/.rustup"},
	{"GOPATH", "~/go"},
	{"GRADLE_USER_HOME", "~/.gradle"},
	{"GNUPGHOME", "~/.gnupg"},
	{"PNPM_HOME", thisSystem().pnpmHome},
	{"PNPM_CONFIG", thisSystem().pnpmConfig},
	{"USER_CACHE", thisSystem().cache},
	{"NPM_CONFIG_CACHE", "~/.npm"},
	{"NPM_CONFIG_USERCONFIG", "~/.npmrc"},
	{"GH_CONFIG_DIR", "$XDG_CONFIG_HOME/gh"},
	{"MISE_DATA_DIR", "$XDG_DATA_HOME/mise"},
	{"MISE_STATE_DIR", "$XDG_STATE_HOME/mise"},
	{"DOCKER_CONFIG", "~/.docker"},
	{"COPILOT_HOME", "~/.copilot"},
	{"OPENCODE_CONFIG_DIR", "$XDG_CONFIG_HOME/opencode"},
	{"CLAUDE_CONFIG_DIR", "~/.claude"},
	{"DSH_HOME", "~/.dsh"},
}
