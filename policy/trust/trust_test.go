package trust

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cplt/policy"
)

func TestVersion1OpensWhole(t *testing.T) {
	store := Store{ConfigDir: t.TempDir(), StateDir: t.TempDir()}
	checkout := policy.Checkout{Root: "/src/a", GitDir: "/src/a/.git", CommonDir: "/src/a/.git"}
	const (
		rootHash = "3213ad7c2b8047648b0924099f3762b0e64162bfae55ba8f6acf957f7e1afc18.json"
		gitHash  = "7e5d3e51fb9d94456f34f383561c71246251d7a79bd2fe2ca796e4a278bc8b6c.json"
	)
	write := func(dir, name, text string) {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write(store.ConfigDir, "trust/"+gitHash,
		`{"version":1,"record":{"git_dir":"/src/a/.git","origin":"github.com/o/a","accepted":[
		{"content_hash":"ab","keys":["repos"],"linked":[{"identity":"github.com/o/b","path":"/src/b"}],"approved_at":"2027-01-02T07:00:00Z"}]}}`)
	write(store.StateDir, "rules/"+rootHash,
		`{"version":1,"record":{"path":"/src/a","values":{"deny.env":["X"]},"replaced":"cd"}}`)
	write(store.StateDir, "trees/"+rootHash,
		`{"version":1,"record":{"root":"/src/a","git_dir":"/src/a/.git","common_dir":"/src/a/.git","remotes":"origin github.com/o/a github.com/o/a"}}`)

	r := &Repo{
		Checkout: checkout, Remotes: []policy.Remote{{Name: "origin", ID: "github.com/o/a", PushID: "github.com/o/a"}},
	}
	r.Head.Hash = "ab"
	r.approvals, _ = load[approvals](store.approvalsPath(checkout))
	if !r.Answered() || !slices.Equal(r.Linked(), []Link{{"github.com/o/b", "/src/b"}}) {
		t.Errorf("approvals: %+v", r.approvals)
	}
	trees, err := store.Trees("/src/a/sub")
	if err != nil || len(trees) != 1 || r.Standing(trees) != Known {
		t.Fatalf("trees: %+v, %v", trees, err)
	}
	if held, err := store.Restrictions(trees[0]); err != nil || !slices.Equal(held.Values("deny.env"), []string{"X"}) {
		t.Errorf("rules: %+v, %v", held, err)
	}

	r.store = store
	write(store.StateDir, "borrowed/"+rootHash, `{"version":1,"record":{"folders":["/src/b/.git/objects"]}}`)
	if folders, err := r.Borrowed(true); err != nil || !slices.Equal(folders, []string{"/src/b/.git/objects"}) {
		t.Errorf("borrowed: %v, %v", folders, err)
	}

	// What cannot be read stops the launch, since it may hold restrictions.
	for text, want := range map[string]string{`{"version":2}`: "Upgrade", `{"vers`: "damaged", "": "damaged"} {
		write(store.StateDir, "rules/"+rootHash, text)
		if _, err := store.Restrictions(trees[0]); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", text, err)
		}
	}
}
