package git

import (
	"maps"
	"slices"
	"strings"

	"cplt/classify/git/gitline"
)

// Earlier is what the commands before this one in a line will have done to its repository.
type Earlier struct {
	Branch  string            // The branch that is checked out, if they switch.
	Tags    map[string]bool   // The tags that they make, and whether each is annotated.
	URLs    map[string]string // The remotes that they add or point elsewhere.
	Rewrote bool              // They replace commits.
}

// After adds what a git command line plainly does.
func (e Earlier) After(call Call) Earlier {
	line := gitline.Parse(call.Args)
	has := func(options ...string) bool {
		return slices.ContainsFunc(line.Args, func(arg string) bool {
			return slices.Contains(options, strings.Split(arg, "=")[0])
		})
	}
	switch line.Command {
	case "switch", "checkout":
		if branch := switchesTo(call, line); branch != "" {
			e.Branch = branch
		}
	case "tag":
		names := operandsOf(line.Args, "-m", "-am", "-sm", "--message", "-F", "--file", "-u", "--local-user")
		makesNone := has("-d", "--delete", "-l", "--list", "-v", "--verify", "--contains", "--points-at", "--merged")
		if len(names) > 0 && !makesNone {
			annotated := has("-a", "--annotate", "-s", "--sign", "-m", "-am", "-sm", "--message", "-F", "--file")
			e.Tags = with(e.Tags, tags+names[0], annotated)
		}
	case "remote":
		words := operandsOf(line.Args, "-t", "-m")
		if len(words) >= 3 && (words[0] == "add" || words[0] == "set-url") && !has("--delete") {
			e.URLs = with(e.URLs, words[1], words[2])
		}
	case "commit":
		e.Rewrote = e.Rewrote || has("--amend")
	case "rebase":
		e.Rewrote = true
	case "reset":
		e.Rewrote = e.Rewrote || !has("--") &&
			slices.ContainsFunc(line.Args, func(arg string) bool { return strings.ContainsAny(arg, "~^") })
	}
	return e
}

func with[V bool | string](old map[string]V, key string, value V) map[string]V {
	next := map[string]V{}
	maps.Copy(next, old)
	next[key] = value
	return next
}

// operandsOf returns the arguments that are neither options nor the values of those in withValue.
func operandsOf(args []string, withValue ...string) (operands []string) {
	for i := 0; i < len(args); i++ {
		if slices.Contains(withValue, args[i]) {
			i++
		} else if !strings.HasPrefix(args[i], "-") {
			operands = append(operands, args[i])
		}
	}
	return operands
}

func switchesTo(call Call, line gitline.Line) string {
	operands := operandsOf(line.Args)
	if len(operands) == 0 || slices.Contains(line.Args, "--") {
		return ""
	}
	last := operands[len(operands)-1]
	creates := slices.Contains(line.Args, "-b") || slices.Contains(line.Args, "-B")
	restoresFiles := line.Command == "checkout" && !creates &&
		call.Ask(call.Dir, line, "ls-files", "--", last) != "" &&
		call.Ask(call.Dir, line, "for-each-ref", heads+last) == ""
	if restoresFiles {
		return ""
	}
	return operands[0]
}
