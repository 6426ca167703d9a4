package resolve

import (
	"os"
	"path/filepath"

	"cplt/policy/display"
)

// NoMCPBroker says why a spec has no effect.
const NoMCPBroker = "cplt runs MCP servers inside the sandbox, not on the host"

// MCPSpecs returns the files that had the Rust cplt run MCP servers on the host.
func (pl *Place) MCPSpecs() (specs []string) {
	dir := filepath.Join(pl.Dirs.Config, "mcp")
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".json" {
			specs = append(specs, filepath.Join(dir, entry.Name()))
		}
	}
	return specs
}

func (l *Layers) warnOfMCPSpecs() {
	var names []string
	for _, spec := range l.MCPSpecs() {
		names = append(names, display.Text(filepath.Base(spec)))
	}
	if len(names) > 0 {
		l.warn("These specs in %s/mcp are ignored, since %s: %s. "+
			"Name the servers in the agent's own MCP config, and remove the specs.",
			display.Tilde(l.Dirs.Home, l.Dirs.Config), NoMCPBroker, display.Some(names, 20))
	}
}
