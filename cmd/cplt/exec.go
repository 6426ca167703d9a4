package main

import (
	"cplt/policy"
	"cplt/policy/defaults"
	"cplt/sandbox"
)

type execCmd struct {
	Script  *string  `short:"c" name:"command" placeholder:"STR" help:"Run a line of shell."`
	Report  bool     `help:"Note the files beforehand, and print the report."`
	Command []string `arg:"" optional:"" passthrough:"partial" name:"cmd" help:"The command, after --."`
}

func (*execCmd) Help() string {
	return "Examples:\n\n\tcplt exec -- go test ./...\n\tcplt exec -c 'npm ci && npm test'"
}

func (e *execCmd) Run(c *cli) error {
	words := c.withPassthrough(e.Command)
	if e.Script == nil && len(words) == 0 {
		return usagef("exec needs a command, as in: cplt exec -- go test ./...")
	}
	return c.session(defaults.Shell, func(p *policy.Policy) (sandbox.Options, error) {
		p.Launch.Quiet = true
		p.Launch.Yes = true
		p.Launch.Report = e.Report
		options, err := sandbox.Options{Args: words}, error(nil)
		if e.Script != nil {
			options, err = agentCommand(p, append([]string{"-c", *e.Script}, words...))
		}
		options.Baseline = e.Report
		return options, err
	})
}
