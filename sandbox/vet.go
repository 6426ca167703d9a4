package sandbox

import (
	"fmt"

	"cplt/classify/files"
	"cplt/policy"
	"cplt/policy/display"
	"cplt/sandbox/gate"
	"cplt/sandbox/live"
)

// Vet returns what in a policy would stop its launch.
func Vet(p *policy.Policy) error {
	g, err := gate.NewSilent(live.NewRules(p))
	if err != nil {
		return err
	}
	g.Close()
	return checkProject(p)
}

func checkProject(p *policy.Policy) error {
	if rule, denied := files.Denied(p.Files.Deny, p.Dirs.Project); denied {
		return fmt.Errorf("deny.paths entry %s covers the project itself: remove it, or name the files in the project",
			display.Text(rule.Entry))
	}
	return nil
}
