package detect

import (
	"encoding/json"
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/pelletier/go-toml/v2"
)

// workspace holds the globs by which the root's build files name their members.
// One that starts with "!" excludes.
type workspace []string

// owns reports whether a file lies at the root, in Gradle's version catalogue
// folder, or at the top of a member.
func (w workspace) owns(file string) bool {
	dir := path.Dir(file)
	member := false
	for _, glob := range w {
		glob, excludes := strings.CutPrefix(glob, "!")
		if doublestar.MatchUnvalidated(path.Clean(glob), dir) {
			member = !excludes
			if excludes {
				break
			}
		}
	}
	return member || dir == "." || dir == "gradle"
}

var (
	gradleInclude = lazyRegexp(`\binclude(?:Build)?\b[\s(]*((?:["'][^"'\n]+["'][\s,]*)+)`)
	quoted        = lazyRegexp(`["']([^"'\n]+)["']`)
	mavenModule   = lazyRegexp(`<module>\s*([^<\s]+)`)
	goWorkUse     = lazyRegexp(`\buse\s*(\([^)]*|\S+)`)
)

// readWorkspace passes over a file that is missing or broken: it then names no members.
func readWorkspace(root string) workspace {
	var members workspace
	for name, read := range map[string]func(*file) []string{
		"package.json": npmMembers, "pnpm-workspace.yaml": pnpmMembers,
		"Cargo.toml": cargoMembers, "go.work": goMembers,
		"settings.gradle": gradleMembers, "settings.gradle.kts": gradleMembers,
		"pom.xml": func(f *file) []string { return captures(mavenModule(), f.code()) },
	} {
		if f, err := open(root, name); err == nil {
			members = append(members, read(f)...)
		}
	}
	return members
}

func npmMembers(f *file) []string {
	manifest, _ := f.packageJSON()
	var yarn struct{ Packages []string }
	if json.Unmarshal(manifest.Workspaces, &yarn.Packages) != nil {
		_ = json.Unmarshal(manifest.Workspaces, &yarn)
	}
	return yarn.Packages
}

func pnpmMembers(f *file) []string {
	if documents, _ := yamlDocuments[struct{ Packages []string }](f.text); len(documents) > 0 {
		return documents[0].Packages
	}
	return nil
}

func cargoMembers(f *file) []string {
	var manifest struct {
		Workspace struct{ Members, Exclude []string }
	}
	_ = toml.Unmarshal([]byte(f.text), &manifest)
	members := manifest.Workspace.Members
	for _, dir := range manifest.Workspace.Exclude {
		members = append(members, "!"+dir)
	}
	return members
}

func goMembers(f *file) []string {
	uses := strings.Join(captures(goWorkUse(), f.code()), " ")
	return strings.FieldsFunc(uses, func(r rune) bool { return strings.ContainsRune("(\" \t\n", r) })
}

func gradleMembers(f *file) []string {
	members := captures(quoted(), strings.Join(captures(gradleInclude(), f.code()), " "))
	for i, project := range members {
		members[i] = strings.ReplaceAll(strings.TrimPrefix(project, ":"), ":", "/")
	}
	return members
}
