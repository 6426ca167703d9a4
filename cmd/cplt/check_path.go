package main

import (
	"cplt/policy"
	"cplt/policy/defaults"
	"cplt/policy/symlinks"
	"cplt/sandbox"
)

type checkPathCmd struct {
	Path  string `arg:"" help:"A file or folder."`
	Write bool   `help:"Ask about writing it."`
	Exec  bool   `help:"Ask about running it."`
}

func (checkPathCmd) Help() string {
	return "Examples:\n\n\tcplt check path ~/.npmrc\n\tcplt check path --write ../lib"
}

func (cmd *checkPathCmd) Run(c *cli) error {
	p, err := c.checkPolicy()
	if err != nil {
		return err
	}
	path := symlinks.Join(symlinks.Here(), defaults.Expand(p, cmd.Path))
	states, err := sandbox.PathStates(p)
	if err != nil {
		return err
	}
	want := policy.Read
	if cmd.Write {
		want |= policy.Write
	}
	if cmd.Exec {
		want |= policy.Exec
	}
	return printVerdict(c, p, sandbox.JudgePath(p, states, path, want))
}
