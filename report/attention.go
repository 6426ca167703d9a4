package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"cplt/classify/files"
	"cplt/report/tree"
)

// A sensitive kind of file is one that something outside the sandbox acts on
// without being asked to. Names match at any depth; a final slash means all in a folder.
type sensitive struct {
	why   string
	names []string
}

// Most urgent first.
var sensitiveFiles = []sensitive{
	{"cplt reads it at the next launch", []string{".cplt.toml"}},
	{"git hooks run it", []string{
		".husky/", ".githooks/", ".lefthook/", "lefthook.yml", "lefthook.yaml", ".lefthook.yml", "lefthook.toml",
		"lefthook-local.yml", ".pre-commit-config.yaml", ".simple-git-hooks.json", ".overcommit.yml",
	}},
	{"your shell runs it on entering the folder", []string{
		".envrc", ".envrc.local", "mise.toml", ".mise.toml", "mise.local.toml", ".mise.local.toml", ".config/mise/",
	}},
	{"agents run what it names", []string{
		".mcp.json", "opencode.json", "opencode.jsonc", ".opencode/plugin/",
		".opencode/plugins/", ".opencode/tool/", ".opencode/tools/",
		".claude/settings.json", ".claude/settings.local.json", ".claude/hooks/",
		".claude/agents/", ".claude/commands/", ".claude/skills/",
		".github/hooks/", ".github/copilot/", ".github/extensions/",
		".github/mcp.json", ".github/lsp.json", ".copilot/mcp-config.json",
		".vscode/mcp.json", ".cursor/mcp.json", ".cursor/hooks.json", ".gemini/settings.json", ".codex/config.toml",
	}},
	{"editors run what it names", []string{
		".vscode/tasks.json", ".vscode/launch.json", ".vscode/settings.json",
		"*.code-workspace", ".devcontainer/", ".devcontainer.json",
		".idea/runconfigurations/", ".idea/watchertasks.xml",
		".idea/startup.xml", ".run/", ".zed/tasks.json", ".zed/settings.json",
		".nvim.lua", ".exrc", ".dir-locals.el",
	}},
	{"CI runs it", []string{
		".github/workflows/", ".github/actions/", "action.yml",
		"action.yaml", ".gitlab-ci.yml", ".circleci/", ".buildkite/",
		"jenkinsfile", "azure-pipelines.yml", "bitbucket-pipelines.yml", ".travis.yml",
	}},
	{"git fetches what it names", []string{".gitmodules"}},
	{"an install or build runs what it names", []string{
		".npmrc", ".yarnrc", ".yarnrc.yml", ".pnpmfile.cjs",
		".yarn/plugins/", ".yarn/releases/", "binding.gyp", "setup.py",
		"gradlew", "gradle/wrapper/", "mvnw", ".mvn/", ".cargo/config.toml", "build.rs",
	}},
}

const packageJSON = "package.json"

var installScripts = []string{
	"preinstall", "install", "postinstall", "preprepare", "prepare", "postprepare", "prepublish", "dependencies",
}

// sensitivity returns a path's place in sensitiveFiles, or -1. With a final
// slash it asks whether the folder leads to a sensitive file.
func sensitivity(file string) int {
	file = "/" + strings.ToLower(file)
	if inDependencies(file) {
		return -1
	}
	return slices.IndexFunc(sensitiveFiles, func(kind sensitive) bool {
		return slices.ContainsFunc(kind.names, func(name string) bool { return matchesName(file, name) })
	})
}

func matchesName(file, name string) bool {
	endsIn := func(name string) bool {
		return strings.HasSuffix(file, name) && file[len(file)-len(name)-1] == '/'
	}
	if ending, ok := strings.CutPrefix(name, "*"); ok {
		return strings.HasSuffix(file, ending)
	}
	if first, _, nested := strings.Cut(name, "/"); nested && endsIn(name[:len(first)+1]) {
		return true
	}
	return endsIn(name) || name[len(name)-1] == '/' && strings.Contains(file, name) && strings.Contains(file, "/"+name)
}

func inDependencies(file string) bool {
	for folder := range strings.SplitSeq(path.Dir(file), "/") {
		if files.Dependencies(folder) {
			return true
		}
	}
	return false
}

func isPackageJSON(file string) bool { return path.Base(file) == packageJSON && !inDependencies(file) }

// watched says which paths count even when git ignores them.
// A file may be a link that stands in for a folder, and those all start with a dot.
func watched(file string) bool {
	return sensitivity(file) >= 0 || isPackageJSON(file) || path.Base(file)[0] == '.' && sensitivity(file+"/") >= 0
}

// concern says why a change needs attention, and how urgently; it is empty for most.
func concern(changes *tree.Changes, f *tree.Change) (why string, rank int) {
	file := string(f.Path)
	rank = sensitivity(file)
	if rank < 0 && f.After.IsLink() {
		rank = sensitivity(file + "/") // A link can stand in for a whole folder.
	}
	if rank >= 0 {
		return fmt.Sprintf("%s; %s", status(f), sensitiveFiles[rank].why), rank
	}
	if !isPackageJSON(file) || !f.After.Exists() {
		return "", 0
	}
	rank = len(sensitiveFiles)
	old, current, ok := changes.Contents(f)
	was, _ := scriptsOf(old)
	is, err := scriptsOf(current)
	if !ok || err != nil {
		return fmt.Sprintf("%s; its install scripts could not be read", status(f)), rank
	}
	var changed []string
	for _, name := range installScripts {
		if is[name] != nil && !bytes.Equal(is[name], was[name]) {
			changed = append(changed, name+": "+string(is[name]))
		}
	}
	if len(changed) == 0 {
		return "", 0
	} else if f.Withheld {
		return "an install runs its new scripts", rank
	}
	return "an install runs " + scrub(strings.Join(changed, ", "), fieldLimit), rank
}

// scriptsOf returns the scripts in a package.json. It decodes into maps, since a struct would also take "Scripts",
// which npm does not.
func scriptsOf(data []byte) (scripts map[string]json.RawMessage, err error) {
	var manifest map[string]json.RawMessage
	err = json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &manifest)
	if err == nil && manifest["scripts"] != nil {
		err = json.Unmarshal(manifest["scripts"], &scripts)
	}
	return scripts, err
}
