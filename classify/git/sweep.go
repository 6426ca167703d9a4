package git

import (
	"slices"
	"strings"

	"cplt/classify/git/gitline"
)

// SpareHidden rewrites a clean or a stash that would sweep up hidden files, and
// then fail to remove them. hidden holds their ignore patterns, each from "/".
func SpareHidden(call Call, hidden []string) []string {
	line := gitline.Parse(call.Args)
	switch {
	case len(hidden) == 0 || asksForHelp(line):
	case line.Command == "clean":
		line.Args = spareInClean(line.Args, hidden)
	case line.Command == "stash":
		line.Args = spareInStash(call, line, hidden)
	}
	return slices.Concat(line.Options, []string{line.Command}, line.Args)
}

func spareInClean(args, hidden []string) []string {
	option := "--exclude="
	if strings.Contains(splitSweep(args, 'e', "--exclude").letters, "X") {
		option += "!" // What is ignored is then what goes.
	}
	var options []string
	for _, pattern := range hidden {
		options = append(options, option+pattern)
	}
	return append(options, args...)
}

func spareInStash(call Call, line gitline.Line, hidden []string) []string {
	verb, args := "push", line.Args
	if len(args) > 0 && !strings.HasPrefix(args[0], "-") {
		verb, args = args[0], args[1:]
	}
	s := splitSweep(args, 'm', "--message")
	all := s.has('a', "--all")
	if verb != "push" && verb != "save" || !all && !s.has('u', "--include-untracked") || s.has(0, "--pathspec-from-file") {
		return line.Args
	}
	var exclusions []string
	question := []string{"ls-files", "--others"}
	if !all {
		question = append(question, "--exclude-standard")
	}
	for _, pattern := range hidden {
		question = append(question, ":(top,glob)"+pattern[1:])
		// Without a wildcard, git would complain that the pathspec names an ignored file.
		exclusions = append(exclusions, ":(top,glob,exclude)"+wildcarded(pattern[1:]))
	}
	if call.Ask(call.Dir, line, question...) == "" {
		return line.Args
	}
	if verb == "save" && len(s.operands) > 0 {
		s.options, s.operands = append(s.options, "--message="+strings.Join(s.operands, " ")), nil
	}
	if len(s.operands) == 0 {
		s.operands = []string{":/"}
	}
	return slices.Concat([]string{"push"}, s.options, []string{"--"}, s.operands, exclusions)
}

// wildcarded escapes a pattern's first byte, which changes nothing but makes git take it for a wildcard.
func wildcarded(pattern string) string {
	if pattern[0] == '\\' || pattern[0] == '?' {
		return pattern
	}
	return `\` + pattern
}

// sweep is the command line of a clean or a stash.
type sweep struct {
	options, operands []string
	letters           string
	names             []string // The long options, as abbreviated.
}

// splitSweep is told the one option that takes a value.
func splitSweep(args []string, letter byte, long string) (s sweep) {
	for i := 0; i < len(args); i++ {
		arg, wantsValue := args[i], false
		switch {
		case arg == "--":
			s.operands = append(s.operands, args[i+1:]...)
			return s
		case strings.HasPrefix(arg, "--"):
			name, _, _ := strings.Cut(arg, "=")
			s.names, wantsValue = append(s.names, name), strings.HasPrefix(long, arg)
		case strings.HasPrefix(arg, "-") && arg != "-":
			letters, value, found := strings.Cut(arg[1:], string(letter))
			s.letters, wantsValue = s.letters+letters, found && value == ""
		default:
			s.operands = append(s.operands, arg)
			continue
		}
		s.options = append(s.options, arg)
		if wantsValue && i+1 < len(args) {
			i++
			s.options = append(s.options, args[i])
		}
	}
	return s
}

func (s sweep) has(letter byte, long string) bool {
	return strings.IndexByte(s.letters, letter) >= 0 || slices.ContainsFunc(s.names, func(name string) bool { return strings.HasPrefix(long, name) })
}
