package config

import (
	"flag"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"cplt/policy"
)

var rewrite = flag.Bool("update", false, "rewrite docs/keys.md")

func TestReferenceIsCurrent(t *testing.T) {
	const path = "../../docs/keys.md"
	if *rewrite {
		if err := os.WriteFile(path, []byte(Reference()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if page, _ := os.ReadFile(path); string(page) != Reference() {
		t.Error("docs/keys.md is out of date: run go test ./policy/config -run Reference -update")
	}
}

func TestRegistryIsConsistent(t *testing.T) {
	seen := map[string]bool{}
	for i := range Keys {
		key := &Keys[i]
		for _, name := range []string{key.Name, key.Alias, "--" + key.Flag, "--" + key.Off} {
			if seen[name] && name != "" && name != "--" {
				t.Errorf("%s stands twice", name)
			}
			seen[name] = true
		}
		if (key.Help == "") == (key.Inert == "") || (key.Force == "") != (key.Risk == "") {
			t.Errorf("%s needs one of Help and Inert, and a Risk with Force", key.Name)
		}
		value, err := key.Parse(key.Default)
		if (key.Default != "" || !key.IsList()) && (err != nil || value != key.Default) {
			t.Errorf("the default of %s reads as %q, %v", key.Name, value, err)
		}
		if found, _ := Lookup(key.TrustName()); key.Repo != "" && found != key {
			t.Errorf("%s does not lead back to %s", key.TrustName(), key.Name)
		}
	}
}

func TestTemplateHoldsTheDefaults(t *testing.T) {
	var text strings.Builder
	for line := range strings.Lines(Template()) {
		if words := strings.Fields(line); len(words) > 2 && words[2] == "=" {
			line = line[2:]
		}
		text.WriteString(line)
	}
	file := mustParse(t, policy.LayerGlobal, text.String())
	merged := Merge(file)
	for _, s := range file.Settings {
		if got, want := merged.List(s.Key.Name), (Merged{}).List(s.Key.Name); !slices.Equal(got, want) {
			t.Errorf("%s is %q in the template, and %q by default", s.Key.Name, got, want)
		}
	}
	if len(file.Settings) < 50 || len(file.Problems) > 0 {
		t.Errorf("%d settings, problems %q", len(file.Settings), file.Problems)
	}
}

func mustParse(t testing.TB, layer policy.Layer, text string) File {
	t.Helper()
	file, err := Parse("f.toml", layer, []byte(text))
	if err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return file
}

func valuesOf(file File) map[string][]string {
	values := map[string][]string{}
	for _, s := range file.Settings {
		if len(s.Values) > 0 {
			values[s.Key.Name] = slices.Sorted(slices.Values(s.Values))
		}
	}
	return values
}

func TestEverySpellingReadsTheSame(t *testing.T) {
	const clean = "# blåbær\n[deny]\nenv = [\"A\"]\n[propose]\nallow_docker = true\n[propose.allow]\nports = [5432]\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	want := mustParse(t, policy.LayerRepo, clean)
	if len(want.Settings) != 3 {
		t.Fatal(want)
	}
	sameText := []string{strings.ReplaceAll(clean, "\n", "\r\n"), "\ufeff" + clean, utf16}
	for _, text := range append(sameText,
		strings.NewReplacer("å", "\xe5", "æ", "\xe6").Replace(clean),
		strings.ToUpper(strings.Replace(clean, "true", `"true"`, 1)),
		"deny.env = 'A'\npropose = { allow_docker = true, allow = { ports = ['5432'] } }",
		"[ 'deny' ]\n\"env\"=[\n'A', # why\n]\n[propose]\nallow.ports=[5_432]\nallow_docker=true\nallow_browser=false",
	) {
		got := mustParse(t, policy.LayerRepo, text)
		if !reflect.DeepEqual(valuesOf(got), valuesOf(want)) || len(got.Problems) > 0 {
			t.Errorf("%q reads as %v, %q", text, valuesOf(got), got.Problems)
		}
		if (got.Hash == want.Hash) != slices.Contains(sameText, text) {
			t.Errorf("%q has the wrong hash", text)
		}
	}
}

func TestFaults(t *testing.T) {
	for _, c := range []struct {
		layer      policy.Layer
		text, want string
		fatal      bool
	}{
		{policy.LayerRepo, "[deny]\n\npath = []",
			"f.toml:3: unknown key deny.path; the nearest known key is deny.paths", true},
		{policy.LayerRepo, "[deny]\nenv = []\nenv = []", "f.toml:3: not valid TOML", true},
		{policy.LayerRepo, "[deny]\nenv = ['A B']", "not a variable name", true},
		{policy.LayerRepo, "[deny]\npaths = [['a']]", "is empty", true},
		{policy.LayerRepo, "[deny]\npaths = [{ path = 'a' }]", "table", true},
		{policy.LayerRepo, "[[deny.paths]]\npath = 'a'", "table", true},
		{policy.LayerRepo, "[deny.paths]\na = 1", "is a table", true},
		{policy.LayerRepo, "deny = ['a']", "unknown key deny", true},
		{policy.LayerRepo, "[deny]\npaths = ['h\xe5']", "not UTF-8", true},
		{policy.LayerRepo, "[propose]\ndeny.paths = ['a']", "Write it as paths under [deny]", false},
		{policy.LayerRepo, "[denny]\npaths = ['a']", "nearest known key is deny.paths", false},
		{policy.LayerRepo, "[propose]\ngh_guard = false", "cannot turn a guard off", false},
		{policy.LayerRepo, "[propose.allow]\nread = ['../x']", `holds ".."`, false},
		{policy.LayerRepo, "[propose.allow]\nexec = ['x']", "cplt config set --local allow.exec", false},
		{policy.LayerRepo, "[sandbox]\nallow_docker = true", "nearest known key is propose.allow_docker", false},
		{policy.LayerGlobal, "[sandbox]\nrepo_dirs = ['/x']", "cplt config set --local", false},
		{policy.LayerGlobal, "[sandbox]\npreset = 'strikt'", "not one of", true},
		{policy.LayerGlobal, "[sandbox]\nquiet = [true]", "one value", true},
		{policy.LayerGlobal, "[[git_guard.allow_push]]\nremote = 'a'\nbrnches = ['x']", "brnches", false},
		{policy.LayerGlobal, "[[git_guard.allow_push]]", "is empty", false},
		{policy.LayerRepo, strings.Repeat("[[a]]\n", 2001), "past the limit", true},
		{policy.LayerLocal, "[allow]\nread = ['x']", "is relative", true},
	} {
		file, err := Parse("f.toml", c.layer, []byte(c.text))
		got := strings.Join(file.Problems, "\n")
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) || (err != nil) != c.fatal || len(file.Settings) > 0 {
			t.Errorf("%q: got %q (fatal: %t) and %v", c.text, got, err != nil, valuesOf(file))
		}
	}
}

func TestFilesOfTheRustToolOpenWhole(t *testing.T) {
	global := mustParse(t, policy.LayerGlobal, `
[sandbox]
gh_proxy = false
agent = "cc"
use_bubblewrap = true
[proxy.subscriptions]
blocklists = ["https://lists.test/a", { url = "https://lists.test/b", sha256 = "00" }]
[[git_guard.allow_push]]
remote = "fork"
branches = ["agent/*", "wip"]
force = false
[[git_guard.allow_push]]
branches = ["x"]
force = true
`)
	local := mustParse(t, policy.LayerLocal, `
[local]
path = "/src/a"
remote = "github.com/o/a"
written_at = "2026-09-09T07:00:24Z"
[sandbox]
repo_dirs = ["~/src/b"]
`)
	merged := Merge(global, local)
	rules := []string{"remote=fork branches=agent/* branches=wip", "branches=x force=true"}
	if merged.On("gh_guard.enabled") || merged.Text("sandbox.agent") != "claude" ||
		!slices.Equal(merged.List("git_guard.allow_push"), rules) ||
		len(merged["sandbox.repo_dirs"]) != 1 || local.Meta["local.remote"] != "github.com/o/a" ||
		len(global.Problems)+len(local.Problems) > 0 {
		t.Errorf("%v %q %q", merged, global.Problems, local.Problems)
	}
}
