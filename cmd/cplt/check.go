package main

import (
	"fmt"

	"cplt/classify"
	"cplt/policy"
	"cplt/policy/plain"
)

type checkCmd struct {
	JSON bool `help:"Print JSON."`

	Exec checkExecCmd `cmd:"" help:"Say whether the guards allow a command."`
}

// checkPolicy is the policy to judge by: inside a session its own, else that of a launch from here.
func (c *cli) checkPolicy() (*policy.Policy, error) {
	return c.policy("")
}

// printVerdict answers a cplt check question.
func printVerdict(c *cli, p *policy.Policy, v classify.Verdict) error {
	answer := "BLOCKED"
	if v.Passes() {
		answer = "ALLOWED"
	}
	fmt.Printf("%s: %s\n", plain.Text(v.Subject), answer)
	for _, line := range [][2]string{{"Reason", v.Reason}, {"Rule", v.Rule}, {"Fix", v.Fix}} {
		if line[1] != "" {
			fmt.Printf("%s: %s\n", line[0], plain.Text(line[1]))
		}
	}
	return nil
}
