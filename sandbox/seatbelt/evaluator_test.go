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

// allows gives the last matching rule's answer for an operation on a regular file, a service or a "host:port".
func allows(profile []form, operation, subject string) bool {
	allowed := false
	for _, rule := range profile {
		action := rule.list[0].text
		named, filtered, matched := false, false, false
		for _, part := range rule.list[1:] {
			if part.list != nil {
				filtered = true
				matched = matched || named && matches(part, subject)
			} else {
				prefix, wild := strings.CutSuffix(part.text, "*")
				named = named || part.text == "default" || part.text == operation || wild && strings.HasPrefix(operation, prefix)
			}
		}
		if (action == "allow" || action == "deny") && named && (matched || !filtered) {
			allowed = action == "allow"
		}
	}
	return allowed
}

var compiled = map[string]*regexp.Regexp{}

func matches(filter form, subject string) bool {
	arguments := filter.list[1:]
	holds := func(f form) bool { return matches(f, subject) }
	switch argument := arguments[0].text; filter.list[0].text {
	case "literal":
		return subject == argument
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
