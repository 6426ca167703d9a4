package defaults

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cplt/policy"
)

// HomeFolder is a session's stand-in for the agent's Home, relative to its scratch folder.
const HomeFolder = ".agent"

// Path is the host's folder, or "" for an agent that needs no stand-in.
func (h Home) Path(p *policy.Policy) string {
	if h.Variable == "" {
		return ""
	}
	return Expand(p, "$"+h.Variable)
}

// Linked lists the entries of the host's folder that a session sees as they are.
func (h Home) Linked(p *policy.Policy) []string {
	return h.entries(p, func(name string) bool {
		return !slices.Contains(h.Copied, name) && !slices.Contains(h.Cached, name) && !h.withholds(name)
	})
}

// secrets stay closed even where a wider grant holds the folder.
func (h Home) secrets(p *policy.Policy) []string {
	return h.entries(p, func(name string) bool { return h.withholds(name) && strings.HasSuffix(name, ".json") })
}

func (h Home) withholds(name string) bool {
	return slices.ContainsFunc(h.Withheld, func(pattern string) bool {
		matches, _ := filepath.Match(pattern, name)
		return matches
	})
}

func (h Home) entries(p *policy.Policy, wanted func(name string) bool) (paths []string) {
	dir := h.Path(p)
	if dir == "" {
		return nil
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		// Those who keep their settings in a repository may keep tokens in its config.
		if entry.Name() != ".git" && wanted(entry.Name()) {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}

func (a Agent) rows(p *policy.Policy) []row {
	if a.Name == Shell {
		return nil
	}
	state := make([]string, len(a.State))
	for i, path := range a.State {
		state[i] = Expand(p, path)
	}
	settings := slices.DeleteFunc(a.Home.Linked(p), func(path string) bool { return slices.Contains(state, path) })
	var instructions []string
	if a.Name == "copilot" {
		instructions = slices.DeleteFunc(strings.Split(os.Getenv(CopilotInstructions), ","), func(dir string) bool {
			return !filepath.IsAbs(dir) || filepath.Clean(dir) == a.Home.Path(p)
		})
	}
	return []row{
		{policy.RuleAgent, load, state},
		{policy.RuleAgent, write, a.Files},
		{policy.RuleTools, run, slices.Concat(a.Settings, settings)},
		{policy.RuleTools, read, instructions},
		{policy.RuleCache, build, []string{"$AGENT_CACHE"}},
	}
}

// CopilotInstructions names more folders with instructions, separated by commas.
const CopilotInstructions = "COPILOT_CUSTOM_INSTRUCTIONS_DIRS"
