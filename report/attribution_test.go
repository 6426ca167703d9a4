package report

import (
	"os"
	"slices"
	"testing"
	"time"

	"cplt/policy"
	"cplt/policy/repo"
)

func subjects(r *Report) (own []string) {
	for _, repo := range r.Repos {
		for _, commit := range repo.History.Commits {
			if !commit.Fetched {
				own = append(own, commit.Subject)
			}
		}
	}
	slices.Sort(own)
	return own
}

func TestAReportListsNoCommitOfAnotherWorktree(t *testing.T) {
	t.Parallel()
	const c = "c() { git -C $1 commit -q --allow-empty -m $2; }; "
	for name, test := range map[string]struct {
		script string
		want   []string
	}{
		"side by side":          {"c . own; c ../w other", []string{"own"}},
		"on a branch left":      {"git -C ../w switch -qc new; c ../w other; git -C ../w switch -q --detach main", nil},
		"in one made meanwhile": {"git worktree add -q ../x; c ../x other", nil},
		"in one since removed":  {"c ../w other; git worktree remove ../w", nil},
		"merged here":           {"c . own; c ../w other; git merge -q w -m merge", []string{"merge", "own"}},
		"merged there":          {"c . own; git -C ../w merge -q main", []string{"own"}},
		"in one of its own":     {"git worktree add -q inner; c inner own", []string{"own"}},
		"moved from here": {"git update-ref refs/heads/w $(git commit-tree -m own -p w w^{tree})",
			[]string{"own"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newWorld(t, "git worktree add -q ../w").session(c + test.script)
			if got := subjects(r); !slices.Equal(got, test.want) {
				t.Errorf("the report lists %q, want %q", got, test.want)
			}
		})
	}
}

func TestANestedWorktreesCommitsBelongToItsOwnSession(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "git worktree add -q inner")
	outer := w.begin(true)
	w.policy.Dirs.Project += "/inner"
	w.policy.Repos[0].Root += "/inner"
	inner := w.session("git -C inner commit -q --allow-empty -m other")
	if got := subjects(w.end(outer)); got != nil || len(subjects(inner)) != 1 {
		t.Errorf("the outer report lists %q, and the inner %q", got, subjects(inner))
	}
}

func TestUndoLeavesAHiddenFileAlone(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "mkdir keys app; echo old | tee .env keys/a app/.env")
	s := w.begin(true)
	s.Hid([]string{w.Dir + "/.env", w.Dir + "/app/.env"}, []string{w.Dir + "/keys"})
	w.sh("echo new | tee .env keys/a keys/b README.md; mv app moved")
	wantText(t, render(t, w.end(s).short80), "Withheld from the agent files .env, app/.env, keys")
	out, err := w.undo()
	check(t, err)
	wantText(t, out, "hidden from the agent")
	got := w.sh("cat .env keys/a keys/b README.md app/.env; ls")
	if got != "new\nnew\nnew\n# a\nold\nREADME.md\napp\nkeys\n" {
		t.Errorf("after the undo:\n%s", got)
	}
}

// in makes a subfolder the project, as --project-dir does.
func (w *world) in(folder string) {
	w.policy.Dirs.Project = w.Dir + folder
	w.policy.Files.Grants = []policy.Grant{
		{Path: w.Dir, Rule: policy.RuleRepository, GitWrites: folder != ""},
		{Path: w.Dir + folder, Rule: policy.RuleRepository, Access: policy.Write},
	}
}

func TestBesideTheProjectOnlyGitsChangesCount(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "mkdir web lib; echo old | tee web/f lib/by-git lib/before lib/after")
	w.in("/web")
	s := w.begin(true)
	w.sh("echo new | tee web/f lib/before")
	time.Sleep(2 * repo.Tick)
	done := s.GitWrites()
	w.sh("echo new > lib/by-git")
	done()
	time.Sleep(2 * repo.Tick)
	w.sh("echo new | tee lib/after lib/.envrc")
	text := render(t, w.end(s).full80)
	wantNoText(t, text, "lib/before", "lib/after")
	wantText(t, text, "lib/by-git", "lib/.envrc", "Left out: 2 files")
	_, err := w.undo()
	check(t, err)
	if got := w.sh("cat web/f lib/by-git lib/before lib/after lib/.envrc"); got != "old\nold\nnew\nnew\nnew\n" {
		t.Errorf("after the undo:\n%s", got)
	}
}

func TestTheLastSessionIsTheNewestThatCoversTheFolder(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	check(t, os.MkdirAll(w.Dir+"/web/src", 0o700))
	ids := map[string]string{}
	for _, folder := range []string{"", "/web", "/api"} {
		w.in(folder)
		ids[folder] = w.session("true").ID
	}
	for here, want := range map[string]string{
		"/web": "/web", "/web/src": "/web", "/api": "/api", "/lib": "", "": "/api",
	} {
		w.archive.Work = w.Dir + here
		r, err := w.archive.Open("")
		check(t, err)
		u, err := w.archive.PlanUndo("")
		check(t, err)
		if r.ID != ids[want] || u.of.ID != ids[want] {
			t.Errorf("in %q, report takes the session in %s and undo that in %s", here, r.Project, u.of.Project)
		}
	}
}
