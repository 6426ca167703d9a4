package main

import (
	"strings"
	"testing"

	"cplt/policy"
)

func TestTheSummaryPromisesAPrivateTmpOnlyWhereThereIsOne(t *testing.T) {
	for _, isolation := range []policy.Isolation{policy.Namespaces, policy.Seatbelt, policy.Landlock} {
		p := new(policy.Policy)
		p.Launch.Isolation = isolation
		if text := summary(p); strings.Contains(text, "a private /tmp") != (isolation == policy.Namespaces) {
			t.Errorf("%v:\n%s", isolation, text)
		}
	}
}
