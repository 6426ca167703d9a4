package git

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"cplt/classify/git/gitline"
	"cplt/policy"
)

// Every local branch has diverged from every remote one, so git sends an
// update of an existing ref only by force. The remotes decline all they are sent.
const pushFixture = `
git init -q -b main seed && cd seed && git commit -q --allow-empty -m theirs
git branch feat && git branch gone && git branch rel/1 && git branch other
cd .. && git init -q -b main feat && cd feat
for remote in origin fork; do
	git clone -q --bare ../seed ../$remote.git && git -C ../$remote.git config receive.denyDeleteCurrent ignore
	ln -s "$(which false)" ../$remote.git/hooks/pre-receive
	git remote add $remote "$(dirname "$PWD")/$remote.git" && git fetch -q $remote
done
git remote set-head origin main
git commit -q --allow-empty -m ours
for branch in feat topic fresh rel/1 rel/2; do git branch $branch; done
git branch -qu origin/main main && git branch -qu origin/feat feat && git branch -qu origin/main topic
git symbolic-ref refs/heads/link refs/heads/main
git tag light && git tag -am note v1
for branch in main topic fresh; do cp -R . ../$branch && git -C ../$branch switch -q $branch; done
cp -R . ../detached && git -C ../detached switch -q --detach && git switch -q feat`

func randomPush(r *rand.Rand) []string {
	pick := func(words string) []string {
		choices := strings.Split(words, "|")
		return strings.Fields(choices[r.IntN(len(choices))])
	}
	args := pick("-C feat|-C main|-C topic|-C fresh|-C detached|-C main -C ../feat|--git-dir topic/.git|--git-dir=main/.git")
	for range r.IntN(3) {
		args = append(args, "-c", pick("push.default=upstream|push.default=current|push.default=matching|push.default=tracking|" +
			"push.autoSetupRemote|push.followTags=yes|remote.pushDefault=fork|branch.feat.pushRemote=fork|remote.origin.mirror=true|" +
			"remote.origin.push=HEAD|remote.origin.push=+refs/heads/*:refs/heads/rel/*|remote.origin.push=refs/heads/feat:refs/heads/main")[0])
	}
	var groups [][]string
	for range r.IntN(3) {
		groups = append(groups, pick("-f|--force|-vf|-d|--del|--all|--al|--mirror|--mir|--tags|--ta|--prune|--pru|--follow-tags|--no-follow|"+
			"--force-with-lease|--force-with-lease=feat|--force-w|--no-force|--no-force-with-lease|--no-verify|--no-thin|-4|-u|--repo=fork|--repo fork|"+
			"--recurse-submodules no|--receive-pack git-receive-pack|--dry-run --no-dry"))
	}
	if r.IntN(5) > 0 {
		operands := pick("origin|origin|fork")
		for range r.IntN(3) {
			spec := pick("HEAD|@|main|feat|topic|fresh|link|heads/feat|refs/heads/main|v1|light|tag v1|:|:gone|:main|:refs/heads/feat|gone|" +
				"HEAD:main|@:new|feat:heads/main|feat:feature/main|HEAD~0:refs/heads/other|HEAD^{commit}:other|v1:v2|topic:refs/tags/t|feat:refs/for/main|" +
				"refs/heads/*|refs/heads/*:refs/heads/*|refs/heads/rel/*:refs/heads/rel/*|refs/heads/f*:refs/heads/x/*|refs/heads/*:refs/heads/* ^refs/heads/main")
			if r.IntN(4) == 0 && spec[0] != "tag" {
				spec[0] = "+" + spec[0]
			}
			operands = append(operands, spec...)
		}
		groups = slices.Insert(groups, r.IntN(len(groups)+1), operands)
	}
	return slices.Concat(args, []string{"push", "--porcelain"}, slices.Concat(groups...))
}

// outcome is what both sides can tell of an update: force shows only on a ref that exists.
func outcome(remote, ref string, deleted, forced bool) string {
	switch exists := slices.Contains(strings.Fields("main feat gone rel/1 other"), strings.TrimPrefix(ref, heads)); {
	case deleted:
		ref += " deleted"
	case forced && exists:
		ref += " forced"
	}
	return filepath.Base(remote) + " " + ref
}

func TestPredictionsMatchRealGit(t *testing.T) {
	root := t.TempDir()
	run := func(name string, args ...string) (string, error) {
		cmd := exec.Command(name, args...)
		cmd.Dir, cmd.Env = root, []string{
			"PATH=" + os.Getenv("PATH"), "HOME=" + root, "GIT_CONFIG_NOSYSTEM=1",
			"GIT_AUTHOR_NAME=t", "GIT_COMMITTER_NAME=t", "EMAIL=t@example.com",
		}
		out, err := cmd.Output()
		return string(out), err
	}
	if _, err := run("sh", "-ec", pushFixture); err != nil {
		t.Fatal(err)
	}
	var answers sync.Map
	call := Call{Dir: root, Ask: func(_ string, line gitline.Line, args ...string) string {
		args = slices.Concat(line.Options, args)
		answer, _ := answers.LoadOrStore(strings.Join(args, " "),
			sync.OnceValue(func() string { out, _ := run("git", args...); return out }))
		return answer.(func() string)()
	}}

	var compared atomic.Int32
	var workers sync.WaitGroup
	for seed := range uint64(4) {
		workers.Go(func() {
			r := rand.New(rand.NewPCG(seed, 1))
			for compared.Load() < 1000 && !t.Failed() {
				args := randomPush(r)
				out, _ := run("git", args...)
				header, table, _ := strings.Cut(out, "\n")
				remote, reached := strings.CutPrefix(header, "To ")
				if !reached {
					continue // Git rejected the line.
				}
				var want, got []string
				for row := range strings.Lines(table) {
					if fields := strings.Split(row, "\t"); len(fields) == 3 {
						colon := strings.LastIndexByte(fields[1], ':')
						deleted := colon == 0 || fields[1][:colon] == "(delete)"
						want = append(want, outcome(remote, fields[1][colon+1:],
							deleted, !strings.Contains(fields[2], "non-fast-forward")))
					}
				}
				line := gitline.Parse(args)
				p, err := parsePush(line.Args)
				c := readCheckout(call, line, ReadConfig(call.Ask, root, line))
				for _, u := range c.predict(p, protected(policy.Remote{}, RefUpdate{})).sorted() {
					got = append(got, outcome(c.pushURLs(c.remote(p))[0], u.Ref, u.Delete, u.Force))
				}
				slices.Sort(want)
				slices.Sort(got)
				if err != nil || !slices.Equal(got, want) {
					t.Errorf("git %s\npredicted %q, %v\ngit did   %q\n%s", strings.Join(args, " "), got, err, want, out)
				}
				compared.Add(1)
			}
		})
	}
	workers.Wait()
}
