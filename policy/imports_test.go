package policy_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

// mayImport says what each top folder may use of the others.
var mayImport = map[string][]string{
	"policy":   nil,
	"classify": {"policy"},
	"report":   {"policy", "classify"},
	"shims":    {"policy", "classify", "report/event"},
	"sandbox":  {"policy", "classify", "report"},
	"cmd":      {"policy", "classify", "report", "shims", "sandbox"},
}

// doesIO is kept out of classify: its callers agree only while a verdict depends on its arguments alone.
var doesIO = []string{"os", "os/exec", "syscall", "golang.org/x/sys/unix"}

func TestFoldersImportOnlyWhatTheyMay(t *testing.T) {
	module := os.DirFS("..")
	for top, others := range mayImport {
		err := fs.WalkDir(module, top, func(name string, _ fs.DirEntry, err error) error {
			if err != nil || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
				return err
			}
			for _, imported := range importsOf(t, "../"+name) {
				own, isOwn := strings.CutPrefix(imported, "cplt/")
				holds := func(folder string) bool { return strings.HasPrefix(own+"/", folder+"/") }
				if isOwn && !holds(top) && !slices.ContainsFunc(others, holds) {
					t.Errorf("%s imports %s, and %s may import only %v", name, imported, top, others)
				}
				if top == "classify" && slices.Contains(doesIO, imported) {
					t.Errorf("%s imports %s, and classify does no I/O", name, imported)
				}
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

func importsOf(t *testing.T, file string) (paths []string) {
	t.Helper()
	parsed, err := parser.ParseFile(token.NewFileSet(), file, nil, parser.ImportsOnly)
	if err != nil {
		t.Fatal(err)
	}
	for _, spec := range parsed.Imports {
		paths = append(paths, strings.Trim(spec.Path.Value, `"`))
	}
	return paths
}
