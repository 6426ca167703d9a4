package homes

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/tailscale/hujson"

	"cplt/policy/defaults"
	"cplt/sandbox/broker/standin"
)

func (h *Homes) openCode(agent defaults.Agent) error {
	h.instructOpenCode(h.get("CPLT_BRIEF"))
	h.seedOpenCodeState()
	if agent.Home.Variable == "" {
		return h.settleOpenCode1(agent)
	}
	if h.get("GITHUB_TOKEN") == "" {
		// The host's login is in a database that stays outside. The broker answers for this with gh's.
		h.set("GITHUB_TOKEN", standin.New())
	}
	// Its tools then run in a child of its own, and it looks for no daemon.
	return os.WriteFile(filepath.Join(h.folder.Scratch, defaults.HomeFolder, "service.json"), []byte(`{"disabled": true}`), 0o600)
}

// settleOpenCode1 writes the file that version 1 puts in each config folder, since it stops if it cannot.
func (h *Homes) settleOpenCode1(agent defaults.Agent) (err error) {
	for _, dir := range agent.Expected {
		err = errors.Join(err, os.MkdirAll(h.expand(dir), 0o700))
	}
	for _, dir := range defaults.OpenCode1Config {
		if dir = h.expand(dir); dir == "" {
			continue
		}
		if file, err := os.OpenFile(dir+"/.gitignore", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644); err == nil {
			fmt.Fprint(file, "node_modules\npackage.json\npackage-lock.json\nbun.lock\n.gitignore")
			file.Close()
		}
	}
	return err
}

// instructOpenCode adds a file to the instructions in the config that a launcher may have passed.
func (h *Homes) instructOpenCode(file string) {
	const variable = "OPENCODE_CONFIG_CONTENT"
	var config struct {
		Instructions []string `json:"instructions"`
	}
	text := h.get(variable)
	if strings.TrimSpace(text) == "" {
		text = "{}"
	}
	// It is patched rather than rewritten, since the order of its permissions matters.
	value, err := hujson.Parse([]byte(text + "\n"))
	if err == nil {
		value.Minimize()
		err = json.Unmarshal(value.Pack(), &config)
	}
	if err == nil {
		files, _ := json.Marshal(append(config.Instructions, file))
		err = value.Patch(fmt.Appendf(nil, `[{"op":"add","path":"/instructions","value":%s}]`, files))
	}
	if err == nil { // OpenCode explains a broken config better.
		h.set(variable, value.String())
	}
}

// seedOpenCodeState starts the sandbox's own state with the user's last model and theme.
func (h *Homes) seedOpenCodeState() {
	cache, err := openFolder(h.expand("$AGENT_CACHE"))
	if err != nil {
		return
	}
	defer cache.Close()
	const own = "state/opencode/"
	if _, err := cache.Lstat(own); err == nil || cache.MkdirAll(own, 0o700) != nil {
		return
	}
	for _, name := range []string{"model.json", "kv.json"} {
		if content, err := os.ReadFile(h.expand("$XDG_STATE_HOME/opencode/" + name)); err == nil {
			_ = cache.WriteFile(own+name, content, 0o600)
		}
	}
}
