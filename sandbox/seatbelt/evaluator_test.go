package seatbelt

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"cplt/policy"
)

// form is a word, a string or a list of a profile.
type form struct {
	text   string
	quoted bool
	list   []form
}

func parse(t *testing.T, text string) (forms []form) {
	t.Helper()
	stack := [][]form{nil}
	add := func(f form) { stack[len(stack)-1] = append(stack[len(stack)-1], f) }
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case ' ', '\n':
		case ';':
			i += strings.IndexByte(text[i:], '\n')
		case '(':
			stack = append(stack, nil)
		case ')':
			list := stack[len(stack)-1]
			stack = stack[:len(stack)-1]
			add(form{list: list})
		case '"':
			quoted, err := strconv.QuotedPrefix(text[i:])
			if err != nil {
				t.Fatalf("bad string at %.40q", text[i:])
			}
			value, _ := strconv.Unquote(quoted)
			add(form{text: value, quoted: true})
			i += len(quoted) - 1
		default:
			size := strings.IndexAny(text[i:], " \n()")
			add(form{text: text[i : i+size]})
			i += size - 1
		}
	}
	if len(stack) != 1 {
		t.Fatal("unbalanced brackets")
	}
	return stack[0]
}

// imported models what a profile has before its own rules: the operations that "deny default" leaves
// open, and what bsd.sb and system.sb allow.
const imported = `
(allow process-info* file-link file-clone file-map-executable file-test-existence)
(allow file-read-metadata sysctl-read)
(allow file-read* (subpath "/System") (subpath "/usr/lib") (subpath "/usr/share"))
(allow network-outbound (literal "/private/var/run/syslog"))
(allow mach-lookup (global-name "com.apple.appsleep") (global-name "com.apple.trustd"))
`

// compile parses a profile, and puts the model in the place of its import.
func compile(t *testing.T, text string) []form {
	t.Helper()
	rules := parse(t, text)
	i := slices.IndexFunc(rules, func(rule form) bool { return rule.list[0].text == "import" })
	return slices.Replace(rules, i, i+1, parse(t, imported)...)
}

// decide returns the rule that decides an operation on a path, a name, a target or a "host:port". A path that ends
// in a slash is a folder. The last match among the rules on the operation itself wins,
// and else among those on each wider one.
func decide(profile []form, operation, subject string) form {
	levels := []string{operation}
	for name := operation; strings.Contains(name, "-"); {
		name = name[:strings.LastIndexByte(name, '-')]
		levels = append(levels, name+"*")
	}
	for _, level := range append(levels, "default") {
		for _, rule := range slices.Backward(profile) {
			if !slices.ContainsFunc(rule.list[1:], func(f form) bool { return f.text == level }) {
				continue
			}
			filters := slices.DeleteFunc(slices.Clone(rule.list), func(f form) bool {
				return f.list == nil || f.list[0].text == "with"
			})
			if len(filters) == 0 || slices.ContainsFunc(filters, func(f form) bool { return matches(f, subject) }) {
				return rule
			}
		}
	}
	panic("the profile has no default")
}

// calls are the system calls that ask several operations, or one that their name does not suggest.
var calls = map[string][]string{
	"access(W_OK)": {"file-read-metadata", "file-write-data"},
	"open(new)":    {"file-write-create", "file-write-data"},
}

func allows(profile []form, operation, subject string) bool {
	operations := calls[operation]
	if operations == nil {
		operations = []string{operation}
	}
	return !slices.ContainsFunc(operations, func(o string) bool {
		return decide(profile, o, subject).list[0].text != "allow"
	})
}

func looksAbsent(profile []form, path string) bool {
	isErrno := func(f form) bool { return len(f.list) == 3 && f.list[1].text == "errno" && f.list[2].text == "2" }
	return !slices.ContainsFunc([]string{"file-read-data", "file-read-metadata", "file-test-existence"},
		func(operation string) bool {
			return !slices.ContainsFunc(decide(profile, operation, path).list, isErrno)
		})
}

var compiled = map[string]*regexp.Regexp{}

func matches(filter form, whole string) bool {
	arguments := filter.list[1:]
	holds := func(f form) bool { return matches(f, whole) }
	subject, isDir := strings.CutSuffix(whole, "/")
	switch argument := arguments[0].text; filter.list[0].text {
	case "literal", "global-name", "sysctl-name", "preference-domain", "target":
		return subject == argument
	case "sysctl-name-prefix", "ipc-posix-name-prefix":
		return strings.HasPrefix(subject, argument)
	case "vnode-type":
		return isDir
	case "subpath":
		return policy.Within(subject, argument)
	case "regex", "global-name-regex":
		if compiled[argument] == nil {
			compiled[argument] = regexp.MustCompile("(?s)" + argument)
		}
		return compiled[argument].MatchString(subject)
	case "remote":
		if argument == "unix-socket" {
			return holds(arguments[1])
		}
		wantHost, wantPort, _ := strings.Cut(arguments[1].text, ":")
		host, port, ok := strings.Cut(subject, ":")
		if host == "mapped" && argument == "tcp4" { // An IPv4-mapped address, which "localhost" misses too.
			return false
		}
		return ok && (wantHost == "*" || wantHost == host) && (wantPort == "*" || wantPort == port)
	case "require-any":
		return slices.ContainsFunc(arguments, holds)
	case "require-all":
		return !slices.ContainsFunc(arguments, func(f form) bool { return !holds(f) })
	case "require-not":
		return !holds(arguments[0])
	}
	return false
}
