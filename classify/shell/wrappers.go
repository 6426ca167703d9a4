package shell

import (
	"slices"
	"strings"
)

// wrapper is a program that runs the rest of its command line.
type wrapper struct {
	name     string
	short    string // The letters of its options that take a value.
	long     string // Their long names.
	operands int    // How many words come before the command.
}

var wrappers = []wrapper{
	{name: "env", short: "uCSa", long: "unset chdir split-string argv0"},
	{name: "sudo", short: "ugCDhpRrtTU", long: "user group chdir host prompt"},
	{name: "doas", short: "uC"},
	{name: "command"}, {name: "builtin"}, {name: "nohup"}, {name: "setsid"}, {name: "corepack"},
	{name: "exec", short: "a"},
	{name: "time", short: "fo", long: "format output"},
	{name: "nice", short: "n", long: "adjustment"},
	{name: "ionice", short: "cn", long: "class classdata"},
	{name: "stdbuf", short: "ioe", long: "input output error"},
	{name: "timeout", short: "ks", long: "kill-after signal", operands: 1},
	{name: "flock", short: "wE", long: "timeout conflict-exit-code", operands: 1},
	{name: "watch", short: "n", long: "interval"},
	{name: "xargs", short: "adEILnPs", long: "arg-file delimiter max-args max-procs max-chars"},
}

// unwrap takes the wrappers off a command. Nothing is left if they run none.
func unwrap(c Command) Command {
	for len(c.Argv) > 0 {
		i := slices.IndexFunc(wrappers, func(w wrapper) bool { return w.name == c.Name() })
		if i < 0 {
			break
		}
		c = wrappers[i].strip(c)
	}
	return c
}

func (w wrapper) strip(c Command) Command {
	args := c.Argv[1:]
	for len(args) > 0 && isOption(args[0]) {
		option, value, wantsValue := w.option(args[0])
		args = args[1:]
		if wantsValue && len(args) > 0 {
			value, args = args[0], args[1:]
		}
		switch w.name + " " + option {
		case "command v", "command V":
			args = nil
		case "env C", "env chdir":
			c.Dir = chdir(c.Dir, value)
		case "env u", "env unset":
			c.Env = with(c.Env, value, "")
		case "env S", "env split-string":
			args = append(strings.Fields(value), args...)
		}
	}
	for (w.name == "env" || w.name == "sudo") && len(args) > 0 && strings.Contains(args[0], "=") {
		name, value, _ := strings.Cut(args[0], "=")
		c.Env, args = with(c.Env, name, value), args[1:]
	}
	c.Argv = args[min(w.operands, len(args)):]
	return c
}

// option reads one word. Of a bundle it names the letter that takes a value, or else the last.
func (w wrapper) option(word string) (name, value string, wantsValue bool) {
	if long, ok := strings.CutPrefix(word, "--"); ok {
		name, value, attached := strings.Cut(long, "=")
		return name, value, !attached && slices.Contains(strings.Fields(w.long), name)
	}
	if i := strings.IndexAny(word, w.short); i >= 0 {
		return word[i : i+1], word[i+1:], i == len(word)-1
	}
	return word[len(word)-1:], "", false
}
