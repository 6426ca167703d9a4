package toolsetup

import (
	"strings"
	"testing"

	"cplt/policy"
)

func TestTheNoteSaysWhatHoldsOnEachBackEnd(t *testing.T) {
	for text, want := range map[string]policy.Isolation{
		"/tmp is closed":             policy.Seatbelt,
		"cannot be read back":        policy.Seatbelt,
		"while its values are plain": policy.Namespaces,
	} {
		for _, isolation := range []policy.Isolation{policy.Namespaces, policy.Seatbelt, policy.Landlock} {
			p := new(policy.Policy)
			p.Launch.Isolation = isolation
			if says := strings.Contains(Note(p), text); says != (isolation == want) {
				t.Errorf("%v: the note says %q: %t", isolation, text, says)
			}
		}
	}
}
