package defaults

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"cplt/policy"
)

// OpenCode1Config lists the folders that version 1 loads settings from.
var OpenCode1Config = []string{"$XDG_CONFIG_HOME/opencode", "$OPENCODE_CONFIG_DIR", "~/.opencode"}

// Version 2 keeps logins in its database, where no stand-in can take a token's place.
const openCodeDatabase = "OPENCODE_DB=$XDG_DATA_HOME/opencode/cplt.db"

// asOpenCode1 adapts the row to version 1, which has no daemon and keeps its logins in a plain file.
// It loads the default config folder whichever other one it is given.
func asOpenCode1(agent Agent) Agent {
	agent.State, agent.Apart, agent.Secrets, agent.Home = agent.Apart, nil, nil, Home{}
	agent.SetEnv = slices.DeleteFunc(slices.Clone(agent.SetEnv), func(pair string) bool { return pair == openCodeDatabase })
	agent.Logins = []string{"$XDG_DATA_HOME/opencode/auth.json"}
	agent.Expected = OpenCode1Config[:1]
	agent.Settings = slices.Concat(agent.Settings, OpenCode1Config, []string{"$XDG_CONFIG_HOME/opencode/opencode.json", "$XDG_CONFIG_HOME/opencode/opencode.jsonc"})
	return agent
}

// isOpenCode1 looks for a variable that only version 1 reads, since nothing is run outside to ask it.
// The program is large, so the answer is kept.
func isOpenCode1(p *policy.Policy) bool {
	info, err := os.Stat(p.Agent.Path)
	if err != nil {
		return false
	}
	note := filepath.Join(p.Dirs.Cache, "agents", fmt.Sprintf("opencode-%d-%d", info.Size(), info.ModTime().UnixNano()))
	text, _ := os.ReadFile(note)
	if answer, err := strconv.ParseBool(string(text)); err == nil {
		return answer
	}
	answer := holds(p.Agent.Path, int(info.Size()), "OPENCODE_AUTH_CONTENT")
	if os.MkdirAll(filepath.Dir(note), 0o700) == nil {
		_ = os.WriteFile(note, []byte(strconv.FormatBool(answer)), 0o600)
	}
	return answer
}

func holds(path string, size int, text string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	content, err := syscall.Mmap(int(file.Fd()), 0, size, syscall.PROT_READ, syscall.MAP_PRIVATE)
	if err != nil {
		return false
	}
	defer func() { _ = syscall.Munmap(content) }()
	return bytes.Contains(content, []byte(text))
}
