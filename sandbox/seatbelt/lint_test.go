package seatbelt

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// These are the words that profiles known to compile on Macs use. One that is not here needs such a source.
var (
	knownOperations = strings.Fields(`
		default file-clone file-ioctl file-link file-map-executable file-read* file-read-data file-read-metadata
		file-test-existence file-write* file-write-create file-write-data file-write-unlink
		iokit-open-user-client ipc-posix-sem ipc-posix-shm* lsopen mach-lookup mach-register network-bind
		network-inbound network-outbound process-exec process-fork process-info* process-info-listpids
		process-info-pidinfo pseudo-tty signal syscall* sysctl-read sysctl-write system-socket
		user-preference-read`)
	knownFilters = strings.Fields(`extension global-name global-name-regex ipc-posix-name-prefix literal local
		preference-domain regex remote require-all require-any require-not socket-domain subpath sysctl-name
		sysctl-name-prefix target vnode-type with`)

	escaped      = regexp.MustCompile(`\\[^0-9A-Za-z]`)
	otherDialect = regexp.MustCompile(`\(\?|\{[0-9]|\\|[*+]\?|\[\[:`)
	address      = regexp.MustCompile(`^(localhost|\*):([1-9][0-9]*|\*)$`)
)

// Apple's compiler packs one rule's filters into an object of at most 65,535 bytes, and reads a string into a buffer.
const maxRule, maxString = 32 << 10, 1023

func lint(t *testing.T, text string) {
	t.Helper()
	for _, fault := range faults(t, text) {
		t.Error(fault)
	}
}

func faults(t *testing.T, text string) (found []string) {
	check := func(ok bool, fault, word string) {
		if !ok {
			found = append(found, fmt.Sprintf("%s: %.80q", fault, word))
		}
	}
	for line := range strings.Lines(text) {
		check(len(line) <= maxRule, "too long a rule", line)
	}
	var checkFilter func(f form)
	checkFilter = func(f form) {
		kind := f.list[0].text
		check(slices.Contains(knownFilters, kind) && len(f.list) > 1, "unknown filter", kind)
		for _, argument := range f.list[1:] {
			check(len(argument.text) <= maxString, "too long a string", argument.text)
			switch {
			case argument.list != nil:
				checkFilter(argument)
			case strings.HasSuffix(kind, "regex"):
				_, err := regexp.CompilePOSIX(argument.text)
				check(err == nil && !otherDialect.MatchString(escaped.ReplaceAllString(argument.text, "x")),
					"bad pattern", argument.text)
			case argument.quoted && (kind == "local" || kind == "remote"):
				check(address.MatchString(argument.text), "bad address", argument.text)
			case kind == "subpath":
				check(filepath.IsAbs(argument.text) && filepath.Clean(argument.text) == argument.text,
					"bad path", argument.text)
			}
		}
	}
	for _, rule := range parse(t, text) {
		if action := rule.list[0].text; action == "version" || action == "import" {
			continue
		}
		for _, part := range rule.list[1:] {
			if part.list != nil {
				checkFilter(part)
			} else {
				check(slices.Contains(knownOperations, part.text), "unknown operation", part.text)
			}
		}
	}
	return found
}

func TestTheLintFindsWhatAMacRefuses(t *testing.T) {
	for rule, want := range map[string]string{
		`(allow file-raed*)`:                                                "unknown operation",
		`(allow file-read* (sub-path "/a"))`:                                "unknown filter",
		`(allow file-read* (subpath "/a/"))`:                                "bad path",
		`(allow file-read* (regex "(?:a)"))`:                                "bad pattern",
		`(allow file-read* (regex "a{2}"))`:                                 "bad pattern",
		`(allow network-outbound (remote ip "127.0.0.1:80"))`:               "bad address",
		"(allow file-read*" + strings.Repeat(` (literal "/a")`, 5000) + ")": "too long a rule",
	} {
		if got := faults(t, rule+"\n"); len(got) != 1 || !strings.HasPrefix(got[0], want) {
			t.Errorf("%.50s: got %q, want %s", rule, got, want)
		}
	}
}

func TestManyRepositoriesMakeNoLargeRule(t *testing.T) {
	s := newSession(t)
	for i := range 150 {
		dir := fmt.Sprint(project, "/service-", i)
		s.states.Protected = append(s.states.Protected, dir+"/.git/hooks", dir+"/.git/config")
		s.states.Hidden = append(s.states.Hidden, dir+"/.env")
		s.states.Visible = append(s.states.Visible, dir+"/.env.test", dir+"/test.key", dir+"/web/.env")
	}
	s.want(false, "file-read-data", project+"/service-149/.env")
}

// The golden profiles come from a Mac's tables and a home with a Mac's folders in it.
func TestTheGoldenProfiles(t *testing.T) {
	const library = "/Users/me/Library"
	for _, preset := range []string{"strict", "standard", "permissive", "full-trust"} {
		text, err := os.ReadFile("../../testdata/profiles/" + preset + ".sb")
		if err != nil {
			t.Fatal(err)
		}
		lint(t, string(text))
		profile := compile(t, string(text))
		for _, c := range []struct {
			path        string
			read, write bool
		}{
			{"/Users/me/src/A/README.md", true, true},
			{"/Users/me/src/A/.git/hooks/pre-commit", true, false},
			{"/Users/me/src/B/README.md", false, false},
			{library + "/Caches/copilot/pkg/index.js", false, false},
			{library + "/Caches/Homebrew/x", false, false},
			{library + "/Caches/com.apple.Safari/x", false, false},
			{library + "/Caches/ms-playwright/chromium-1200/x", true, false},
			{library + "/Keychains/login.keychain-db", false, false},
			{library + "/Application Support/fnm/x", true, false},
			{library + "/Java/JavaVirtualMachines/x", true, false},
			{library + "/pnpm/pnpm", true, false},
			{"/Users/me/.cache/opencode/bin/x", false, false},
			{"/Library/Keychains/System.keychain", false, false},
			{"/Library/Preferences/com.apple.dt.Xcode.plist", true, false},
			{"/Library/Application Support/ClaudeCode/managed-settings.json", true, false},
			{"/private/etc/apache2/mime.types", true, false},
		} {
			read := allows(profile, "file-read-data", c.path)
			write := allows(profile, "open(new)", c.path)
			if read != c.read || write != c.write {
				t.Errorf("%s: %s has read = %t and write = %t", preset, c.path, read, write)
			}
		}
	}
}
