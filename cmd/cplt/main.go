// Command cplt runs a coding agent in a kernel sandbox.
package main

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/alecthomas/kong"

	"cplt/policy"
	"cplt/policy/resolve"
)

type cli struct {
	ProjectDir string `short:"d" help:"The project folder." placeholder:"DIR"`
	Agent      string `help:"The agent to run."`
	Yes        bool   `short:"y" help:"Do not ask before the launch."`
	Quiet      bool   `short:"q" help:"Hide the summary and the report."`

	Launch launchCmd `cmd:"" default:"1" hidden:""`
	Exec   execCmd   `cmd:"" help:"Run one command in the sandbox, silently."`
	Check  checkCmd  `cmd:"" help:"Say whether the sandbox allows something, and why."`
	Report reportCmd `cmd:"" help:"Show what a session did."`
	Undo   undoCmd   `cmd:"" help:"Put the working trees back as they were before a session."`

	passthrough []string // The words after "--".
}

// policy resolves the policy that a launch from here would get. A non-empty agent overrides the configured one.
func (c *cli) policy(agent string) (*policy.Policy, error) {
	if agent == "" {
		agent = c.Agent
	}
	return resolve.Policy(resolve.Request{ProjectDir: c.ProjectDir, Agent: agent, Yes: c.Yes, Quiet: c.Quiet})
}

// exitStatus ends cplt with a status and no message.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func main() {
	var c cli
	args := os.Args[1:]
	if i := slices.Index(args, "--"); i >= 0 {
		args, c.passthrough = args[:i], args[i+1:]
	}
	ctx, err := kong.Must(&c).Parse(args)
	if err == nil {
		err = ctx.Run(&c)
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		os.Exit(int(status))
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "[cplt]", err)
		os.Exit(1)
	}
}
