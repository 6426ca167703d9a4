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
	if err := h.instructOpenCode(h.get("CPLT_BRIEF")); err != nil {
		return err
	}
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
func (h *Homes) instructOpenCode(file string) error {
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
	if err != nil {
		return fmt.Errorf("%s is not an OpenCode config: correct it, or unset it: %w", variable, err)
	}
	h.set(variable, value.String())
	return nil
}
