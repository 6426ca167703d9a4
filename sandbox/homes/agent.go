package homes

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cplt/policy/defaults"
)

func (h *Homes) agent() error {
	agent := defaults.AgentOf(h.policy)
	if agent.Name == defaults.Shell {
		return nil
	}
	dir := filepath.Join(h.folder.Host, "note")
	if err := errors.Join(os.Mkdir(dir, 0o755), os.WriteFile(dir+"/sandbox.instructions.md", []byte(note(h.policy)), 0o644), h.agentHome(agent)); err != nil {
		return err
	}
	inside := filepath.Join(h.folder.Inside, "note")
	h.set("CPLT_BRIEF", inside+"/sandbox.instructions.md")
	switch agent.Name {
	case "copilot":
		h.set(defaults.CopilotInstructions, strings.TrimPrefix(h.get(defaults.CopilotInstructions)+","+inside, ","))
	case "opencode":
		return h.openCode(agent)
	}
	return nil
}

// agentHome adds the links to the copies that the watch has put there.
func (h *Homes) agentHome(agent defaults.Agent) error {
	host := agent.Home.Path(h.policy)
	if host == "" {
		return nil
	}
	dir, err := h.scratchHome(agent.Home.Variable, defaults.HomeFolder)
	paths := agent.Home.Linked(h.policy)
	for _, state := range agent.State {
		if state = h.expand(state); filepath.Dir(state) == host && !slices.Contains(paths, state) {
			paths, err = append(paths, state), errors.Join(err, os.MkdirAll(state, 0o700))
		}
	}
	for _, name := range agent.Home.Cached {
		paths = append(paths, h.expand("$AGENT_CACHE/"+name))
	}
	return errors.Join(err, linkInto(dir, paths...))
}
