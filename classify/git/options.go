package git

import (
	"errors"
	"slices"
	"strings"
)

// The long options of git push. "=" marks those that take the next word.
const pushOptions = `
	all atomic branches delete dry-run exec= follow-tags force force-if-includes force-with-lease help ipv4 ipv6
	mirror porcelain progress prune push-option= quiet receive-pack= recurse-submodules= repo= set-upstream
	signed tags thin verbose verify`

// push is a git push command line.
type push struct {
	on       map[string]bool // By long name; false after --no-NAME.
	repo     string
	leases   []lease
	operands []string
	trailing int // How many words there are from "--" on.
}

func parsePush(args []string) (push, error) {
	p := push{on: map[string]bool{}}
	for len(args) > 0 && !p.on["help"] {
		arg := args[0]
		args = args[1:]
		var wantsValue bool
		var err error
		switch {
		case arg == "--" || arg == "--end-of-options":
			p.operands, p.trailing = append(p.operands, args...), len(args)+1
			return p, nil
		case strings.HasPrefix(arg, "--"):
			wantsValue, err = p.setLong(arg, args)
		case strings.HasPrefix(arg, "-") && arg != "-":
			wantsValue, err = p.setShort(arg)
		default:
			p.operands = append(p.operands, arg)
		}
		if err != nil {
			return p, err
		}
		if wantsValue && len(args) > 0 {
			args = args[1:]
		}
	}
	return p, nil
}

func (p *push) setLong(arg string, rest []string) (wantsValue bool, err error) {
	name, value, attached := strings.Cut(arg[2:], "=")
	name, negated := strings.CutPrefix(name, "no-")
	matches := slices.DeleteFunc(strings.Fields(pushOptions), func(option string) bool {
		return !strings.HasPrefix(option, name)
	})
	if slices.Contains(matches, name) {
		matches = []string{name}
	}
	if len(matches) != 1 {
		return false, errors.New(arg + " is unknown or ambiguous")
	}
	name, wantsValue = strings.CutSuffix(matches[0], "=")
	wantsValue = wantsValue && !attached && !negated
	if wantsValue && len(rest) > 0 {
		value = rest[0]
	}
	switch {
	case name == "branches":
		name = "all"
	case name == "repo":
		p.repo = value
	case name == "force-with-lease" && negated:
		p.leases = nil
	case name == "force-with-lease":
		ref, expected, _ := strings.Cut(value, ":")
		p.leases = append(p.leases, lease{ref, expected})
	}
	p.on[name] = !negated
	return wantsValue, nil
}

func (p *push) setShort(bundle string) (wantsValue bool, err error) {
	for i := 1; i < len(bundle); i++ {
		switch bundle[i] {
		case 'f':
			p.on["force"] = true
		case 'd':
			p.on["delete"] = true
		case 'n':
			p.on["dry-run"] = true
		case 'h':
			p.on["help"] = true
		case 'o':
			return i == len(bundle)-1, nil
		case 'u':
			p.on["set-upstream"] = true
		case 'q':
			p.on["quiet"] = true
		case 'v', '4', '6':
		default:
			return false, errors.New(bundle + " is unknown")
		}
	}
	return false, nil
}
