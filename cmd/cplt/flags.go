package main

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/alecthomas/kong"

	"cplt/policy/config"
)

// options are the flags that are no config keys. Every command takes them.
type options struct {
	ProjectDir string `short:"d" placeholder:"DIR" help:"The project folder. By default the top of the git checkout, else the current folder."`
	Worktree   string `placeholder:"BRANCH" help:"Use a linked worktree on this branch, outside the checkout. A session makes it if need be."`
	Verbose    bool   `help:"Show everything, even where config asks for quiet."`

	Resume            optional `group:"Most used" help:"Resume a session of the agent: --resume picks one, --resume=ID names it."`
	Continue          bool     `group:"Most used" help:"Continue the agent's last session."`
	Name              string   `group:"Launch" placeholder:"NAME" help:"Name the agent's session."`
	Remote            bool     `group:"Launch" help:"Let the agent's session be steered remotely."`
	AcceptRepoConfig  bool     `group:"Launch" help:"Approve the committed proposals of .cplt.toml for this run, except paths outside the repository."`
	AllowAllDomains   bool     `group:"Launch" help:"Drop the allowlist for this run."`
	ObserveDomains    bool     `group:"Launch" help:"Drop the allowlist, and list the hosts that were contacted."`
	ObserveDomainsOut string   `group:"Launch" placeholder:"FILE" help:"The same, with the list in a file."`
	PrintProfile      optional `group:"Launch" help:"Print the sandbox's rules and exit. --print-profile=linux and =macos choose the platform."`
	ShowDenials       bool     `group:"Launch" help:"Show what the kernel refuses, on macOS."`

	Version        bool `short:"V" group:"Most used" help:"Print the version."`
	ShellSetup     bool `group:"Setup" help:"Print shell aliases that run each agent through cplt."`
	ShellInstall   bool `group:"Setup" help:"Add those aliases to your shell's startup file."`
	ShellUninstall bool `group:"Setup" help:"Remove them again."`

	// Older spellings, which launchers and scripts still use.
	Doctor      bool     `hidden:""`
	InitConfig  bool     `hidden:""`
	Shims       bool     `hidden:""`
	NoMCPBroker []string `hidden:"" name:"no-mcp-broker"`
}

// Validate checks what the flags' types cannot.
func (o *options) Validate() error {
	if !slices.Contains([]string{"", "linux", "macos"}, o.PrintProfile.Value) {
		return fmt.Errorf("--print-profile takes linux or macos, not %q", o.PrintProfile.Value)
	}
	return nil
}

// optional is a flag that may be given a value with "=".
type optional struct {
	Set   bool
	Value string
}

func (*optional) IsBool() bool { return true }

func (o *optional) Decode(ctx *kong.DecodeContext) error { //nolint:unparam // kong sets the signature.
	o.Set = true
	if ctx.Scan.Peek().Type == kong.FlagValueToken {
		o.Value = ctx.Scan.Pop().String()
	}
	return nil
}

// keyFlag is a flag that sets a config key.
type keyFlag struct {
	cli   *cli
	key   *config.Key
	fixed string // What a flag without a value sets.
}

func (f keyFlag) IsBool() bool { return f.fixed != "" }

func (f keyFlag) Decode(ctx *kong.DecodeContext, _ reflect.Value) error {
	text := f.fixed
	if text == "" || text == "true" && ctx.Scan.Peek().Type == kong.FlagValueToken {
		token, err := ctx.Scan.PopValue(string(f.key.Kind))
		if err != nil {
			return err
		}
		text = token.String()
	}
	value, err := f.key.Parse(text)
	if err != nil {
		return err
	}
	// Given both flags of a pair, the one that takes away wins.
	off := "false"
	if f.key.Name == "sandbox.deny_clipboard" {
		off = "true"
	}
	if f.key.Kind == config.Switch && slices.Contains(f.cli.flags.Values(f.key.Name), off) {
		return nil
	}
	f.cli.flags.Add(f.key, value)
	switch f.key.Name {
	case "sandbox.agent":
		f.cli.Agent = value
	case "sandbox.yes":
		f.cli.Yes = value == "true"
	case "sandbox.quiet":
		f.cli.Quiet = value == "true"
	}
	return nil
}

// keyFlags makes the wanted flags of the key registry.
func (c *cli) keyFlags(wanted func(word string) bool) []*kong.Flag {
	var flags []*kong.Flag
	common := &kong.Group{Key: commonGroup, Title: commonGroup}
	group := &kong.Group{
		Key: "keys", Title: "Config keys, for one run (a switch that is on in config has a --no- form)",
	}
	add := func(key *config.Key, name, fixed string, hidden bool) {
		var short rune
		if name == "yes" || name == "quiet" {
			short = rune(name[0])
		}
		if name == "" || short == 0 && !wanted("--"+name) {
			return
		}
		flag := &kong.Flag{Short: short, Group: group, Hidden: hidden || key.Inert != "",
			PlaceHolder: placeholder(key), Value: &kong.Value{
				Name: name, Help: key.Help, Tag: &kong.Tag{},
				Target: reflect.New(reflect.TypeFor[string]()).Elem(), Mapper: keyFlag{c, key, fixed},
			}}
		if slices.Contains(commonFlags, name) {
			flag.Group = common
		}
		if fixed == "false" {
			flag.Help = "Set " + key.Name + " to false."
		}
		flag.Flag = flag
		flags = append(flags, flag)
	}
	for i := range config.Keys {
		key := &config.Keys[i]
		if key.Kind == config.Switch {
			add(key, key.Flag, "true", false)
			add(key, key.Off, "false", key.Off == "no-"+key.Flag)
		} else {
			add(key, key.Flag, "", false)
		}
		if key.Name == "allow.write" {
			add(key, "allow-write-state", "", true) // nav-pilot's spelling, for its own state folders.
		}
	}
	return flags
}

func placeholder(key *config.Key) string {
	switch key.Kind {
	case config.Paths, config.Globs:
		return "PATH"
	case config.FileName:
		return "FILE"
	case config.Ports:
		return "PORT"
	case config.Hosts, config.Networks:
		return "HOST"
	case config.Number:
		return "N"
	case config.URL:
		return "URL"
	}
	return "NAME"
}
