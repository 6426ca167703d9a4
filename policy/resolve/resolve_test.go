package resolve

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cplt/policy"
	"cplt/policy/config"
)

// project makes a checkout in a throwaway home, with global config.
func project(t testing.TB, global string) string {
	t.Helper()
	home, _ := filepath.EvalSymlinks(t.TempDir())
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); name != "PATH" {
			t.Setenv(name, "")
			os.Unsetenv(name)
		}
	}
	t.Setenv("HOME", home)
	cmd := exec.Command("sh", "-ec", `
		mkdir -p ~/.config/cplt; printf %s "$1" > ~/.config/cplt/config.toml
		git init -q ~/a; cd ~/a
		git remote add origin git@github.com:o/a.git
		git remote add fork https://github.com/o/a; git remote set-url --push fork https://github.com/me/a
		git -c user.name=T -c user.email=t@example.com commit -q --allow-empty -m c`, "sh", global)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return filepath.Join(home, "a")
}

func mustResolve(t testing.TB, r Request) *policy.Policy {
	t.Helper()
	p, _, err := Policy(r)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// A key that says nothing of having no effect must change the policy.
func TestEverySwitchAndChoiceHasAnEffect(t *testing.T) {
	dir := project(t, "")
	describe := func(flags config.File) string {
		p := mustResolve(t, Request{ProjectDir: dir, Flags: flags})
		p.Layers = nil
		return fmt.Sprint(*p)
	}
	plain := describe(config.File{})
	for i := range config.Keys {
		key := &config.Keys[i]
		values := strings.Fields(key.Choices)
		if key.Kind == config.Switch && key.Name != "sandbox.allow_own_ports" { // That one depends on the back end.
			values = []string{"true", "false"}
		}
		for _, value := range values {
			var flags config.File
			flags.Add(key, value)
			if changed := describe(flags) != plain; changed != (value != key.Default) {
				t.Fatalf("%s = %s gives\n%s\nand the default\n%s", key.Name, value, describe(flags), plain)
			}
		}
	}
}

func TestNetwork(t *testing.T) {
	dir := project(t, `
[allow]
domains = ["extra.test"]
[proxy]
allowed_domains = "hosts.txt"
upstream_no_proxy = ["*.corp.test"]
[sandbox]
agent = "copilot"
`)
	t.Setenv("https_proxy", "me:made-up@proxy.test:3128")
	t.Setenv("NO_PROXY", ".Direct.test:443, 10.0.0.0/8,*,corp.test")
	p := mustResolve(t, Request{ProjectDir: dir})
	n := p.Net
	if n.Upstream != "http://me:made-up@proxy.test:3128" ||
		!slices.Equal(n.UpstreamNoProxy, []string{"corp.test", "direct.test", "10.0.0.0/8"}) {
		t.Errorf("upstream %q, direct %q", n.Upstream, n.UpstreamNoProxy)
	}
	if !n.Allowlist || n.AllowedFile != p.Dirs.Config+"/hosts.txt" || !slices.Contains(n.Allowed, "extra.test") ||
		!slices.Contains(n.Allowed, "github.com") || slices.Contains(n.Allowed, "pypi.org") {
		t.Errorf("%+v", n)
	}
	if p.LayerOf("allow.domains", "extra.test") != policy.LayerGlobal {
		t.Error(p.Layers)
	}
	if mustResolve(t, Request{ProjectDir: dir, AllowAllDomains: true}).Net.Allowlist {
		t.Error("--allow-all-domains kept the allowlist")
	}
}

func TestPushRulesArePinnedToWherePushesGo(t *testing.T) {
	dir := project(t, "[[git_guard.allow_push]]\nremote = 'fork'\n[[git_guard.allow_push]]\nremote = 'absent'")
	rules := mustResolve(t, Request{ProjectDir: dir}).Guards.Git.AllowPush
	if len(rules) != 2 || !slices.Equal(rules[0].Targets, []string{"github.com/me/a"}) || rules[1].Targets != nil {
		t.Errorf("%+v", rules)
	}
}

func TestAHomeOfDotfilesIsNoProject(t *testing.T) {
	home := filepath.Dir(project(t, ""))
	if err := os.Rename(home+"/a/.git", home+"/.git"); err != nil {
		t.Fatal(err)
	}
	t.Chdir(home + "/a")
	if p := mustResolve(t, Request{}); p.Dirs.Project != home+"/a" || len(p.Repos) > 0 {
		t.Errorf("%+v %+v", p.Dirs, p.Repos)
	}
}
