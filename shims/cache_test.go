package shims

import (
	"errors"
	"os"
	"testing"
)

func TestACacheIsClonedOnceAndOneWay(t *testing.T) {
	from, to := t.TempDir(), t.TempDir()+"/home/cache"
	err := errors.Join(
		os.Mkdir(from+"/00", 0o700), os.WriteFile(from+"/00/a", []byte("host"), 0o700),
		os.Symlink("00/a", from+"/link"),
		os.MkdirAll(to+".cplt-draft/left by a killed call", 0o700),
		cloneOnce(from, to), os.WriteFile(to+"/link", []byte("session"), 0o600), cloneOnce(from, to),
	)
	if err != nil {
		t.Fatal(err)
	}
	for dir, want := range map[string]string{from: "host", to: "session"} {
		if got, _ := os.ReadFile(dir + "/00/a"); string(got) != want {
			t.Errorf("%s holds %q, want %q", dir, got, want)
		}
	}
	if entries, _ := os.ReadDir(to); len(entries) != 2 {
		t.Errorf("the copy holds %v", entries)
	}
}

func TestALargeCacheIsNotCopied(t *testing.T) {
	from, to := t.TempDir(), t.TempDir()+"/cache"
	if err := errors.Join(os.WriteFile(from+"/a", nil, 0o600), os.Truncate(from+"/a", maxCopied+1)); err != nil {
		t.Fatal(err)
	}
	if err := copyTree(from, to); err == nil {
		t.Error("it was copied")
	}
}
