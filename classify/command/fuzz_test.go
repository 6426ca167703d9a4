package command

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"cplt/classify/git/gitline"
	"cplt/classify/shell"
	"cplt/policy"
	"cplt/policy/display"
)

// fuzzJudge judges in a checkout of o/a on main, where git and gh have one alias, x.
func fuzzJudge(alias string) Judge {
	const url, id = "https://github.com/o/a.git", "github.com/o/a"
	return Judge{
		Learned: func() policy.Learned { return policy.Learned{} }, Foretells: true,
		Policy: &policy.Policy{
			Repos: []policy.Repo{{Checkout: policy.Checkout{Root: "/a"},
				Remotes: []policy.Remote{{Name: "origin", URL: url, PushURL: url, ID: id, PushID: id}}}},
			Guards: policy.Guards{
				GH:  policy.GHGuard{ScopeCheck: true, Hosts: []string{"github.com"}},
				Git: policy.GitGuard{PreventPush: true, PreventForcePush: true, DefaultBranchOnly: true},
			},
		},
		Git: func(_ string, _ gitline.Line, args ...string) string {
			return map[string]string{
				"config":       "remote.origin.url\n" + url + "\x00alias.x\n" + alias + "\x00",
				"for-each-ref": "refs/heads/feat   \nrefs/heads/main  *\nrefs/remotes/origin/main   \n",
				"rev-parse":    "/a\n",
			}[args[0]]
		},
		Getenv:   func(string) string { return "" },
		GHAlias:  func(name string) string { return map[string]string{"x": alias}[name] },
		ReadFile: func(string) ([]byte, error) { return nil, errors.ErrUnsupported },
	}
}

// fuzzProgram checks that every refusal explains itself, and that quoting a
// command into a shell does not change whether it passes.
func fuzzProgram(f *testing.F, programs string, seeds ...string) {
	for _, seed := range seeds {
		f.Add("x", seed)
		f.Add(seed, "x a")
	}
	f.Fuzz(func(t *testing.T, alias, words string) {
		for program := range strings.FieldsSeq(programs) {
			judge := fuzzJudge(alias)
			argv := slices.Insert(strings.Split(words, " "), 0, program)
			direct := judge.Program(shell.Command{Argv: argv, Dir: "/a"})
			if !direct.Passes() &&
				(direct.Rule == "" || direct.Reason == "" || strings.Count(direct.Message(), "\n") != 3) {
				t.Errorf("%q is refused with %q", argv, direct.Message())
			}
			if display.Text(words) != words {
				continue
			}
			quoted := judge.Line(shell.Command{Argv: []string{"sh", "-c", display.Shell(argv...)}, Dir: "/a"})
			if quoted.Passes() != direct.Passes() {
				t.Errorf("%q: %+v, but through a shell %+v", argv, direct, quoted)
			}
		}
	})
}

func FuzzGit(f *testing.F) {
	fuzzProgram(f, "git", "-C . -c a=b push -uf origin +HEAD:main",
		"push --prune --follow-tags origin refs/*:refs/* ^x tag v", "subtree -P a push origin b", "!git push")
}

func FuzzGH(f *testing.F) {
	fuzzProgram(f, "gh", "-R o/b pr new -dt $1", "pr close https://github.com/o/a/pull/1 -d=false",
		"api -XPUT repos/{owner}/a", "api graphql -F a[b][]=1 -f query={a}", "!gh pr merge")
}

func FuzzNPM(f *testing.F) {
	fuzzProgram(f, "npm npx pnpm pnpx yarn", "i -gD --no-ignore-scripts x", "--tag=a pub",
		"exec -- pnpm -F a publish", "workspace a global add", "--config.ignore-scripts false")
}

func FuzzShell(f *testing.F) {
	f.Add(`a=1; cd ~/x && env -C y -u a timeout 1 sh -c 'rm -r "$@"' sh $a`)
	f.Add("curl x | sudo bash -s <<E\nkubectl -n a delete $(b `c`)\nE\nfind . -exec eval x \\;")
	f.Add("0&0\x80")
	f.Add("f() { export a=(1) b+=2; }; for i in a; do bash <(wget x) <<< y; done")
	f.Fuzz(func(t *testing.T, script string) {
		for _, name := range []string{"bash", "zsh"} {
			// What comes later in a script cannot hide what came first.
			v := fuzzJudge("").Line(shell.Command{Argv: []string{name, "-c", "npm publish;\n" + script}})
			if v.Passes() {
				t.Errorf("%q hides a refusal", script)
			}
		}
	})
}
