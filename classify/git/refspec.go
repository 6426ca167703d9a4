package git

import (
	"slices"
	"strings"
)

type refspec struct {
	src, dst string
	force    bool
	negative bool
	matching bool // ":", the branches that both sides have.
}

func parseRefspec(text string) refspec {
	var spec refspec
	text, spec.force = strings.CutPrefix(text, "+")
	if !spec.force {
		text, spec.negative = strings.CutPrefix(text, "^")
	}
	spec.src, spec.matching = text, text == ":"
	if colon := strings.LastIndexByte(text, ':'); colon >= 0 {
		spec.src, spec.dst = text[:colon], text[colon+1:]
	}
	if spec.src == "@" {
		spec.src = "HEAD"
	}
	if spec.isPattern() && spec.dst == "" {
		spec.dst = spec.src
	}
	return spec
}

func (s refspec) isPattern() bool { return strings.Contains(s.src, "*") }

// translate maps a ref from one side of a refspec to the other.
func translate(from, to, ref string) (string, bool) {
	prefix, suffix, isPattern := strings.Cut(from, "*")
	if !isPattern {
		return to, from == ref
	}
	star, ok := between(ref, prefix, suffix)
	return strings.Replace(to, "*", star, 1), ok
}

// fullNames are what a short name may stand for, as in git rev-parse.
func fullNames(name string) []string {
	return []string{
		name, "refs/" + name, tags + name, heads + name, "refs/remotes/" + name, "refs/remotes/" + name + "/HEAD",
	}
}

// lookUp returns the refs that a name matches in a sorted list. As in git,
// branches, tags and names spelt from the top win over the rest.
func lookUp(name string, refs []string) []string {
	var strong, weak []string
	for i, full := range fullNames(name) {
		if _, found := slices.BinarySearch(refs, full); found && i < 4 {
			strong = append(strong, full)
		} else if found {
			weak = append(weak, full)
		}
	}
	if len(strong) > 0 {
		return strong
	}
	return weak
}
