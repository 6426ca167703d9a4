package defaults

import (
	"os"
	"slices"
	"strings"
	"testing"

	"cplt/policy"
	"cplt/policy/symlinks"
)

// What a session can write must not be run outside, as a credential helper would be.
func TestAMacsSharedTemporaryFilesCountAsWritable(t *testing.T) {
	defer func(was bool) { onMac = was }(onMac)
	UseMacTables()
	p := &policy.Policy{Dirs: policy.Dirs{Home: "/Users/me"}}
	p.Launch.Isolation = policy.Seatbelt
	for path, want := range map[string]bool{
		"/private/var/folders/ab/cd/T/tmp.Ab12/helper": true,
		"/private/var/folders/ab/cd/T/other/helper":    false,
	} {
		if WritesOnHost(p, path) != want {
			t.Errorf("%s: want writable = %t", path, want)
		}
	}
}

func TestAnXcodeOfAnyNameIsOpenedWhole(t *testing.T) {
	root := symlinks.Of(t.TempDir()).Path
	contents := root + "/Xcode-beta.app/Contents"
	for _, dir := range []string{contents + "/Developer", root + "/var/db"} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink(contents+"/Developer", root+"/var/db/xcode_select_link"); err != nil {
		t.Fatal(err)
	}
	b := &builder{p: new(policy.Policy), finder: symlinks.Finder{}}
	i := slices.IndexFunc(macOS.programs, func(path string) bool { return strings.Contains(path, "xcode_select_link") })
	for _, grant := range b.expand(row{policy.RuleSystem, run, []string{root + macOS.programs[i]}}) {
		b.open(grant)
	}
	if !b.GrantAt(contents + "/SharedFrameworks/x").Access.Has(run) {
		t.Errorf("got %v", b.Grants)
	}
}
