package main

import (
	"cmp"
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"cplt/policy"
	"cplt/policy/config"
	"cplt/policy/resolve"
)

// cli is the command line. Each field with a cmd tag is a command, which has a Run(*cli) error.
type cli struct {
	options

	Launch launchCmd `cmd:"" default:"1" hidden:""`
	Exec   execCmd   `cmd:"" help:"Run one command in the sandbox, silently."`
	Ps     psCmd     `cmd:"" help:"List the running sessions."`
	Allow  allowCmd  `cmd:"" help:"Lift a refusal in a running session."`
	Ask    askCmd    `cmd:"" help:"Ask the user for a grant, from inside a session."`
	Check  checkCmd  `cmd:"" help:"Say whether the sandbox allows something, and why."`
	Doctor doctorCmd `cmd:"" help:"Find what would stop a launch or a build."`
	Report reportCmd `cmd:"" help:"Show what a session did."`
	Undo   undoCmd   `cmd:"" help:"Put the working trees back as they were before a session."`
	Home   homeCmd   `cmd:"" help:"Show and clear the homes that sessions keep their state in."`
	Init   initCmd   `cmd:"" help:"Work out the sandbox settings that this project needs."`
	Config configCmd `cmd:"" help:"Show and change settings."`
	Trust  trustCmd  `cmd:"" help:"Approve what the project's .cplt.toml proposes."`
	Link   linkCmd   `cmd:"" help:"Add another repository to this checkout's sessions."`

	Completion completionCmd `cmd:"" help:"Print the completion script for a shell."`
	Manual     manualCmd     `cmd:"" hidden:"" help:"Print the man page."`

	MCP         mcpCmd         `cmd:"" hidden:"" name:"mcp"`
	Settings    settingsCmd    `cmd:"" hidden:""`
	Update      updateCmd      `cmd:"" hidden:""`
	UpdateLists updateListsCmd `cmd:"" hidden:"" name:"update-lists"`

	// These three repeat the flags of config keys, for commands that resolve no policy.
	Agent      string
	Yes, Quiet bool

	selected     string       // The innermost command.
	recordLaunch func() error // Set by policy. A launch that goes ahead calls it before the agent starts.
	flags        config.File  // The keys that flags set.
	passthrough  []string     // The words after "--".
}

// policy resolves the policy that a launch from here would get. A non-empty agent overrides the configured one.
func (c *cli) policy(agent string) (*policy.Policy, error) {
	request := c.request()
	request.Agent = agent
	p, record, err := resolve.Policy(request)
	if c.recordLaunch = record; err == nil {
		p.Launch.Worktree = c.Worktree != ""
	}
	return p, err
}

// withPassthrough joins a command to the words after "--". One that has begun keeps the "--" as its own.
func (c *cli) withPassthrough(command []string) []string {
	if len(command) > 0 && c.passthrough != nil {
		command = append(command, "--")
	}
	return append(command, c.passthrough...)
}

func (c *cli) request() resolve.Request {
	return resolve.Request{
		ProjectDir:       c.ProjectDir,
		Flags:            c.flags,
		AcceptRepoConfig: c.AcceptRepoConfig,
		AllowAllDomains:  c.AllowAllDomains || c.ObserveDomains || c.ObserveDomainsOut != "",
		Verbose:          c.Verbose,
	}
}

func (c *cli) run(args []string) error {
	if i := slices.Index(args, "--"); i >= 0 {
		args, c.passthrough = args[:i], args[i+1:]
	}
	ctx, err := c.parse(args)
	if err != nil {
		return err
	}
	if c.Shims && !c.ShellSetup { // The Rust cplt's startup line has both, and runs in every new shell.
		warnf("--shims has no effect: cplt puts nothing on your PATH. --shell-install adds aliases instead.")
	}
	if run := c.setupFlag(); run != nil {
		return run()
	}
	if len(c.NoMCPBroker) > 0 {
		warnf("--no-mcp-broker has no effect: MCP servers run inside the sandbox.")
	}
	if c.InitConfig {
		return configInitCmd{}.Run(c)
	}
	c.selected = ctx.Selected().Name
	if c.Worktree != "" {
		if err := c.enterWorktree(c.selected == "launch" || c.selected == "exec"); err != nil {
			return err
		}
	}
	return ctx.Run(c)
}

// parse builds only the commands and flags that the arguments name, since every launch pays for it.
// Help and errors get the whole grammar.
func (c *cli) parse(args []string) (*kong.Context, error) {
	if !slices.Contains(args, "--help") && !slices.Contains(args, "-h") {
		named := func(word string) bool {
			return slices.ContainsFunc(args, func(arg string) bool {
				return arg == word || strings.HasPrefix(arg, word+"=")
			})
		}
		if ctx, err := c.grammar(named, slices.ContainsFunc(args, isOption)).Parse(args); err == nil {
			return ctx, nil
		}
		*c = cli{passthrough: c.passthrough}
	}
	ctx, err := c.wholeGrammar().Parse(args)
	if failure, ok := errors.AsType[*kong.ParseError](err); ok {
		command := "cplt"
		if failure.Context != nil && failure.Context.Selected() != nil && !failure.Context.Selected().Hidden {
			command = failure.Context.Selected().FullPath()
		}
		if command == "cplt" {
			return nil, usagef("%w\nArguments for the agent go after --, as in: cplt -- -p \"fix the tests\"\n"+
				"See `cplt --help`.", err)
		}
		return nil, usagef("%w\nSee `%s --help`.", err, strings.TrimSuffix(command, "*"))
	}
	return ctx, err
}

// isOption reports whether an argument is a flag that sets no config key.
func isOption(arg string) bool {
	name, _, _ := strings.Cut(strings.TrimPrefix(arg, "--"), "=")
	return strings.HasPrefix(arg, "-") &&
		!slices.ContainsFunc(config.Keys, func(key config.Key) bool { return key.Flag == name })
}

// wholeGrammar returns the parser of every command and flag.
func (c *cli) wholeGrammar() *kong.Kong { return c.grammar(func(string) bool { return true }, true) }

func (c *cli) grammar(wanted func(word string) bool, withOptions bool) *kong.Kong {
	options := []kong.Option{
		kong.Name("cplt"), kong.Description(description), kong.Help(printHelp),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true, FlagsLast: true}),
	}
	for field, value := range reflect.ValueOf(c).Elem().Fields() {
		name := cmp.Or(field.Tag.Get("name"), strings.ToLower(field.Name))
		if _, isCommand := field.Tag.Lookup("cmd"); isCommand && (name == "launch" || wanted(name)) {
			options = append(options,
				kong.DynamicCommand(name, field.Tag.Get("help"), "", value.Addr().Interface(), string(field.Tag)))
		}
	}
	var parser *kong.Kong
	if withOptions {
		parser = kong.Must(&c.options, options...)
	} else {
		parser = kong.Must(&struct{}{}, options...)
	}
	parser.Model.Flags = append(parser.Model.Flags, c.keyFlags(wanted)...)
	return parser
}
