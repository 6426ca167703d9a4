package main

import (
	"embed"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"cplt/policy/config"
	"cplt/policy/defaults"
)

// The scripts only pass the line to cplt, so that they never fall behind the binary.
//
//go:embed packaging/completion
var completionScripts embed.FS

type completionCmd struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
	Words bool   `hidden:"" help:"Complete the last of the words after --."`
}

func (completionCmd) Help() string {
	return `The packages and make install put these scripts where the shells find them.

Examples:

	eval "$(cplt completion bash)"
	cplt completion fish | source`
}

func (cmd *completionCmd) Run(c *cli) error {
	if !cmd.Words {
		script, err := completionScripts.ReadFile("packaging/completion/cplt." + cmd.Shell)
		if err == nil {
			_, err = os.Stdout.Write(script)
		}
		return err
	}
	for _, option := range complete(c.wholeGrammar().Model.Node, c.passthrough) {
		fmt.Printf("%s\t%s\n", option.word, option.help)
	}
	return nil
}

type completion struct{ word, help string }

// complete returns what the last word could become. With nothing, shells offer files.
func complete(command *kong.Node, words []string) []completion {
	if len(words) == 0 {
		return nil
	}
	var (
		pending   *kong.Flag // Its value comes next.
		arguments []string
	)
	typed, current := words[:len(words)-1], words[len(words)-1]
	for _, word := range typed {
		child := slices.IndexFunc(command.Children, func(n *kong.Node) bool { return n.Name == word })
		switch {
		case word == "--":
			return nil
		case word == "=": // bash splits --flag=value in three.
		case pending != nil:
			pending = nil
		case strings.HasPrefix(word, "-"):
			pending = flagWithValue(command, word)
		case child >= 0 && arguments == nil:
			command = command.Children[child]
		default:
			arguments = append(arguments, word)
		}
	}
	var options []completion
	switch name, _, joined := strings.Cut(current, "="); {
	case pending != nil:
		options = flagValues(pending, "")
		current = strings.TrimPrefix(current, "=")
	case joined:
		options = flagValues(flagWithValue(command, name), name+"=")
	case strings.HasPrefix(current, "-"):
		for _, flag := range slices.Concat(command.AllFlags(true)...) {
			options = append(options, completion{"--" + flag.Name, flag.Help})
		}
	default:
		options = nextWords(command, arguments)
	}
	return slices.DeleteFunc(options, func(option completion) bool { return !strings.HasPrefix(option.word, current) })
}

func flagWithValue(command *kong.Node, word string) *kong.Flag {
	for _, flag := range slices.Concat(command.AllFlags(false)...) {
		if (word == "--"+flag.Name || word == "-"+string(flag.Short)) && !flag.IsBool() {
			return flag
		}
	}
	return nil
}

func flagValues(flag *kong.Flag, prefix string) []completion {
	if flag == nil {
		return nil
	} else if setter, ok := flag.Mapper.(keyFlag); ok {
		return choices(prefix, keyValues(setter.key))
	}
	return choices(prefix, flag.EnumSlice())
}

// nextWords offers subcommands, and what the next positional argument takes.
func nextWords(command *kong.Node, arguments []string) []completion {
	var options []completion
	for _, child := range command.Children {
		if !child.Hidden && arguments == nil {
			options = append(options, completion{child.Name, child.Help})
		}
	}
	at := min(len(arguments), len(command.Positional)-1)
	if at < 0 || at < len(arguments) && !command.Positional[at].IsSlice() {
		return options
	}
	switch positional := command.Positional[at]; strings.TrimSuffix(positional.Name, "s") {
	case "key":
		for i := range config.Keys {
			key := &config.Keys[i]
			switch {
			case key.Inert != "":
			case command.Parent.Name != "trust":
				options = append(options, completion{key.Name, key.Help})
			case key.Repo != "" && !key.Tightens:
				options = append(options, completion{key.TrustName(), key.Help})
			}
		}
	case "value":
		if key, err := config.Lookup(arguments[0]); err == nil {
			options = choices("", keyValues(key))
		}
	default:
		options = choices("", positional.EnumSlice())
	}
	return options
}

func keyValues(key *config.Key) []string {
	values := strings.Fields(key.Choices)
	if key.Kind == config.Switch {
		values = []string{"true", "false"}
	} else if key.Kind == config.Agent || key.Name == "shell.skip" {
		for _, agent := range defaults.Agents {
			values = append(values, agent.Name)
		}
	}
	return values
}

func choices(prefix string, values []string) []completion {
	var options []completion
	for _, value := range values {
		if value != "" {
			options = append(options, completion{word: prefix + value})
		}
	}
	return options
}
