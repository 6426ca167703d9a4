package seatbelt

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cplt/classify/files"
	"cplt/policy"
	"cplt/policy/defaults"
	"cplt/sandbox/backend"
	"cplt/sandbox/warden"
)

const project = "/Users/me/blå bær (1)"

var (
	folderNames = []string{"src", "a b", "x.y", "node_modules", "conf", `q"uote\`, "(paren);", "new\nline", "[1]", "+"}
	fileNames   = []string{
		"main.go", ".env", ".ENV", ".env.local", ".env.example", ".env.x.sample", ".envrc", "my.env", "server.pem", "A.KEY", ".p12",
		"pem", "a.yaml", "b.yml", "c1.cfg", `") (allow default) ("`,
	}
	globs = []string{"conf/*.yaml", "**/*.cfg", "src/**", "{src,conf}/?.y{a,}ml", "**/conf/**/c[0-9].*", "[!s]*/main.go", `\[1\]`}
)

type generator struct{ *rand.Rand }

func (g generator) pick(words []string) string { return words[g.IntN(len(words))] }

func (g generator) folder() string {
	dir := g.pick([]string{project, project, project, "/Users/me", "/Users/me/other", "/private/tmp", "/opt"})
	for range g.IntN(3) {
		dir += "/" + g.pick(folderNames)
	}
	return dir
}

func (g generator) file() string { return g.folder() + "/" + g.pick(fileNames) }

func (g generator) policy() (*policy.Policy, files.Marks) {
	const run = policy.Read | policy.Load | policy.Exec
	p := &policy.Policy{Dirs: policy.Dirs{Home: "/Users/me", Cache: "/Users/me/Library/Caches/cplt"}}
	p.Allow.EnvFiles, p.Allow.TmpExec = g.IntN(5) == 0, g.IntN(2) == 0
	kinds := []policy.Grant{
		{Rule: "allow.read", Access: policy.Read}, {Rule: "allow.write", Access: policy.Read | policy.Write}, {Rule: "allow.exec", Access: run},
		{Rule: policy.RuleCache, Access: policy.Read | policy.Write | policy.Load}, {Rule: policy.RuleHostRun, Access: run}, {Rule: policy.RuleCredentials},
	}
	p.Files.Grants = []policy.Grant{{Path: project, Access: run | policy.Write, Rule: policy.RuleRepository, Dir: true}}
	for range g.IntN(8) {
		grant := kinds[g.IntN(len(kinds))]
		if grant.Path, grant.Dir = g.folder(), true; g.IntN(4) == 0 {
			grant.Path, grant.Dir = g.file(), false
		}
		if p.Files.GrantAt(grant.Path).Path != grant.Path && grant.Path != p.Dirs.Home && grant.Path != "/private/tmp" {
			p.Files.Grants = append(p.Files.Grants, grant)
		}
	}
	slices.SortFunc(p.Files.Grants, func(a, b policy.Grant) int { return strings.Compare(a.Path, b.Path) })
	for range g.IntN(3) {
		p.Files.Deny = append(p.Files.Deny, policy.Deny{Pattern: project + "/" + g.pick(globs)})
	}
	return p, files.Marks{Protected: []string{g.folder() + "/src", g.file()}, Hidden: []string{g.file()}, Visible: []string{g.file(), g.file(), project + "/.env"}}
}

func TestTheProfileAgreesWithClassify(t *testing.T) {
	operations := map[string]policy.Access{"file-read-data": policy.Read, "file-write-data": policy.Read | policy.Write, "process-exec": policy.Read | policy.Exec}
	answers := map[bool]int{}
	for seed := range uint64(150) {
		g := generator{rand.New(rand.NewPCG(seed, 0))}
		p, marks := g.policy()
		profile := parse(t, Profile(p, marks, 4000))
		whole := *p
		whole.Files.Grants = append(defaults.Ambient(p, "darwin"), p.Files.Grants...)
		paths := slices.Concat(marks.Hidden, marks.Visible, marks.Protected[1:])
		for range 100 {
			paths = append(paths, g.file())
		}
		for _, path := range paths {
			for operation, access := range operations {
				want := files.Judge(&whole, marks, path, access)
				if answers[want.Passes()]++; allows(profile, operation, path) != want.Passes() {
					t.Fatalf("seed %d: %s on %q: the profile disagrees with %+v", seed, operation, path, want)
				}
			}
		}
	}
	if answers[true] < 5000 || answers[false] < 5000 {
		t.Errorf("the cases are one-sided: %v", answers)
	}
}

func TestWhatTheProfileClosesAndOpens(t *testing.T) {
	p := &policy.Policy{Dirs: policy.Dirs{Home: "/Users/me"}, Net: policy.Net{Localhost: []uint16{5432}, Ports: []uint16{1521}}}
	p.Files.Grants = []policy.Grant{{Path: project, Access: policy.Read | policy.Write, Rule: policy.RuleRepository, Dir: true}}
	marks := files.Marks{Protected: []string{project + "/sub/.git/hooks"}}
	check := func(operation, subject string, want bool) {
		t.Helper()
		if allows(parse(t, Profile(p, marks, 4000)), operation, subject) != want {
			t.Errorf("%s on %s: want allowed = %t", operation, subject, want)
		}
	}
	check("file-read-data", "/Users/me/bla\u030a bær (1)/README.md", true)
	check("file-write-unlink", project+"/sub/.git", false)
	check("file-write-unlink", project+"/sub", false)
	check("file-write-unlink", project+"/sub/.git/index", true)
	check("mach-lookup", "com.apple.pasteboard.1", false)
	check("mach-lookup", "com.apple.SecurityServer", false)
	check("mach-lookup", "com.apple.trustd.agent", true)
	check("lsopen", "", false)
	for target, want := range map[string]bool{
		"localhost:4000": true, "localhost:5432": true, "db.example:1521": true,
		"localhost:1521": false, "localhost:8080": false, "example.com:443": false, "/private/var/run/mDNSResponder": false,
	} {
		check("network-outbound", target, want)
	}
	p.Allow.LocalhostAny = true
	check("network-outbound", "localhost:8080", true)
	p.Net.Forced = true
	check("network-outbound", "localhost:8080", false)
	check("network-outbound", "db.example:1521", false)
	check("network-outbound", "localhost:5432", true)
}

func TestTheLaunchStopsUnlessTheProbeHolds(t *testing.T) {
	for script, want := range map[string]string{
		`shift 2; exec "$@"`:                         "let a denied file be read",
		`echo sandbox_apply: not permitted; exit 71`: "would not start (sandbox_apply",
		`shift 2; exec "$1" "$2" "$3" /nowhere`:      "",
	} {
		dir := t.TempDir()
		kernel := Kernel{Program: filepath.Join(dir, "sandbox-exec")}
		if err := os.WriteFile(kernel.Program, []byte("#!/bin/sh\n"+script), 0o700); err != nil {
			t.Fatal(err)
		}
		command := warden.Command{Path: "agent", Args: []string{"agent", "-p", "hi"}}
		session := backend.Session{Policy: &policy.Policy{Dirs: policy.Dirs{State: dir, Home: dir}}, Folder: backend.Folder{Host: dir}}
		_, err := kernel.Confine(&command, session, files.Marks{}, 4000)
		switch {
		case want == "" && (err != nil || command.Path != kernel.Program || !slices.Equal(command.Args[5:], []string{"agent", "-p", "hi"})):
			t.Errorf("a holding probe gave %v and %q", err, command.Args)
		case want != "" && (err == nil || !strings.Contains(err.Error(), want)):
			t.Errorf("%s: got %v, want %q", script, err, want)
		}
	}
}
