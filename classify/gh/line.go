package gh

import (
	"cmp"
	_ "embed"
	"slices"
	"strconv"
	"strings"
)

//go:embed commands.txt
var commandTable string

// command is a row of the table.
type command struct {
	path     string // "pr create"; empty for gh itself.
	class    string
	switches []string
}

// child returns the subcommand that a word names.
func (c command) child(word string) (command, bool) {
	prefix := strings.TrimLeft(c.path+" ", " ")
	for row := range strings.Lines(commandTable) {
		rest, below := strings.CutPrefix(strings.TrimSpace(row), prefix)
		names, rest, _ := strings.Cut(rest, "; ")
		if !below || strings.Contains(names, " ") || !slices.Contains(strings.Split(names, "|"), word) {
			continue
		}
		name, _, _ := strings.Cut(names, "|")
		class, switches, _ := strings.Cut(rest, "; ")
		return command{prefix + name, class, strings.Fields(switches)}, true
	}
	return command{}, false
}

// find walks down the command tree as cobra does. It stops at a command, at a
// group that is given no word, or at the group that lacks the word returned.
func find(args []string) (c command, rest []string, unknown string) {
	c.class = "group"
	for c.class == "group" {
		i := firstWord(args)
		if i < 0 {
			break
		}
		word := args[i]
		args = slices.Concat(args[:i], args[i+1:])
		child, ok := c.child(word)
		if !ok {
			return c, args, word
		}
		c = child
	}
	return c, args, ""
}

// firstWord skips options. Before it knows the command, cobra takes any that it does not know to have a value.
func firstWord(args []string) int {
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		switch arg := args[i]; {
		case arg == "" || arg == "--help" || arg == "--version":
		case arg[0] != '-':
			return i
		case !strings.Contains(arg, "=") && (strings.HasPrefix(arg, "--") || len(arg) == 2):
			i++
		}
	}
	return -1
}

// line is a command with its options and operands, read as pflag reads them.
type line struct {
	command
	options  []option
	operands []string
}

// option is named as it was given, but a switch always by its long name.
type option struct{ name, value string }

func (c command) parse(args []string) line {
	l := line{command: c}
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		switch {
		case arg == "--":
			l.operands = append(l.operands, args...)
			return l
		case strings.HasPrefix(arg, "--"):
			name, value, attached := strings.Cut(arg, "=")
			args = l.add(name, value, attached, args)
		case len(arg) > 1 && arg[0] == '-':
			for len(arg) > 2 && arg[2] != '=' && c.switchName(arg[:2]) != "" {
				l.add(arg[:2], "", false, nil)
				arg = "-" + arg[2:]
			}
			args = l.add(arg[:2], strings.TrimPrefix(arg[2:], "="), len(arg) > 2, args)
		default:
			l.operands = append(l.operands, arg)
		}
	}
	return l
}

func (l *line) add(name, value string, attached bool, rest []string) []string {
	long := l.switchName(name)
	switch {
	case attached:
	case long != "":
		value = "true"
	case len(rest) > 0:
		value, rest = rest[0], rest[1:]
	}
	l.options = append(l.options, option{cmp.Or(long, name), value})
	return rest
}

// switchName returns the long name of an option that takes no value, or "".
func (c command) switchName(name string) string {
	if name == "--help" || name == "-h" && !slices.Contains(c.switches, "+h") {
		return "--help"
	}
	for _, entry := range c.switches {
		if names := strings.Split(entry, "="); slices.Contains(names, name) {
			return names[len(names)-1]
		}
	}
	return ""
}

func (l line) values(names ...string) []string {
	var values []string
	for _, option := range l.options {
		if slices.Contains(names, option.name) {
			values = append(values, option.value)
		}
	}
	return values
}

// value returns the value that counts, which is the last.
func (l line) value(names ...string) string {
	if values := l.values(names...); len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

func (l line) on(name string) bool {
	on, _ := strconv.ParseBool(l.value(name))
	return on
}
