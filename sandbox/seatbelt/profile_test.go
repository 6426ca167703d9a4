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
		"main.go", ".env", ".ENV", ".env.local", ".env.example",
		".env.x.sample", ".envrc", "my.env", "server.pem", "A.KEY", ".p12",
		"pem", "a.yaml", "b.yml", "c1.cfg", `") (allow default) ("`,
	}
	globs = []string{
		"conf/*.yaml", "**/*.cfg", "src/**", "{src,conf}/?.y{a,}ml", "**/conf/**/c[0-9].*", "[!s]*/main.go", `\[1\]`,
	}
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

func (g generator) policy() (*policy.Policy, files.PathStates) {
	const run = policy.Read | policy.Load | policy.Exec
	p := &policy.Policy{Dirs: policy.Dirs{Home: "/Users/me", Cache: "/Users/me/Library/Caches/cplt"}}
	p.Allow.EnvFiles, p.Allow.TmpExec = g.IntN(5) == 0, g.IntN(2) == 0
	kinds := []policy.Grant{
		{Rule: "allow.read", Access: policy.Read},
		{Rule: "allow.write", Access: policy.Read | policy.Write}, {Rule: "allow.exec", Access: run},
		{Rule: policy.RuleCache, Access: policy.Read | policy.Write | policy.Load},
		{Rule: policy.RuleHostRun, Access: run}, {Rule: policy.RuleCredentials},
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
	return p, files.PathStates{
		Protected: []string{g.folder() + "/src", g.file()}, Hidden: []string{g.file()},
		Visible: []string{g.file(), g.file(), project + "/.env"},
	}
}

func isMarked(states files.PathStates, path string) bool {
	return slices.ContainsFunc(states.Hidden, func(hidden string) bool { return policy.Within(path, hidden) })
}

func TestTheProfileAgreesWithClassify(t *testing.T) {
	operations := map[string]policy.Access{
		"file-read-data": policy.Read, "file-write-data": policy.Read | policy.Write,
		"process-exec": policy.Read | policy.Exec,
	}
	answers := map[bool]int{}
	for seed := range uint64(150) {
		g := generator{rand.New(rand.NewPCG(seed, 0))}
		p, states := g.policy()
		text := Profile(p, states, 4000)
		lint(t, text)
		profile := compile(t, text)
		whole := *p
		whole.Files.Grants = append(defaults.Ambient(p, "darwin"), p.Files.Grants...)
		paths := slices.Concat(states.Hidden, states.Visible, states.Protected[1:])
		for range 100 {
			paths = append(paths, g.file())
		}
		for _, path := range paths {
			for operation, access := range operations {
				want := files.Judge(&whole, states, path, access)
				if byNameAlone := want.Rule == files.RuleSecretFiles && !isMarked(states, path); byNameAlone &&
					(operation == "file-write-data" || !files.EnvFile(path)) {
					continue // A build may write an env file, and use a key that it has made.
				}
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

// session is a policy to ask about.
type session struct {
	*testing.T
	policy.Policy
	states files.PathStates
}

func newSession(t *testing.T) *session {
	s := &session{T: t, states: files.PathStates{
		Protected: []string{project + "/sub/.git/hooks"},
		Hidden:    []string{project + "/app/server.key"},
		Visible:   []string{project + "/.env.test", project + "/web/.env"},
	}}
	s.Dirs = policy.Dirs{Home: "/Users/me", Work: project}
	s.Files.Grants = []policy.Grant{
		{Path: "/Users/me/.tool-versions", Access: policy.Read, Rule: policy.RuleTools},
		{Path: project, Access: policy.Read | policy.Write, Rule: policy.RuleRepository, Dir: true},
	}
	return s
}

func (s *session) profile() []form {
	text := Profile(&s.Policy, s.states, 4000)
	lint(s.T, text)
	return compile(s.T, text)
}

func (s *session) want(allowed bool, operation string, subjects ...string) {
	s.Helper()
	for _, subject := range subjects {
		if allows(s.profile(), operation, subject) != allowed {
			s.Errorf("%s on %s: want allowed = %t", operation, subject, allowed)
		}
	}
}

func TestTheEvaluatorLetsASpecificOperationBeatAWildcard(t *testing.T) {
	profile := compile(t, `(deny default) (import "x") (allow file-read-data (subpath "/a")) (deny file-read* (subpath "/"))`+"\n")
	if !allows(profile, "file-read-data", "/a/b") ||
		allows(profile, "file-read-xattr", "/a/b") || !allows(profile, "file-read-metadata", "/c") {
		t.Error("a later wildcard has overridden a specific rule, or the import")
	}
}

func TestOtherProcessesStayClosed(t *testing.T) {
	s := newSession(t)
	s.want(false, "process-info-pidinfo", "others")
	s.want(true, "process-info-pidinfo", "self", "same-sandbox")
	s.want(false, "sysctl-read", "kern.procargs", "kern.procargs2.123", "net.link.generic")
	s.want(true, "sysctl-read", "hw.ncpu", "kern.osrelease", "kern.proc.pid.1")
	s.want(false, "ipc-posix-shm-read-data", "/another-app")
	s.want(true, "ipc-posix-shm-write-create", "/psm_1a2b")
	s.want(false, "user-preference-read", "com.tinyspeck.slackmacgap")
}

func TestServicesOpenByList(t *testing.T) {
	s := newSession(t)
	s.want(true, "mach-lookup", "com.apple.trustd.agent",
		"com.apple.SecurityServer", "com.apple.system.opendirectoryd.libinfo")
	s.want(false, "mach-lookup", "com.apple.pasteboard.1",
		"com.apple.securityd.xpc", "com.apple.secd", "com.apple.security.keychaind",
		"com.apple.dnssd.service", "com.apple.nsurlsessiond",
		"2BUA8C4S2C.com.1password.browser-helper", "com.apple.appsleep",
		"com.apple.coreservices.launchservicesd")
	s.want(false, "lsopen", "")
	s.Allow = policy.Allow{Clipboard: true, Browser: true, CacheExec: []string{"Cypress"}}
	s.want(true, "mach-lookup", "com.apple.pasteboard.1", "com.apple.coreservices.launchservicesd")
	s.want(true, "mach-register", "com.electron.cypress.MachPortRendezvousServer.1")
}

func TestTemporaryFoldersOpenByList(t *testing.T) {
	const temp = "/private/var/folders/ab/cdef/T"
	s := newSession(t)
	s.want(false, "file-write-data", temp+"/xcrun_db", "/private/tmp/x", "/private/var/folders/ab/cdef/C/clang/x")
	s.want(false, "file-read-data", temp+"/", temp+"/com.example.app/draft", "/private/tmp/x")
	s.want(true, "open(new)", temp+"/tmp.Ab12/x", "/private/var/tmp/sh-thd-123")

	s.Files.Grants = append(s.Files.Grants, policy.Grant{
		Path: temp + "/tmp.Ab12/a/b", Access: policy.Read, Rule: "allow.read", Dir: true,
	})
	s.want(false, "file-write-unlink", temp+"/tmp.Ab12/a/")
	s.want(true, "file-read-data", temp+"/tmp.Ab12/a/b/c")

	s.Allow.TmpExec = true
	s.want(true, "open(new)", "/private/tmp/x")
	s.want(false, "file-write-unlink", temp+"/tmp.Ab12/a/")
}

func TestPinnedFoldersStayWritable(t *testing.T) {
	s := newSession(t)
	s.want(false, "file-write-unlink", project+"/", project+"/sub/", project+"/sub/.git/", project+"/app/")
	s.want(false, "file-link", "/Users/me/.tool-versions",
		"/Users/me/.ssh/id_ed25519", project+"/sub/.git/hooks/pre-push")
	s.want(true, "file-link", project+"/README.md")
	s.want(true, "access(W_OK)", project+"/", project+"/app/")
	s.want(true, "file-write-unlink", project+"/sub/.git/index")
	s.want(true, "file-read-data", "/Users/me/bla\u030a bær (1)/README.md")
}

func TestBuildsCanMakeKeysAndEnvFiles(t *testing.T) {
	s := newSession(t)
	s.want(true, "open(new)", project+"/.env", project+"/build/test.jks")
	s.want(true, "file-read-data", project+"/build/test.jks", project+"/web/.env", project+"/.worktrees/x/.env.test")
	for _, operation := range []string{"file-read-data", "file-link", "file-clone", "file-write-unlink"} {
		s.want(false, operation, project+"/.env", project+"/new/.ENV.local", project+"/app/server.key")
	}
}

func TestADeniedPathIsDeniedInAnyCase(t *testing.T) {
	s := newSession(t)
	s.Files.Deny = []policy.Deny{{Pattern: project + "/conf/rå*.yaml"}}
	s.want(false, "file-read-data", project+"/conf/rå1.yaml", project+"/Conf/RÅ1.YAML", project+"/conf/ra\u030a1.yaml")
	s.want(true, "file-read-data", project+"/conf/ra1.yaml")
}

func TestTheFoldersAboveCanBeSearchedForSettings(t *testing.T) {
	s := newSession(t)
	s.want(true, "file-read-data", "/Users/", "/Users/me/", "/Users/me/.claude/", "/Users/me/.tool-versions")
	s.want(false, "file-read-data", "/Users/me/.ssh/", "/Users/me/.claude/.credentials.json", "/Users/other/")
	s.want(true, "file-read-metadata", "/Users/me/Library/Caches/cplt/")
	s.Files.Grants = append(s.Files.Grants, policy.Grant{
		Path: "/Users/me/.nvm", Access: policy.Read, Rule: policy.RuleTools, Dir: true,
	})
	for name, want := range map[string]bool{
		".npmrc": true, ".cargo/config.toml": true, ".tool-versions": false, ".nvm/nvm.sh": false,
	} {
		if looksAbsent(s.profile(), "/Users/me/"+name) != want {
			t.Errorf("~/%s: want absent = %t", name, want)
		}
	}
}

func TestOnlyTheGateAndGrantedPortsAreReached(t *testing.T) {
	s := newSession(t)
	s.Net = policy.Net{Localhost: []uint16{5432}, Ports: []uint16{1521}}
	const connect = "network-outbound"
	s.want(true, connect, "localhost:4000", "localhost:5432", "db.example:1521")
	s.want(false, connect, "localhost:1521", "mapped:1521",
		"localhost:8080", "example.com:443", "/private/var/run/mDNSResponder")
	s.Allow.LocalhostAny = true
	s.want(true, connect, "localhost:8080")
	s.Net.Forced = true
	s.want(false, connect, "localhost:8080", "db.example:1521")
	s.want(true, connect, "localhost:5432")
	if text := Profile(&s.Policy, s.states, 0); strings.Contains(text, "localhost:0") {
		t.Error("a profile without a gate names port 0")
	}
}

func TestTheProfileBearsTheSessionsMarker(t *testing.T) {
	const marker = "__CPLT_SESSION=/private/var/tmp/cplt-AB12"
	command := warden.Command{Path: "agent", Args: []string{"agent"}, Confinement: warden.Confinement{Marker: marker}}
	if err := confine(t, "echo started", &command); err != nil {
		t.Fatal(err)
	}
	lint(t, command.Args[2])
	profile := compile(t, command.Args[2])
	if !allows(profile, "mach-lookup", marker) || allows(profile, "mach-lookup", marker+"0") {
		t.Error("the warden could not tell the session's processes from others")
	}
}

func TestTheEnvironmentSuitsAMac(t *testing.T) {
	command := warden.Command{
		Path: "agent", Args: []string{"agent"}, Env: []string{"GODEBUG=a=1", "JAVA_TOOL_OPTIONS=-Da"},
	}
	if err := confine(t, "echo started", &command); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		"GODEBUG=x509sslcertoverrideplatform=1,a=1", "JAVA_TOOL_OPTIONS=-Da -Djava.net.preferIPv4Stack=true",
		"xcrun_db=/scratch/xcrun_db",
	} {
		if !slices.Contains(command.Env, want) {
			t.Errorf("%s is not in %q", want, command.Env)
		}
	}
}

// confine has a script stand in for sandbox-exec.
func confine(t *testing.T, script string, command *warden.Command) error {
	dir := t.TempDir()
	kernel := Kernel{Program: filepath.Join(dir, "sandbox-exec")}
	if err := os.WriteFile(kernel.Program, []byte("#!/bin/sh\n"+script), 0o700); err != nil {
		t.Fatal(err)
	}
	p := &policy.Policy{Dirs: policy.Dirs{State: dir, Home: dir}}
	folder := backend.Folder{Host: dir, Scratch: "/scratch"}
	_, err := kernel.Confine(command, backend.Session{Policy: p, Folder: folder}, files.PathStates{}, 4000)
	return err
}

func TestTheLaunchStopsUnlessTheProbeHolds(t *testing.T) {
	for script, want := range map[string]string{
		`shift 2; exec "$@"`:                         "let a denied file be read",
		`echo sandbox_apply: not permitted; exit 71`: "would not start (sandbox_apply",
		`echo unbound variable: x; exit 65`:          "did not accept the profile",
		`shift 2; exec "$1" "$2" "$3" /nowhere`:      "",
	} {
		command := warden.Command{Path: "/a=b/agent", Args: []string{"agent", "-p", "hi"}}
		err := confine(t, script, &command)
		switch {
		case want == "" && (err != nil || filepath.Base(command.Path) != "sandbox-exec" ||
			!slices.Equal(command.Args[7:], []string{"/a=b/agent", "-p", "hi"})):
			t.Errorf("a holding probe gave %v and %q", err, command.Args)
		case want != "" && (err == nil || !strings.Contains(err.Error(), want)):
			t.Errorf("%s: got %v, want %q", script, err, want)
		}
	}
}
