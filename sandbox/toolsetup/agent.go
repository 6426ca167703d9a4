package toolsetup

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cplt/policy"
	"cplt/policy/agentfile"
	"cplt/policy/defaults"
	"cplt/policy/safefile"
	"cplt/sandbox/broker/standin"
)

// agent writes the note, and sets the variables by which the agent finds it and its folders.
func (t *Folders) agent() error {
	if t.policy.Agent.Name == defaults.Shell {
		return nil
	}
	row := t.policy.Agent.Row
	for _, place := range defaults.AgentPlaces(t.policy) {
		if place.Variable != "" {
			t.set(place.Variable, place.Inside(t.policy))
		}
		if !t.policy.Can().Mounts &&
			slices.ContainsFunc(place.Files, func(f policy.AgentFile) bool { return f.Name == ".env" }) {
			t.exportStandIns(filepath.Join(place.Own, ".env"))
		}
	}
	const name, forEveryFile = "sandbox.instructions.md", "---\napplyTo: \"**\"\n---\n"
	dir := filepath.Join(t.folder.Host, "note")
	inside := filepath.Join(t.folder.Inside, "note")
	t.set("CPLT_BRIEF", filepath.Join(inside, name))
	if row.InstructionDirs != "" {
		t.set(row.InstructionDirs, strings.TrimPrefix(t.get(row.InstructionDirs)+","+inside, ","))
	}
	if row.InlineConfig != "" {
		t.addInstructions(row.InlineConfig, t.get("CPLT_BRIEF"))
	}
	return errors.Join(
		os.Mkdir(dir, 0o755), os.WriteFile(filepath.Join(dir, name), []byte(forEveryFile+Note(t.policy)), 0o644),
	)
}

// exportStandIns sets the keys of a .env file as variables. An agent that searches
// upward from the project finds the host's file first, and cannot read it.
func (t *Folders) exportStandIns(path string) {
	content, _ := safefile.Read(path, 1<<20)
	file, err := agentfile.Parse(path, content)
	if err != nil {
		return
	}
	for _, row := range t.policy.Credentials {
		for _, name := range row.Env {
			if value := file.Text("/env/" + name); standin.In(value) != "" && t.get(name) == "" && !row.GitHub {
				t.set(name, value)
			}
		}
	}
}

// addInstructions adds a file to the instructions in the config that a launcher may have passed.
// It is patched rather than rewritten, since the order of its permissions matters.
func (t *Folders) addInstructions(variable, file string) {
	text := t.get(variable)
	if strings.TrimSpace(text) == "" {
		text = "{}"
	}
	config, err := agentfile.ParseJSON([]byte(text + "\n"))
	if err != nil {
		return // The agent explains a broken config better.
	}
	var files []string
	_ = json.Unmarshal([]byte(config.Raw("/instructions")), &files) // There may be none.
	list, _ := json.Marshal(slices.Concat(files, []string{file}))
	config.Set("/instructions", string(list))
	t.set(variable, config.Raw(""))
}
