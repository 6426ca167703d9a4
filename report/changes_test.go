package report

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cplt/policy"
)

// settled makes git's index vouch for the files, so that the baseline relies on their blobs.
const settled = "\ngit add -A; git commit -qm setup --allow-empty; sleep 0.03; git update-index --force-write-index\n"

const (
	sample = "mkdir src; seq 5 > src/f; seq 9 > g"
	prune  = "; git checkout -q --orphan x; git add -A; git commit -qm x; git for-each-ref --format='delete %(refname)' | grep -v '/x$' | git update-ref --no-deref --stdin; git reflog expire --expire=now --all; git gc -q --prune=now"
	blobOf = "f=.git/objects/$(git rev-parse HEAD:g | sed 's|..|&/|')"
)

func TestReportAndUndoHoldAgainst(t *testing.T) {
	for _, c := range []struct{ name, setup, dirty, agent string }{
		{"assume-unchanged", sample, "", "git update-index --assume-unchanged g; echo x >> g"},
		{"skip-worktree", sample, "", "git update-index --skip-worktree g; rm g"},
		{"flags set before launch", sample, "git update-index --skip-worktree g; echo mine >> g", "echo x >> g"},
		{"a damaged index", sample, "", "echo x >> g; echo junk > .git/index"},
		{"a backdated file of the same size", sample, "", "cp -p g ../g; seq 9 | tr 1 2 > g; touch -r ../g g"},
		{"new ignore rules", sample, "", "echo '*' > .gitignore; echo h >> .git/info/exclude; echo x | tee h src/i"},
		{"new attributes", sample, "", "echo '* -diff ident' > .gitattributes; echo x >> g"},
		{"replace refs", sample, "", "echo x > g; git replace $(git rev-parse HEAD:g) $(git hash-object -w g)"},
		{"pruned loose objects", sample, "", "echo x > g" + prune},
		{"pruned packs", sample, "git gc -q", "echo x > g" + prune},
		{"a removed git folder", sample, "git gc -q", "rm -rf .git src"},
		{"a forged object", sample, "",
			blobOf + "; seq 9 | tr 1 2 > g; mv -f .git/objects/$(git hash-object -w g | sed 's|..|&/|') $f"},
		{"removed alternates", sample, "git clone -q --bare . ../alt; rm -rf .git/objects/??; echo ../../../alt/objects > .git/objects/info/alternates",
			"rm .git/objects/info/alternates g"},
		{"SHA-256", "rm -rf .git; git init -q --object-format=sha256;" + sample, "", "echo x > g" + prune},
		{"a split index", "git config core.splitIndex true; git config index.version 4;" + sample, "", "rm g"},
		{"a conflict", sample, "git switch -q feat; echo y > g; git add g; git commit -qm y; git merge -q main || true",
			"git merge --abort"},
		{"autocrlf", `git config core.autocrlf input; printf 'a\r\nb\r\n' > crlf; printf 'a\r\nb\n' > mixed`,
			"", "rm crlf mixed"},
		{"text=auto", `echo '* text=auto' > .gitattributes; printf 'a\r\nb\n' > mixed`, "", "rm mixed README.md"},
		{"autocrlf since unset", `git config core.autocrlf true; printf 'a\r\nb\r\n' | tee crlf > touched`,
			"git config --unset core.autocrlf", "rm crlf; touch touched"},
		{"a filter that keeps the size",
			"git config filter.rot.clean 'tr a-y b-z'; echo '*.r filter=rot' > .gitattributes; echo abc > x.r", "", "echo bcd > x.r"},
		{"a folder swapped for a link", sample, "mkdir ../out", "rm -r src; ln -s ../out src"},
		{"a file swapped for a FIFO", sample, "", "rm g; mkfifo g .gitignore"},
		{"read-only folders", sample, "",
			"echo x | tee src/f src/new; mkdir -p ro/in; touch ro/in/f; chmod -R a-w src ro"},
		{"a submodule", "git -c protocol.file.allow=always submodule -q add ~/src/B sub",
			"echo mine > sub/u", "echo x >> sub/README.md; rm sub/u"},
		{"a removed nested checkout", "", "git clone -q --no-hardlinks ../B n", "rm -rf n"},
		{"no checkout", sample, "rm -rf .git", "echo x >> g; rm -r src"},
		{"files that cross the size limit", "head -c 17M /dev/zero > shrinks;" + sample,
			"head -c 17M /dev/zero > goes", "rm goes; echo x > shrinks; head -c 17M /dev/zero > g"},
		{"an ignored worktree", "echo .wt > .gitignore", "git worktree add -q .wt/x", "echo x >> .wt/x/README.md"},
		{"an ignored clone", "echo /b > .gitignore", "git clone -q --no-hardlinks ../B b", "echo x >> b/README.md"},
		{"a huge sparse file", "", "", "dd if=/dev/null of=huge bs=1 seek=20000000"},
		{"a large untracked file", "", "head -c 20000000 /dev/zero > big", "echo x >> big"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, c.setup+settled+c.dirty)
			atLaunch := w.snapshot()
			r := w.session(c.agent)
			if len(statuses(r)) == 0 {
				t.Fatal("no change is reported")
			}
			wantChanges(t, r, atLaunch, w.snapshot())
			w.undoTo(atLaunch)
		})
	}
}

func TestLostContentIsSaid(t *testing.T) {
	w := newWorld(t, sample+settled)
	r := w.session(blobOf + "; chmod u+w $f; : > $f; echo x > g")
	wantText(t, render(t, r.short80), "M g lines not counted")
	out, _ := w.undo()
	wantText(t, out+w.sh("cat g"), "g there is no copy from launch", "x")
}

func TestUnreadableFolderIsNamed(t *testing.T) {
	if os.Getuid() == 0 {
		return // Root reads everything; the unprivileged run covers this.
	}
	w := newWorld(t, sample+settled)
	atLaunch := w.snapshot()
	r := w.session("chmod 0 src g")
	wantText(t, render(t, r.short80), "src/ could not be read", "M g mode 644 → 0")
	wantNoText(t, render(t, r.short80), "src/f")
	w.undoTo(atLaunch)
}

func TestNothingOfTheRepositoryRunsOrIsWritten(t *testing.T) {
	w := newWorld(t, sample+"; echo '* filter=f diff=d text' > .gitattributes"+settled+`
		printf '#!/bin/sh\ntouch "$HOME/ran"; cat\n' > ../trap; chmod +x ../trap
		for hook in post-index-change reference-transaction post-checkout; do cp ../trap .git/hooks/$hook; done
		for key in filter.f.clean filter.f.smudge diff.d.textconv diff.external core.fsmonitor core.pager; do git config $key "$HOME/src/trap"; done
		echo made-up > .env`)
	const gitFolder = "find .git -type f -exec cksum {} + | sort"
	before := w.sh(gitFolder)
	everyLayout(t, w.session("echo x >> g; touch src/f"))
	_, err := w.undo()
	check(t, err)
	if w.sh(gitFolder) != before {
		t.Error("git's folder changed")
	}
	w.sh("test ! -e ~/ran; git status >/dev/null </dev/null; test -e ~/ran")
}

func TestIgnoreRulesAreGits(t *testing.T) {
	for _, rules := range []string{
		`*.log\n!keep.log\n/b\nd/\n`, `*\n!*/\n!*.c\n`, `d/**\n!d/x.c\n`, `**/e/x.c\r\n[a-b]  \r\n`,
		`\xef\xbb\xbfb\n\\#h\n{a,b}\n`, `d/*/\n!d/\n*.[[:alpha:]]\n`, `d/**/x.log\n?.c/\n`,
	} {
		w := newWorld(t, "mkdir -p d/e; printf '"+rules+
			"' > .gitignore; echo '!a' > d/.gitignore; git add -f .gitignore d/.gitignore"+settled)
		r := w.session(`for d in . d d/e; do (cd $d; touch a b x.c x.log keep.log '#h' '{a,b}'); done`)
		var got []string
		for _, f := range r.Repos[0].Files {
			got = append(got, string(f.Path))
		}
		if want := strings.Fields(w.sh("git ls-files -o --exclude-standard")); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, git has %q", rules, got, want)
		}
	}
}

func TestIgnoreCaseIsReadAsGitReadsIt(t *testing.T) {
	for _, value := range []string{"true", "True", "yes", "1", "off"} {
		w := newWorld(t, "git config core.ignoreCase "+value+"; echo '*.log' > .gitignore"+settled)
		r := w.session("touch a.LOG")
		got := len(r.Repos[0].Files)
		want := len(strings.Fields(w.sh("git ls-files -o --exclude-standard")))
		if got != want {
			t.Errorf("%s: %d new files, git has %d", value, got, want)
		}
	}
}

func TestIgnoredFiles(t *testing.T) {
	w := newWorld(t, "printf 'out/\ndata/\n*.o\n' > .gitignore; mkdir out data; touch out/old data/x"+settled)
	r := w.session(`touch out/new a.o b.o; git add -f b.o; rm -r data; echo deps/ > .gitignore; mkdir deps; cd deps; touch $(seq 50)`)
	text := render(t, r.short80)
	wantText(t, text, "A b.o ignored", "A deps/ 50 files, now ignored", "removed data/")
	wantNoText(t, text, "out/", "a.o")
	_, err := w.undo()
	check(t, err)
	w.sh("test -e out/old; test -e out/new; test ! -e deps")
}

func TestAttention(t *testing.T) {
	w := newWorld(t, `printf '.vscode/\n.envrc\nlocal/\nnode_modules/\n.claude\n' > .gitignore; mkdir a b
		echo '{"scripts":{"prepare":"old"}}' | tee a/package.json > b/package.json`+settled)
	r := w.session(`mkdir -p .vscode local node_modules/x/.vscode .github/workflows conf
		touch .vscode/tasks.json .envrc local/.envrc node_modules/x/.vscode/tasks.json .MCP.json
		ln -s conf .claude
		echo '{"scripts":{"prepare":"old","test":"x"}}' > a/package.json
		echo '{"scripts":{"postinstall":"new"},"Scripts":{"postinstall":null}}' > b/package.json
		git switch -qc side; touch .github/workflows/ci.yml; git add .github; git commit -qm ci; git switch -q main`)
	var got []string
	for _, item := range r.Attention {
		got = append(got, string(item.Subject))
	}
	want := []string{
		".envrc", "local/.envrc", ".MCP.json", ".claude",
		".vscode/tasks.json", ".github/workflows/ci.yml", "b/package.json",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestHistory(t *testing.T) {
	w := newWorld(t, sample+settled+
		`git branch gone; git remote set-url origin "$HUB/o/a.git"; git clone -q "$HUB/o/a.git" ../up; cd ../up
		GIT_COMMITTER_DATE=2020-01-01T00:00:00 git commit -q --allow-empty -m upstream; git push -q origin main:other`)
	r := w.session(`git commit -q --amend -m amended; git branch -qD gone; git fetch -q origin other:other
		git switch -qc topic; echo x > h; git add h; git commit -qm 'add h'; git push -q origin topic; git replace HEAD feat`)
	text := render(t, r.full80)
	wantText(t, text, "add h 1 file", "amended", "pulled 1 commit", "main → topic", "main rewritten", "gone deleted")
	wantNoText(t, text, "upstream", "setup")
}

func TestSecretsAreNotShown(t *testing.T) {
	w := newWorld(t, "mkdir private; seq 7001 7020 > moved.pem; echo hush1 > .env; echo hush2 > private/x")
	w.policy.Files.Deny = []policy.Deny{{Pattern: filepath.Join(w.Dir, "private")}}
	r := w.session(`echo hush3 | tee -a .env private/x; mv moved.pem notes; echo 7021 >> notes
		echo "visible ghp_$(printf hush%.0s 1 2 3 4 5 6 7 8 9)" > code; git add code; git commit -qm "for 01019012480"; touch 01019012480.txt`)
	text := everyLayout(t, r)
	wantText(t, text, "+visible [masked]", "M .env", "private/x", "moved.pem → notes")
	wantNoText(t, text, "hush", " 7020<", "01019012480")
}

func TestUndoLeavesLaterWork(t *testing.T) {
	w := newWorld(t, sample+settled)
	w.session("echo x | tee -a g src/f; mkdir d; touch d/new")
	w.sh("echo mine >> g; touch d/mine src/f")
	out, err := w.undo()
	check(t, err)
	wantText(t, out, "Left alone ! g edited since", "Put back 2 files", "d/ it holds ignored or newer files")
	w.sh("grep -q mine g; git diff --quiet src; test -e d/mine; test ! -e d/new")
}

func TestUndoFollowsNoLink(t *testing.T) {
	w := newWorld(t, sample+"; mkdir ../out; touch ../out/new"+settled)
	w.session("rm src/f; touch src/new")
	w.sh("rm -r src; ln -s ../out src")
	out, err := w.undo()
	if got := w.sh("ls ../out"); err == nil || got != "new\n" {
		t.Errorf("outside is %q, and the error %v\n%s", got, err, out)
	}
}

func TestUndoRechecksAfterTheQuestion(t *testing.T) {
	w := newWorld(t, sample+settled)
	w.session("echo x >> g")
	u, err := w.archive.PlanUndo("")
	check(t, err)
	w.sh("echo mine >> g")
	if u.Apply(new(strings.Builder), Style{}) == nil {
		t.Error("no error")
	}
	w.sh("grep -q mine g")
}

func TestSessionsAtOnce(t *testing.T) {
	w := newWorld(t, "")
	first, second := w.begin(true), w.begin(true)
	w.sh("echo x > f")
	if _, err := w.archive.PlanUndo(second.ID); err == nil {
		t.Error("a running session can be undone")
	}
	wantText(t, render(t, w.end(second).short80), "A f", "meanwhile", first.ID)
	wantText(t, render(t, w.end(first).short80), "A f", "meanwhile", second.ID)
	wantNoText(t, render(t, w.session("").short80), "meanwhile")
}

func TestUndoSparesAnIgnoredFileThatWasMoved(t *testing.T) {
	w := newWorld(t, "mkdir app data; echo '*.db' > app/.gitignore; echo /data > .gitignore; echo mine | tee app/a.db > data/b"+settled)
	w.session("git mv app web; mv data old; cp -p web/a.db copy")
	text, err := w.undo()
	check(t, err)
	wantText(t, text, "web/a.db", "old/b", "moved here")
	w.sh("test -f web/a.db -a -f old/b -a -f app/.gitignore -a ! -e web/.gitignore -a ! -e copy")
}

func TestUndoLeavesAGitFolderOfAnotherName(t *testing.T) {
	w := newWorld(t, "mv .git .bare; echo 'gitdir: ./.bare' > .git")
	r := w.session("echo x > f; git add f; git commit -qm f")
	wantNoText(t, everyLayout(t, r), ".bare")
	_, err := w.undo()
	check(t, err)
	w.sh("git cat-file -e HEAD:f; test ! -e f")
}

func TestADroppedStashIsNamed(t *testing.T) {
	w := newWorld(t, "for i in 1 2; do echo $i >> README.md; git stash -q; done")
	lost := w.sh("git rev-parse stash@{1}")[:7]
	wantText(t, render(t, w.session("git stash drop -q stash@{1}").short80), "stash@{1}", "deleted, was "+lost)
}

func TestUndoNamesASessionThatOverlapped(t *testing.T) {
	w := newWorld(t, "")
	other := w.begin(true)
	r := w.session("touch new")
	undo, err := w.archive.PlanUndo(r.ID)
	check(t, err)
	wantText(t, render(t, func(out io.Writer) error { return undo.Preview(out, Style{}) }), other.ID)
	w.end(other)
}
