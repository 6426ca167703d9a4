package shell

import (
	"testing"

	"cplt/policy"
)

func TestCleansUp(t *testing.T) {
	for script, want := range map[string]bool{
		`rm -rf /tmp/x "$TMPDIR/x"`:                 true,
		`d=$(mktemp -d); rm -rf "$d"`:               true,
		`rm -rf node_modules web/dist/ build/tmp/*`: true,
		`rm -rf /home/me/app/target`:                true,
		`rm -rf /tmp/build src`:                     false,
		`rm -rf /tmp/../home`:                       false,
		`rm -rf /tmpfiles`:                          false,
		`rm -rf build/..`:                           false,
		`rm -rf /build/app/data`:                    false,
		`d=$(pwd); rm -rf "$d"`:                     false,
		`ls | xargs rm -r`:                          false,
		`terraform destroy build`:                   false,
	} {
		found := Risks(policy.Audit, Command{Argv: []string{"sh", "-c", script}}, func(string) bool { return false })
		if len(found) != 1 || found[0].CleansUp() != want {
			t.Errorf("%s: want one finding that cleans up: %t, got %+v", script, want, found)
		}
	}
}
