package defaults

import (
	"testing"

	"cplt/policy"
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
