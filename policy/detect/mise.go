package detect

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// MiseTool is one version of a tool that a project asks mise for.
type MiseTool struct {
	Name    string // As written, such as "node" or "npm:prettier".
	Version string // As written, such as "22", "22.1.0" or "latest".
	File    string
}

// MiseTools returns the tools in the mise configs at a project's root.
// Where two files name a tool, the one that mise prefers counts.
func MiseTools(root string) ([]MiseTool, error) {
	var tools []MiseTool
	for _, name := range []string{
		".mise.local.toml", "mise.local.toml", ".mise.toml", "mise.toml", ".mise/config.toml", "mise/config.toml",
		".config/mise.toml", ".config/mise/config.toml",
	} {
		f, err := open(root, name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		var listed []MiseTool
		if err == nil {
			listed, err = miseTools(f)
		}
		if err != nil {
			return tools, fmt.Errorf("reading %s: %w", name, err)
		}
		tools = append(tools, slices.DeleteFunc(listed, func(tool MiseTool) bool {
			return slices.ContainsFunc(tools, func(earlier MiseTool) bool { return earlier.Name == tool.Name })
		})...)
	}
	return tools, nil
}

func miseTools(f *file) ([]MiseTool, error) {
	var config struct{ Tools map[string]any }
	err := toml.Unmarshal([]byte(f.text), &config)
	var tools []MiseTool
	for _, name := range slices.Sorted(maps.Keys(config.Tools)) {
		for _, version := range miseVersions(config.Tools[name]) {
			tools = append(tools, MiseTool{name, version, f.path})
		}
	}
	return tools, err
}

// miseVersions reads a version, a table with a version, or a list of either.
func miseVersions(value any) []string {
	switch value := value.(type) {
	case string:
		return []string{value}
	case map[string]any:
		return miseVersions(value["version"])
	case []any:
		var versions []string
		for _, element := range value {
			versions = append(versions, miseVersions(element)...)
		}
		return versions
	}
	return []string{"latest"}
}

func miseAdvice(f *file) ([]Finding, error) {
	if path.Ext(f.path) != ".toml" || !strings.Contains(f.text, "tools") {
		return nil, nil
	}
	tools, err := miseTools(f)
	if len(tools) == 0 {
		return nil, err
	}
	return []Finding{warn("mise cannot install tools in the sandbox: run mise install outside cplt first")}, nil
}
