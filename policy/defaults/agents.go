package defaults

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"cplt/policy"
)

// AgentNamed looks an agent up by its name or an alias, in any case, among the built-in rows and the user's own.
func AgentNamed(name string, own ...policy.AgentRow) (policy.AgentRow, error) {
	var names []string
	for _, agent := range slices.Concat(Agents, own) {
		if lower := strings.ToLower(name); agent.Name == lower || slices.Contains(agent.Aliases, lower) {
			return agent, nil
		}
		names = append(names, agent.Name)
	}
	return policy.AgentRow{}, fmt.Errorf(
		"unknown agent %q: choose one of %s, or define it as [agents.NAME] in the global config",
		name, strings.Join(names, ", "))
}

// FindAgent locates the named agent, or the first installed one when name is
// empty. Path is empty when there is none.
func FindAgent(name string, own ...policy.AgentRow) (policy.Agent, error) {
	if name != "" {
		agent, err := AgentNamed(name, own...)
		return policy.Agent{Name: agent.Name, Path: locate(agent), Row: agent}, err
	}
	for _, agent := range slices.Concat(Agents, own) {
		if !agent.Detect {
			continue
		}
		if path := locate(agent); path != "" {
			return policy.Agent{Name: agent.Name, Path: path, Row: agent}, nil
		}
	}
	return policy.Agent{Name: Agents[0].Name, Row: Agents[0]}, nil
}

func locate(a policy.AgentRow) string {
	if a.Name == Shell {
		path, _ := exec.LookPath(cmp.Or(os.Getenv("SHELL"), thisSystem().shell))
		return path
	}
	self, _ := os.Stat(executable())
	for _, dir := range searchPath() {
		for _, binary := range a.Binaries {
			path, err := exec.LookPath(filepath.Join(dir, binary))
			if err != nil || forWindows(path) || isEditorShim(path) {
				continue
			}
			// An agent's name may be a link to cplt itself, or to a script that starts it.
			if info, err := os.Stat(path); err == nil && !os.SameFile(info, self) && !IsRustShim(path) {
				return path
			}
		}
	}
	return ""
}

// isEditorShim reports whether an extension of VS Code or one of its forks has put a program on PATH.
// It runs only in the editor.
func isEditorShim(path string) bool { return strings.Contains(path, "/User/globalStorage/") }

func executable() string {
	path, _ := os.Executable()
	return path
}

// searchPath returns the absolute folders on the user's PATH, less those of Windows.
func searchPath() []string {
	return slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool {
		return !filepath.IsAbs(dir) || onWindowsDrive(dir)
	})
}
