package apparmor

import (
	"strings"
	"testing"
)

func TestProfileAttachesToExactlyThePath(t *testing.T) {
	for path, want := range map[string]string{
		"/usr/bin/cplt":       "/usr/bin/cplt",
		"/home/a b/bin/cplt":  "/home/a b/bin/cplt",
		"/home/a@{x,y}*/cplt": `/home/a\x40\x7bx\x2cy\x7d\x2a/cplt`,
		"/å\" {\n}/cplt":      `/\xc3\xa5\x22 \x7b\x0a\x7d/cplt`,
	} {
		got := Profile(path)
		if !strings.Contains(got, "\nprofile cplt \""+want+"\" flags=(unconfined) {\n  userns,\n") {
			t.Errorf("for %q:\n%s", path, got)
		}
	}
}
