package toolsetup

import (
	"encoding/json"
	"errors"
	"os"
)

// docker gives the session a config with the user's plugins, and without their registry logins.
func (t *Folders) docker() error {
	if !t.policy.Allow.Docker {
		return nil
	}
	host := t.expand("$DOCKER_CONFIG")
	dir, err := t.scratchHome("DOCKER_CONFIG", ".docker")
	if err = errors.Join(err, linkInto(dir, host+"/cli-plugins")); err != nil {
		return err
	}
	if t.granted(host + "/config.json") {
		return linkInto(dir, host+"/config.json")
	}
	var harmless struct {
		PluginDirs []string `json:"cliPluginsExtraDirs,omitempty"`
	}
	content, _ := os.ReadFile(host + "/config.json")
	_ = json.Unmarshal(content, &harmless) // Docker too carries on without a config that it cannot read.
	content, err = json.Marshal(harmless)
	return errors.Join(err, os.WriteFile(dir+"/config.json", content, 0o600))
}
