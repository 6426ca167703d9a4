package home

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"cplt/policy"
	"cplt/policy/safefile"
)

func TestPruningBySizeSparesTheNewestTheRunningAndWork(t *testing.T) {
	dirs := policy.Dirs{Home: t.TempDir(), State: t.TempDir(), Cache: t.TempDir()}
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	folder := func(owner string) string { return storeOf(dirs.State, owner).slot(1).home() }
	for age, owner := range []string{"/newest", "/running", "/with-work", "/oldest"} {
		s := storeOf(dirs.State, owner)
		used := time.Now().Add(-time.Duration(age) * time.Hour)
		check(os.MkdirAll(folder(owner), 0o700))
		check(os.WriteFile(folder(owner)+"/.state", make([]byte, 1<<16), 0o600))
		check(s.markUsed(owner))
		check(os.Chtimes(s.ownerFile(), used, used))
	}
	check(os.WriteFile(folder("/with-work")+"/notes", []byte("x"), 0o600))
	lock, err := lockFolder(filepath.Dir(folder("/running")), syscall.LOCK_EX)
	check(err)
	defer lock.Close()

	prune(dirs, 1<<30)
	if !safefile.Exists(folder("/oldest") + "/.state") {
		t.Error("a home was cleared below the limit")
	}
	prune(dirs, 1)
	for path, want := range map[string]bool{
		folder("/newest") + "/.state": true, folder("/running") + "/.state": true,
		folder("/with-work") + "/notes": true, folder("/with-work") + "/.state": false, folder("/oldest"): false,
	} {
		if safefile.Exists(path) != want {
			t.Errorf("%s: there is %t, want %t", path, !want, want)
		}
	}
}
