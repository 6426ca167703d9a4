package shell

import (
	"path"
	"slices"
	"strings"
)

// newTempFolder is what a variable holds, as the script has it, after mktemp has made a folder for it.
const newTempFolder = "$(mktemp -d)"

var (
	// tempFolders are spelt as a script has them, or as the shell has expanded them.
	tempFolders = []string{"/tmp/", "/var/tmp/", "/run/cplt/tmp/", "$TMPDIR/", "${TMPDIR}/", newTempFolder}

	// builtFolders are those that a build or an install makes again.
	builtFolders = strings.Fields(`node_modules .venv __pycache__ .pytest_cache .mypy_cache .ruff_cache .tox
		build dist out target obj coverage .gradle .next .nuxt .svelte-kit .turbo`)
)

// CleansUp reports whether c is an rm of nothing but temporary files and build output, which needs no attention.
func (c Command) CleansUp() bool {
	operands := slices.DeleteFunc(slices.Clone(c.Argv[1:]), isOption)
	return c.Name() == "rm" && len(operands) > 0 && !slices.ContainsFunc(operands, worthKeeping)
}

func worthKeeping(operand string) bool {
	inside := func(folder string) bool { return strings.HasPrefix(operand, folder) }
	switch {
	case strings.Contains(operand, ".."):
		return true
	case slices.ContainsFunc(tempFolders, inside):
		return false
	case path.IsAbs(operand): // A folder far above the project may have such a name.
		return !slices.Contains(builtFolders, path.Base(operand))
	}
	return !slices.ContainsFunc(strings.Split(operand, "/"), func(name string) bool {
		return slices.Contains(builtFolders, name)
	})
}
