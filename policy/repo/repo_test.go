package repo

import (
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cplt/policy"
	"cplt/policy/safefile"
)

// checkoutFrom runs a script in an empty folder, with a throwaway home, and returns the checkout that it makes there.
func checkoutFrom(t testing.TB, script string) policy.Checkout {
	t.Helper()
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	dir := t.TempDir()
	sh(t, dir, script)
	checkout, err := Find(dir)
	if err != nil {
		t.Fatal(err)
	}
	return checkout
}

func sh(t testing.TB, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Stderr = dir, t.Output()
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull,
		"GIT_AUTHOR_NAME=Test", "GIT_COMMITTER_NAME=Test", "EMAIL=test@example.com",
	}
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v", script, err)
	}
	return string(out)
}

// manyKinds has names of every padding, a long shared prefix, a name too long for the length field, and each mode,
// flag and stage.
const manyKinds = `
long=$(printf %0200d 0); mkdir -p a/$long out/deep
for name in b bb bbb bbbb bbbbb bbbbbb bbbbbbb bbbbbbbb 'sp ace' æ a/$long/1 a/$long/2 a/z out/deep/x; do echo "$name" > "$name"; done
chmod +x bb; ln -s b link; git add .; git commit -qm one
blob=$(git rev-parse :b)
git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),module --cacheinfo 100644,$blob,long$(printf "/$long%.0s" $(seq 21))
printf "100644 $blob %d\tconflict\n" 1 2 3 | git update-index --index-info
seq 5000 | sed "s|.*|100644 $blob 0\tmany/&|" | git update-index --index-info
git update-index --assume-unchanged bbbb
`

func TestTheIndexReadsAsGitListsIt(t *testing.T) {
	const extended = manyKinds + "git update-index --skip-worktree bbb; touch new; git add -N new\n"
	for name, c := range map[string]struct {
		script  string
		version byte
	}{
		"version 2": {"git init -q" + manyKinds, 2},
		"version 3": {"git init -q" + extended, 3},
		"version 4": {"git init -q" + extended + "git update-index --index-version 4", 4},
		"split": {
			"git init -q" + extended +
				"git update-index --split-index; git rm -q --cached b; echo x > a/z; git add a/z", 0,
		},
		"sha256":           {"git init -q --object-format=sha256" + extended, 3},
		"sha256 version 4": {"git init -q --object-format=sha256" + extended + "git update-index --index-version 4", 4},
		"sparse":           {"git init -q; mkdir in out; touch in/a out/b top; git add .; git commit -qm one; git sparse-checkout set --sparse-index in", 0},
		"none":             {"git init -q", 0},
	} {
		t.Run(name, func(t *testing.T) {
			checkout := checkoutFrom(t, c.script)
			before, _ := os.ReadFile(checkout.GitDir + "/index")
			if c.version != 0 && before[7] != c.version {
				t.Fatalf("git wrote version %d", before[7])
			}
			index, err := ReadIndex(checkout)
			selected, selectErr := SelectIndex(checkout, func([]byte, uint32) bool { return true })
			if err != nil || selectErr != nil {
				t.Fatal(err, selectErr)
			}
			if describe(selected) != describe(index) {
				t.Errorf("SelectIndex gives\n%q", describe(selected))
			}
			if after, _ := os.ReadFile(checkout.GitDir + "/index"); !slices.Equal(before, after) {
				t.Error("reading the index changed it")
			}
			for entry := range index.All() {
				if entry.IntentToAdd != (string(entry.Path) == "new") {
					t.Errorf("%s: IntentToAdd is %t", entry.Path, entry.IntentToAdd)
				}
			}
			if want := sh(t, checkout.Root, "git ls-files -vsz --sparse"); describe(index) != want {
				t.Errorf("got\n%q\nwant\n%q", describe(index), want)
			}
			got := hex.EncodeToString(index.BlobHash([]byte("x\n")))
			want := sh(t, checkout.Root, "echo x | git hash-object --stdin")
			if got+"\n" != want {
				t.Errorf("BlobHash gives %s, and git %s", got, want)
			}
		})
	}
}

func describe(index Index) string {
	var text strings.Builder
	for entry := range index.All() {
		fmt.Fprintf(&text, "%s %06o %x %d\t%s\x00", tagOf(entry), entry.Mode, entry.Hash, entry.Stage, entry.Path)
	}
	return text.String()
}

func tagOf(entry IndexEntry) string {
	switch {
	case entry.Stage != 0:
		return "M"
	case entry.SkipWorktree:
		return "S"
	case entry.AssumeValid:
		return "h"
	}
	return "H"
}

func TestACutIndexIsAnError(t *testing.T) {
	checkout := checkoutFrom(t, "git init -q; touch a b c; git add .; head -c 100 .git/index > cut; mv cut .git/index")
	if _, err := ReadIndex(checkout); err == nil || !strings.Contains(err.Error(), "is damaged") {
		t.Errorf("got %v", err)
	}
}

func FuzzIndex(f *testing.F) {
	checkout := checkoutFrom(f, "git init -q; mkdir d; touch d/a d/ab c; git add d; git add -N c")
	for _, option := range []string{"--index-version 3", "--index-version 4", "--split-index"} {
		f.Add([]byte(sh(f, checkout.Root, "git update-index "+option+"; cat .git/index")), false)
	}
	f.Fuzz(func(t *testing.T, data []byte, wide bool) {
		index := Index{data: data, hashSize: map[bool]int{false: 20, true: 32}[wide]}
		extensions, _ := index.walk(func(rest []byte) []byte { return rest }, func(head, path []byte) bool {
			entry := index.entry(head, path)
			entry.Stat()
			if len(entry.Hash) != index.hashSize || len(entry.Path) > len(data) || slices.Contains(entry.Path, 0) {
				t.Errorf("got %+v", entry)
			}
			return true
		})
		index.isSplit(extensions)
	})
}

func TestRemotesAreAsGitWouldUseThem(t *testing.T) {
	checkout := checkoutFrom(t, `git init -q
		git config url.https://forge.test/.insteadOf short:
		git config url.https://forge.test/team/.insteadOf short:t/
		git config url.git@forge.test:.pushInsteadOf https://forge.test/
		git remote add origin https://forge.test/o/a.git; git remote set-url --add origin https://second.test/a
		git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/release/1
		git remote add longest short:t/b
		git remote add With.Dots https://other.test/c; git config remote.With.Dots.pushurl short:o/c
		git remote add token https://made-up:made-up@other.test/d`)
	remotes, err := Open(checkout).Remotes()
	if err != nil || len(remotes) != 4 {
		t.Fatal(remotes, err)
	}
	for _, r := range remotes {
		want := strings.ReplaceAll(sh(t, checkout.Root,
			"git remote get-url "+r.Name+"; git remote get-url --push "+r.Name), "made-up:made-up@", "")
		if got := r.URL + "\n" + r.PushURL + "\n"; got != want {
			t.Errorf("%s: got\n%swant\n%s", r.Name, got, want)
		}
	}
	origin := remotes[0]
	if origin.DefaultBranch != "release/1" || origin.ID != "forge.test/o/a" ||
		origin.PushID != origin.ID || remotes[1].DefaultBranch != "" {
		t.Errorf("got %+v", remotes)
	}
}

func TestGitRunsNothingThatTheCheckoutNames(t *testing.T) {
	checkout := checkoutFrom(t,
		`git init -q; echo a > f; echo 'f filter=x diff=x' > .gitattributes; git add .; git commit -qm one; echo b > f
		printf '#!/bin/sh\ntouch "%s/ran"\n' "$PWD" > .git/hooks/post-index-change; chmod +x .git/hooks/post-index-change
		for key in core.fsmonitor filter.x.clean diff.x.textconv; do git config $key "$PWD/.git/hooks/post-index-change"; done`)
	for _, args := range [][]string{{"status"}, {"diff"}, {"add", "f"}} {
		_, _ = Open(checkout).Run(args...)
	}
	if got := sh(t, checkout.Root, "ls; git -c core.fsmonitor=false cat-file blob :f"); got != "f\nb\n" {
		t.Errorf("the files and the staged content are %q", got)
	}
}

func TestHostToolComesFromNoWritableTree(t *testing.T) {
	dir, _ := filepath.EvalSymlinks(t.TempDir())
	sh(t, dir, `mkdir project linked shims relative plain good; touch plain/tool
		for f in project/tool project/git shims/cplt relative/tool good/tool; do echo '#!/bin/sh' > $f; chmod +x $f; done
		ln -s ../project/tool linked/tool; ln -s cplt shims/tool`)
	t.Chdir(dir)
	unfit := strings.ReplaceAll("@/project:@/linked:@/shims:relative:@/plain", "@", dir)
	t.Setenv("PATH", unfit)
	if path, err := HostTool("tool", dir+"/project"); err == nil {
		t.Errorf("chose %s", path)
	}
	if path, err := HostTool("git", dir+"/project"); err != nil || policy.Within(path, dir) {
		t.Errorf("chose %s over the system's git: %v", path, err)
	}
	t.Setenv("PATH", unfit+":"+dir+"/good")
	if path, err := HostTool("tool", dir+"/project"); path != dir+"/good/tool" {
		t.Errorf("chose %s: %v", path, err)
	}
}

func TestReadFileTakesOnlySmallRegularFiles(t *testing.T) {
	dir := t.TempDir()
	sh(t, dir, "printf 1234 > fits; printf 12345 > large; ln -s fits link; mkfifo fifo; mkdir folder")
	if data, err := safefile.Read(dir+"/fits", 4); string(data) != "1234" {
		t.Errorf("got %q, %v", data, err)
	}
	for _, name := range []string{"large", "link", "fifo", "folder"} {
		if _, err := safefile.Read(dir+"/"+name, 4); err == nil || errors.Is(err, os.ErrNotExist) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestRemotesHoldNoPasswordHoweverItIsSpelt(t *testing.T) {
	for _, user := range []string{
		"me:plain", "only-a-token", "me:p@ss", "me:100%", "me:a^b", "me:a|b{c}", "me:two words", "me:blåbær",
	} {
		checkout := checkoutFrom(t, "git init -q; git remote add origin 'https://"+user+"@forge.test/o/a@b.git'")
		remotes, err := Open(checkout).Remotes()
		const want = "https://forge.test/o/a@b.git"
		if err != nil || len(remotes) != 1 || remotes[0].URL != want || remotes[0].PushURL != want {
			t.Errorf("%s: got %+v, %v", user, remotes, err)
		}
	}
}

func TestAKeptConfigFollowsItsFiles(t *testing.T) {
	checkout := checkoutFrom(t, "git init -q; git config include.path ../later; git config includeIf.onbranch:topic.path ../topic; git config -f topic a.b topic")
	dir := t.TempDir()
	CacheIn(dir)
	defer cacheDir.Store(nil)
	after := func(change string) string {
		sh(t, checkout.Root, change+"; sleep 0.05")
		config, err := (&Git{Checkout: checkout}).readConfig()
		if err != nil {
			t.Fatal(err)
		}
		return config.Get("a.b")
	}
	for _, step := range [][2]string{
		{"true", ""}, {"git config -f later a.b later", "later"}, {"true", "later"}, {"git switch -qc topic", "topic"},
		{"git config a.b own", "own"}, {"git remote add origin https://me:made-up@forge.test/a", "own"},
	} {
		if got := after(step[0]); got != step[1] {
			t.Errorf("after %s: got %q, want %q", step[0], got, step[1])
		}
	}
	if kept := sh(t, dir, "cat *"); !strings.Contains(kept, "own") || strings.Contains(kept, "made-up") {
		t.Errorf("the kept listing is %q", kept)
	}
}

func TestAKeptSelectionFollowsItsIndex(t *testing.T) {
	checkout := checkoutFrom(t, `git init -q; seq -f "100644 $(git hash-object -w /dev/null)	file%g" 5000 | git update-index --index-info`)
	CacheIn(t.TempDir())
	defer cacheDir.Store(nil)
	for _, step := range []struct {
		change, prefix string
		want           int
		read           bool
	}{
		{"true", "file500", 2, true}, {"true", "file500", 2, false}, {"true", "file499", 11, true},
		{"git update-index --force-remove file4999", "file499", 10, true}, {"true", "file499", 10, false},
	} {
		sh(t, checkout.Root, step.change+"; sleep 0.05")
		read := false
		index, err := RecallIndex(checkout, step.prefix, func(path []byte, _ uint32) bool {
			read = true
			return strings.HasPrefix(string(path), step.prefix)
		})
		if got := len(slices.Collect(index.All())); err != nil || got != step.want || read != step.read {
			t.Errorf("%+v: got %d entries, read %t, %v", step, got, read, err)
		}
	}
}
