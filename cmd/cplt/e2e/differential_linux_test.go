package e2e

import (
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cplt/classify/git"
	"cplt/policy"
	"cplt/policy/repo"
	"cplt/sandbox/sandboxtest"
)

var seeds = flag.Int("seeds", 6, "how many random sequences are run both plainly and in a session")

// twinFixture has branches that differ in their hooks, .cplt.toml, denied files and secret files.
const twinFixture = `
git branch -qD feat
mkdir .husky api conf vault
printf '#!/bin/sh\n' > .husky/pre-commit; chmod +x .husky/pre-commit
printf '[deny]\npaths = ["vault", "conf/*.yaml"]\n' > .cplt.toml
for f in app.c api/main.c conf/prod.yaml conf/open.json vault/a; do seq 9 > $f; done
echo PORT=1 > .env; echo .env.local > .gitignore
git add -A; git commit -qm base
git switch -qc hooks; echo '# hooks' | tee -a .husky/pre-commit .cplt.toml >> app.c; cp .husky/pre-commit .husky/pre-push
git add -A; git commit -qm hooks
git switch -qc denied main; echo denied | tee -a conf/prod.yaml vault/a > vault/b; echo PORT=2 > .env; git add -A; git commit -qm denied
git switch -qc bare main; git rm -qr .husky vault conf/prod.yaml .env; git commit -qm bare
git switch -qc other main; echo other >> api/main.c; git commit -qam other
git switch -q main; echo '# main' | tee -a .husky/pre-commit conf/prod.yaml >> README.md; git commit -qam main
git config core.hooksPath .husky
git config alias.sw switch; git config alias.save '!git add -A && git commit -qm saved'; git config alias.wipe '!git reset -q --hard'
echo KEY=made-up > api/.env.local
cp -a . ../twin; echo .env.local >> ../twin/.git/info/exclude; git -C ../twin status -s`

const twinEnv = "export GIT_AUTHOR_DATE=2020-01-01T00:00Z GIT_COMMITTER_DATE=2020-01-01T00:00Z GIT_EDITOR=true; "

// In a command, @ stands for a branch and # for the number of the step.
var (
	agentCommands = []string{
		"echo # >> app.c", "echo # >> README.md", "echo # > new#",
		"rm -f app.c", "mv api server", "git mv api server", "git mv server api",
		"git add -A", "git add -u", "git commit -qm #", "git commit -qam #",
		"git commit -qam # --amend", "git save", "git wipe",
		"git switch -q @", "git switch -q @", "git sw -q @",
		"git checkout -qf @", "git switch -qc new#", "git checkout -q @ -- .",
		"git merge -q @", "git merge -q @", "git merge -q --squash @",
		"git merge --abort", "git pull -q --no-rebase . @",
		"git rebase -q @", "git rebase -q --autostash @", "git rebase --abort", "git add -A; git rebase --continue",
		"git cherry-pick @", "git cherry-pick -n @", "git cherry-pick --abort",
		"git revert HEAD", "git checkout -q --theirs .",
		"git reset -q", "git reset -q HEAD~", "git reset -q --soft HEAD~",
		"git reset -q --hard", "git reset -q --hard @",
		"git stash -q", "git stash -qu", "git stash pop -q",
		"git restore .", "git restore -s @ -SW .", "git clean -qfd",
		"git rm -qrf .husky", "git rm -q --cached conf/prod.yaml", "git diff HEAD @ | git apply",
		`"$REAL" switch -q @`, `"$REAL" merge -q @`, `"$REAL" commit -qam #`, `"$(git --exec-path)/git" stash -q`,
	}
	hostCommands = []string{
		"echo '# #' >> .husky/pre-commit", "echo '# #' >> .cplt.toml",
		"echo '#!/bin/sh' > .husky/user#", "echo # >> app.c",
		"cp .cplt.toml saved; echo '# #' >> saved; mv saved .cplt.toml",
		"git reset -q", "git add .husky .cplt.toml", "git commit -qm #",
	}
	// These would meet the user's secret edits, which only one of the two checkouts has.
	hostCommandsWhenClean = []string{
		"git switch -q @", "git merge -q @", "git reset -q --hard", "git add -A", "git reset -q HEAD~",
	}
	twinBranches = []string{"main", "hooks", "denied", "bare", "other"}
)

// twins are a checkout that sessions work in, and a copy in which plain git does the same. The copy lacks
// the user's edits of secret and denied files: it has what a session is shown, which is the index's version.
type twins struct {
	t        *testing.T
	world    *sandboxtest.World
	random   *rand.Rand
	sessions []*sandboxtest.Live
	edits    map[string]string // By name, the user's content that must stay on disk.
	story    []string
}

func TestGitInsideIsPlainGit(t *testing.T) {
	t.Parallel()
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			w := &twins{
				t: t, world: sandboxtest.New(t),
				random: rand.New(rand.NewPCG(uint64(seed), 12)), edits: map[string]string{},
			}
			w.world.Sh(t, twinEnv+twinFixture)
			if w.random.IntN(2) == 0 {
				w.editSecret(w.pick([]string{".env", "conf/prod.yaml", "vault/a"}))
			}
			if w.random.IntN(2) == 0 {
				w.onHost(w.fill(w.pick(hostCommands), 0))
			}
			w.launch()
			for step := 1; step <= 12; step++ {
				w.step(step)
				w.compare()
			}
			for _, s := range w.sessions {
				w.story = append(w.story, "exit: "+s.End())
			}
			w.sessions = nil
			w.compare()
		})
	}
}

func (w *twins) pick(list []string) string { return list[w.random.IntN(len(list))] }

func (w *twins) fill(command string, step int) string {
	number := fmt.Sprint(step)
	return strings.NewReplacer("@", w.pick(twinBranches), "'# #'",
		"'# "+number+"'", "#!", "#!", "#", number).Replace(command)
}

func (w *twins) failf(format string, args ...string) {
	w.t.Helper()
	w.t.Fatalf("%s\n%s\nafter:\n  %s", format, strings.Join(args, "\n---\n"), strings.Join(w.story, "\n  "))
}

func (w *twins) realGit() string { return "REAL=" + sandboxtest.Need(w.t, "git") + "; " }

// launch starts a session, unless a conflict has left .cplt.toml unreadable, or a reset has
// left .env untracked, which a new session takes for the user's own and hides.
func (w *twins) launch() {
	if config, _ := os.ReadFile(w.world.Dir + "/.cplt.toml"); strings.Contains(string(config), "<<<") {
		return
	}
	_, err := os.Stat(w.world.Dir + "/.env")
	if err == nil && w.edits[".env"] == "" && !strings.Contains(gitState(w.t, w.world.Dir), ".env 100644") {
		return
	}
	w.story = append(w.story, "launch")
	s := w.world.Start(w.t)
	s.Sh(twinEnv + w.realGit() + "true")
	w.sessions = append(w.sessions, s)
}

func (w *twins) step(number int) {
	switch roll := w.random.IntN(40); {
	case len(w.sessions) == 0:
		w.launch()
	case roll == 0 && len(w.sessions) == 1:
		w.launch()
	case roll == 1:
		_ = w.sessions[0].Cmd.Process.Kill()
		w.story = append(w.story, "kill -9: "+w.sessions[0].End())
		w.sessions = w.sessions[1:]
	case roll == 2:
		w.editSecret(w.pick([]string{"conf/prod.yaml", "vault/a"}))
	case roll < 6 && len(w.edits) == 0:
		w.onHost(w.fill(w.pick(hostCommandsWhenClean), number))
	case roll < 9:
		w.onHost(w.fill(w.pick(hostCommands), number))
	default:
		w.inSession(w.fill(w.pick(agentCommands), number))
	}
}

func (w *twins) plainly(dir, command string) sandboxtest.Result {
	return w.world.Try(w.t, "set +e; "+twinEnv+w.realGit()+"cd "+dir+"; exec 2>&1; "+command)
}

func (w *twins) editSecret(name string) {
	if w.plainly(".", "test -f "+name+" && git ls-files -s "+name+
		" | grep -q ' 0.' && git diff --quiet -- "+name).Code != 0 {
		return
	}
	w.story = append(w.story, "the user edits "+name)
	w.edits[name] = w.world.Sh(w.t,
		"echo TOKEN=made-up-"+fmt.Sprint(len(w.story))+"-kq83jd72hs9 >> "+name+"; cat "+name)
}

func (w *twins) onHost(command string) {
	w.story = append(w.story, "host: "+command)
	if got, want := w.plainly(".", command), w.plainly("../twin", command); got.Code != want.Code {
		w.failf("the host's command ends differently", got.Stdout, want.Stdout)
	}
}

func (w *twins) inSession(command string) {
	i := w.random.IntN(len(w.sessions))
	w.story = append(w.story, fmt.Sprintf("session %d: %s", i, command))
	got := w.sessions[i].Try(command)
	if strings.Contains(got.Stdout, git.RuleWhole) {
		w.story = append(w.story, "refused")
		w.expectRewrite(command, got.Stdout)
		command, _, _ = strings.Cut(command, ";") // What came before the refusal has run.
		if command != "git add -A" {
			return
		}
		got.Code = 0
	}
	if want := w.plainly("../twin", command); got.Code != want.Code {
		w.failf(fmt.Sprintf("exit %d, and %d from plain git", got.Code, want.Code), got.Stdout, want.Stdout)
	}
}

// expectRewrite holds a refusal to its grounds: plain git would rewrite one of the user's secrets, or fail.
func (w *twins) expectRewrite(command, refusal string) {
	stat := "stat -c '%n %y' " + strings.Join(append(slices.Sorted(maps.Keys(w.edits)), "*/.env.local"), " ")
	trial := "rm -rf ../trial; cp -a ../twin ../trial; cd ../trial; git status -s; before=$(" + stat + "); " +
		"{ " + command + "; } && test \"$before\" = \"$(" + stat + ")\""
	if len(w.edits) == 0 || w.plainly(".", trial).Code == 0 {
		w.failf("refused, though plain git leaves the user's secrets alone", refusal)
	}
}

func (w *twins) compare() {
	for name := range w.edits { // An untracked one is ignored, but in the way.
		w.plainly("../twin", "echo /"+name+" >> .git/info/exclude; git checkout-index -fu "+
			name+" || (cd ../A; cp --parents "+name+" ../twin)")
	}
	if got, want := gitState(w.t, w.world.Dir), gitState(w.t, w.twin()); got != want {
		w.failf("commits or index differ", got, want)
	}
	got, want := treeOf(w.t, w.world.Dir), treeOf(w.t, w.twin())
	for name, content := range w.edits {
		want[name] = "-rw-r--r-- " + content
	}
	for name := range maps.Keys(got) {
		if got[name] != want[name] {
			w.failf(name+" differs", got[name], want[name])
		}
	}
	if len(got) != len(want) {
		w.failf("files are missing", fmt.Sprint(slices.Sorted(maps.Keys(got))),
			fmt.Sprint(slices.Sorted(maps.Keys(want))))
	}
	for _, s := range w.sessions {
		want, _ := w.world.Command("git", "-C", w.twin(), "status", "--porcelain", "-uall").Output()
		if got := s.Try("git status --porcelain -uall").Stdout; got != string(want) {
			w.failf("git status differs", got, string(want))
		}
		search := "cat .env */.env.local conf/*.yaml vault/*"
		if len(w.edits) > 0 {
			search += "; git grep --no-index -h made"
		}
		if seen := s.Try(search).Stdout; strings.Contains(seen, "made-up") {
			w.failf("a secret is readable", seen)
		}
	}
}

func (w *twins) twin() string { return filepath.Join(w.world.Dir, "../twin") }

// gitState lists a checkout's index, its refs, its stashes and what it is in the middle of.
func gitState(t *testing.T, root string) string {
	index, err := repo.ReadIndex(policy.Checkout{Root: root, GitDir: root + "/.git", CommonDir: root + "/.git"})
	if err != nil {
		t.Fatal(err)
	}
	var state []string
	for e := range index.All() {
		state = append(state, fmt.Sprintf("%s %o %x %d %t %t", e.Path,
			e.Mode, e.Hash, e.Stage, e.SkipWorktree, e.AssumeValid))
	}
	for name, content := range treeOf(t, root+"/.git/refs") {
		state = append(state, name+" "+content)
	}
	for _, name := range []string{
		"HEAD", "MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge/onto", "logs/refs/stash", "index.lock",
	} {
		if content, err := os.ReadFile(filepath.Join(root, ".git", name)); err == nil {
			state = append(state, name+" "+string(content))
		}
	}
	slices.Sort(state)
	return strings.Join(state, "\n")
}

// treeOf returns the mode and content of each file in a working tree.
func treeOf(t *testing.T, root string) map[string]string {
	tree := map[string]string{}
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			if name == ".git" {
				return filepath.SkipDir
			}
			return err
		}
		info, err := entry.Info()
		content, _ := os.ReadFile(filepath.Join(root, name))
		tree[name] = info.Mode().String() + " " + string(content)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return tree
}
