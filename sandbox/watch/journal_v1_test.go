package watch

import (
	"encoding/gob"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"cplt/policy"
	"cplt/report/event"
)

// The journal's types, as version 1 declared them.
type (
	releasedJournal struct {
		Version                int
		ID                     string
		Started                time.Time
		State, Folder, Scratch string
		Power                  uint8
		Writable               []string
		Trees                  []*tree
		Checkouts              []releasedIndex
		Known                  map[string]bool
		Stubs                  []stub
		Copies                 []*releasedCopy
		Pinned                 []*releasedRepo
	}
	releasedIndex struct {
		policy.Checkout
		Seen stamp
	}
	releasedCopy struct {
		Path, Copy string
		GitConfig  bool
		Launch     string
	}
	releasedRepo struct {
		policy.Checkout
		Files    map[string]*releasedFile
		Excluded string
	}
	releasedFile struct{ Clean, Skip, Skipped bool }
)

func TestAKilledSessionOfVersion1IsFinished(t *testing.T) {
	home, _ := filepath.EvalSymlinks(t.TempDir())
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", home)
	root, state, folder := home+"/a", home+"/state", home+"/folder"
	sh := func(script string) string {
		t.Helper()
		cmd := exec.Command("sh", "-ec", script)
		cmd.Dir = home
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return string(out)
	}
	sh(`git init -q a; mkdir -p state/running folder/private; cd a; touch .env own; git add .
		git remote add origin https://github.com/o/a
		git update-index --skip-worktree .env own; echo ./ > .git/commondir; echo WORK > .env
		cp .git/config ../folder/copy-2; cp .git/config ../folder/private/copy-1
		printf '[branch "b"]\nremote = origin\n[remote "fork"]\nurl = https://github.com/o/b\n' \
			>> ../folder/private/copy-1`)
	checkout := policy.Checkout{Root: root, GitDir: root + "/.git", CommonDir: root + "/.git"}
	old := releasedJournal{
		Version: 1, ID: "id", Started: time.Now(), State: state, Folder: folder, Scratch: home + "/scratch",
		Writable: []string{root}, Trees: []*tree{{Root: root}}, Checkouts: []releasedIndex{{Checkout: checkout}},
		Known:  map[string]bool{checkout.GitDir: true},
		Stubs:  []stub{{checkout.GitDir + "/commondir", harmlessCommonDir}},
		Copies: []*releasedCopy{{checkout.GitDir + "/config", "private/copy-1", true, "copy-2"}},
	}
	file, err := os.Create(state + "/running/id")
	if err != nil {
		t.Fatal(err)
	}
	encoder := gob.NewEncoder(file)
	for range 2 { // Only the last state has the flag.
		if err := encoder.Encode(old); err != nil {
			t.Fatal(err)
		}
		old.Pinned = []*releasedRepo{{Checkout: checkout,
			Files: map[string]*releasedFile{".env": {Skip: true, Skipped: true}, "own": {Skip: true}}}}
	}
	file.Close()

	var said []string
	Recover(state, func(e event.Event) { said = append(said, e.Reason) })
	got := sh(`cd a; git ls-files -v; cat .env; git config branch.b.remote; git remote
		ls -d .git/commondir ../folder ../state/running/* 2>/dev/null || true`)
	if want := "H .env\nS own\nWORK\norigin\norigin\n"; got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
	if text := strings.Join(said, "\n"); text != "The agent changed remote.fork.url, which was not saved." {
		t.Errorf("it said: %s", text)
	}
}
