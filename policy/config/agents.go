package config

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"cplt/policy"
	"cplt/policy/defaults"
	"cplt/policy/display"
)

const agentsTable = "agents"

func definesAgent(e entry) bool {
	return e.name == agentsTable || strings.HasPrefix(e.name, agentsTable+".")
}

// parseAgents reads the [agents.NAME] tables. Any fault is an error, since it could leave a key in sight.
func parseAgents(path string, text []byte, entries []entry) (rows []policy.AgentRow, err error) {
	if !slices.ContainsFunc(entries, definesAgent) {
		return nil, nil
	}
	var document struct {
		Agents map[string]policy.AgentRow `toml:"agents"`
	}
	err = toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(&document)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		for _, field := range unknown.Errors {
			if line, _ := field.Position(); strings.EqualFold(field.Key()[0], agentsTable) {
				return nil, fmt.Errorf("%s:%d: unknown key %s. docs/agents.md lists an agent's keys",
					path, line, display.Text(strings.Join(field.Key(), ".")))
			}
		}
	} else if located, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := located.Position()
		return nil, fmt.Errorf(
			"%s:%d: an agent's key has the wrong kind of value. Most take a list, as in hosts = [\"example.com\"]",
			path, line)
	} else if err != nil {
		return nil, fmt.Errorf("%s: [agents]: %w", path, err)
	}
	for _, name := range slices.Sorted(maps.Keys(document.Agents)) {
		row := document.Agents[name]
		if row.Name = strings.ToLower(name); row.Binaries == nil {
			row.Binaries = []string{name}
		}
		if err := checkAgent(&row); err != nil {
			first := slices.IndexFunc(entries, func(e entry) bool {
				return strings.HasPrefix(e.name+".", agentsTable+"."+row.Name+".")
			})
			return nil, locate(path, text, entries[max(first, 0)],
				fmt.Errorf("the agent %s %w", display.Text(name), err))
		}
		rows = append(rows, row)
	}
	return rows, nil
}

func isAgentName(name string) bool { return madeOf(name, "-_") && name[0] != '-' }

func checkAgent(row *policy.AgentRow) (err error) {
	for _, name := range append([]string{row.Name}, row.Aliases...) {
		if _, unknown := defaults.AgentNamed(name); unknown == nil {
			return fmt.Errorf("takes the name %s, which is built in. Give it another", name)
		} else if !isAgentName(name) {
			return errors.New("has a name that is not made of letters, digits, - and _")
		}
	}
	for _, binary := range row.Binaries {
		if !madeOf(binary, "-_.") {
			return fmt.Errorf("has the program %.100q. Give its name alone, and put its folder on PATH", binary)
		}
	}
	for i, host := range row.Hosts {
		if row.Hosts[i], err = parseHost(strings.ToLower(host)); err != nil {
			return fmt.Errorf("has the host %.100q, which %w", host, err)
		}
	}
	for _, name := range row.Credentials {
		if _, known := defaults.CredentialNamed(name); !known {
			return fmt.Errorf("names the credential %.40q, which is not built in. Give its key a [[credentials]] row",
				name)
		}
	}
	for _, pair := range row.SetEnv {
		if name, _, ok := strings.Cut(pair, "="); !ok || !madeOf(name, "_") {
			return errors.New("has an entry of set_env that is not NAME=value")
		}
	}
	if slices.Contains(row.PassEnv, "") {
		return errors.New("has an empty entry of pass_env, which would pass every variable")
	}
	for i, folder := range row.Folders {
		if err := checkFolder(folder, row.Folders[:i]); err != nil {
			return err
		}
		// Unless its conversations come back, a session's folder holds the only copy.
		row.Folders[i].Kept = folder.Kept || folder.Conversations.Path == ""
	}
	return nil
}

func checkFolder(folder policy.AgentFolder, earlier []policy.AgentFolder) error {
	if strings.IndexAny(folder.Path, "~$/") != 0 {
		return fmt.Errorf("has a folder whose path, %.100q, does not start with ~, a variable or /", folder.Path)
	}
	for _, other := range earlier {
		if policy.Within(folder.Path, other.Path) || policy.Within(other.Path, folder.Path) {
			return fmt.Errorf("has the folders %.100q and %.100q, of which one holds the other. List the outer alone",
				other.Path, folder.Path)
		}
	}
	names := slices.Concat(folder.Settings, folder.Seeds, folder.Note,
		slices.Collect(maps.Keys(folder.Written)), folder.Conversations.Files)
	if folder.Conversations.Path != "" {
		names = append(names, folder.Conversations.Path)
	}
	for _, file := range folder.Files {
		names = append(names, file.Name)
		keys := slices.Concat(
			file.Saved, file.Identity, file.Tokens, file.Noted, file.Off, file.Withheld, file.ByProject,
		)
		for _, key := range keys {
			if !strings.HasPrefix(key, "/") {
				return fmt.Errorf("has the key %.100q for %.100q. Write it as a JSON pointer, such as \"/model\"",
					key, file.Name)
			}
		}
	}
	for _, name := range names {
		if !filepath.IsLocal(name) || filepath.Clean(name) != name || name == "." {
			return fmt.Errorf("lists %.100q, which is not a name inside %.100q", name, folder.Path)
		}
	}
	return nil
}
