package config

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"cplt/policy"
)

func TestEditsKeepTheLayout(t *testing.T) {
	for _, c := range []struct{ before, edit, after string }{
		{"", "+allow.ports 1 2 1", "[allow]\nports = [1, 2]\n"},
		{"# c", "+sandbox.quiet true", "# c\n\n[sandbox]\nquiet = true\n"},
		{"[sandbox]\nquiet  =  false # why\n", "+sandbox.quiet true", "[sandbox]\nquiet  =  true # why\n"},
		{"[allow]\n  read = []\n\n# next\n[deny]\n", "+allow.ports 1",
			"[allow]\n  read = []\n  ports = [1]\n\n# next\n[deny]\n"},
		{"[allow]\r\nports = [\r\n  1 # a\r\n]\r\n", "+allow.ports 2",
			"[allow]\r\nports = [\r\n  1, # a\r\n  2,\r\n]\r\n"},
		{"[allow]\nports = [\n  1, # a\n  2,\n  3,\n]\n", "-allow.ports 1 2", "[allow]\nports = [\n  # a\n  3,\n]\n"},
		{"allow.ports = [1, 2, 3]", "-allow.ports 3", "allow.ports = [1, 2]"},
		{"allow.ports = 1", "+allow.read /a\"b", "allow.ports = 1\nallow.read = [\"/a\\\"b\"]\n"},
		{"allow = { ports = [1] }", "+allow.localhost 2", "allow = { localhost = [2], ports = [1] }"},
		{"[sandbox]\ngh_proxy = false\n", "+gh_guard.enabled true", "[sandbox]\ngh_proxy = true\n"},
		{"[allow]\n# why\nports = [1]\nread = []\n", "-allow.ports", "[allow]\n# why\nread = []\n"},
		{"[sandbox]\nrepo_dirs = ['/a']\n", "-sandbox.repo_dirs", "[sandbox]\n"},
		{"[sandbox]\npreset = 'strikt'\n", "+sandbox.preset STRICT", "[sandbox]\npreset = \"strict\"\n"},
	} {
		words := strings.Fields(c.edit[1:])
		e, err := NewEditor("f", policy.LayerGlobal, []byte(c.before))
		if err == nil && c.edit[0] == '+' {
			err = e.Set(named(words[0]), "", words[1:]...)
		} else if err == nil {
			err = e.Unset(named(words[0]), words[1:]...)
		}
		if err != nil || string(e.Bytes()) != c.after {
			t.Errorf("%q after %s is %q, %v", c.before, c.edit, e.Bytes(), err)
		}
	}
}

var layouts = []string{
	"",
	"# c1\n[allow] # c2\nports = [ # c3\n  1, # c4\n  2 # c5\n] # c6\n\n# c7\n[git_guard]\nmode = 'warn'",
	"# c1\r\nallow.ports = [1,2,]\r\nsandbox.quiet = false # c2\r\n[[git_guard.allow_push]]\r\nremote = 'r1'\r\n# c3\r\n",
	"allow = { ports = [1], localhost = 2 } # c1\ngit_guard = { allow_push = [{ remote = 'r1' }, { remote = 'r2' }] }\nsandbox = {}\n",
	"[proxy.subscriptions]\nrefresh = 'manual'\n[ALLOW]\nPorts = [1\n, 2\n, 3]\n[[git_guard.allow_push]] # c1\n# c2\nremote = 'r3' # c3\n",
	"git_guard.mode = 'warn'\n[proxy]\nsubscriptions.refresh = 'manual'\n",
}

// Random edits must leave the values that a plain map predicts, and every comment.
func TestRandomEdits(t *testing.T) {
	choices := [][]string{
		{"allow.ports", "1", "2", "3"}, {"allow.localhost", "1", "2"}, {"deny.paths", "/a", `/"b"\`, "/å #"},
		{"sandbox.quiet", "true", "false"}, {"git_guard.mode", "warn", "audit"}, {"proxy.port", "1", "2"},
		{"proxy.subscriptions.refresh", "daily"}, {"git_guard.allow_push", "remote=r1", "remote=r2", "remote=r3"},
	}
	comments := regexp.MustCompile(`# c\d`)
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		start := layouts[random.IntN(len(layouts))]
		want := valuesOf(mustParse(t, policy.LayerGlobal, start))
		e, _ := NewEditor("f", policy.LayerGlobal, []byte(start))
		for range 15 {
			choice := choices[random.IntN(len(choices))]
			key := named(choice[0])
			value := choice[1+random.IntN(len(choice)-1)]
			before := string(e.Bytes())
			rest := slices.DeleteFunc(want[key.Name], func(v string) bool { return v == value })
			var err error
			action := random.IntN(5)
			switch {
			case action == 0:
				err, rest = e.Unset(key), nil
			case action == 1:
				err = e.Unset(key, value)
			case key.IsList():
				err = e.Set(key, "", value)
				rest = slices.Sorted(slices.Values(append(rest, value)))
			default:
				err, rest = e.Set(key, "", value), []string{value}
			}
			if want[key.Name] = rest; len(rest) == 0 {
				delete(want, key.Name)
			}
			after := string(e.Bytes())
			if err != nil || !reflect.DeepEqual(valuesOf(mustParse(t, policy.LayerGlobal, after)), want) ||
				!slices.Equal(comments.FindAllString(after, -1), comments.FindAllString(start, -1)) {
				t.Fatalf("seed %d, action %d on %s %s: %v\n%s\n-- became --\n%s",
					seed, action, key.Name, value, err, before, after)
			}
		}
	}
}

func FuzzParseAndEdit(f *testing.F) {
	for _, layout := range layouts {
		f.Add(layout)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, invalid := Parse("f", policy.LayerGlobal, []byte(text))
		e, err := NewEditor("f", policy.LayerGlobal, []byte(text))
		ports := named("allow.ports")
		if err != nil || e.Unset(ports, "1") != nil || e.Set(ports, "", "7") != nil || invalid != nil {
			return
		}
		got := mustParse(t, policy.LayerGlobal, string(e.Bytes())).Values(ports.Name)
		if !slices.Contains(got, "7") || slices.Contains(got, "1") {
			t.Errorf("%q became %q", text, e.Bytes())
		}
	})
}

func BenchmarkParse(b *testing.B) {
	for _, entries := range []int{10, 10000} {
		text := "[deny]\npaths = [\n" + strings.Repeat("  \"some/secret/path\",\n", entries) + "]\n"
		b.Run(fmt.Sprint(entries), func(b *testing.B) {
			for b.Loop() {
				Merge(mustParse(b, policy.LayerRepo, text))
			}
		})
	}
}
