package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

const description = `Run a coding agent in a kernel sandbox. Arguments after -- go to the agent.

Agents: copilot, opencode, claude, codex, gemini and pi. Not tested: antigravity, goose and dsh.

Examples:

	cplt -- -p "fix the tests"
	cplt --allow-localhost 5432 exec -- go test ./...`

// commonGroup holds the launch flags that the short help shows. commonFlags are the config keys' flags among them.
const commonGroup = "Most used"

var commonFlags = []string{
	"agent", "preset", "allow-read", "allow-write", "allow-localhost", "allow-docker", "repo-dir", "yes", "quiet",
}

// printHelp shows the most used launch flags in cplt's own help, and none in a command's. --verbose shows them all.
func printHelp(options kong.HelpOptions, ctx *kong.Context) error {
	if slices.Contains(ctx.Args, "--verbose") {
		return kong.DefaultHelpPrinter(options, ctx)
	}
	ofCommand := ctx.Selected() != nil && !ctx.Selected().Hidden
	for _, flag := range ctx.Model.Flags {
		if flag.Group != nil && (ofCommand || flag.Group.Key != commonGroup) {
			flag.Hidden = true
		}
	}
	if err := kong.DefaultHelpPrinter(options, ctx); err != nil || ofCommand {
		return err
	}
	_, err := fmt.Fprintln(ctx.Stdout, `Run "cplt --help --verbose" for every flag.`)
	return err
}

func example(lines ...string) string { return "Example:\n\n\t" + strings.Join(lines, "\n\t") }
