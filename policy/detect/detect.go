// Package detect works out from a project's files, or from the home folder,
// which settings the tools there need in the sandbox.
package detect

import (
	"cmp"
	"slices"
)

// Kind says what to do with a finding.
type Kind int

// The kinds, strongest first.
const (
	Proposal Kind = iota // A setting to write.
	Optional             // A setting to show commented out.
	Personal             // A setting for the user's own config, never for the repository's.
	Warning              // Advice that no setting covers.
)

// Finding is one setting, one element of a list, or one warning.
// Value, Why and File may hold text from the repository.
type Finding struct {
	Kind  Kind
	Key   string // A config key; empty for a warning.
	Value string
	Why   string
	File  string // What caused it: relative to the project, or starting with "~/".
}

// Tool is something that was recognised, and the first file that showed it.
type Tool struct{ Name, File string }

// Result is what a scan found, each thing once.
type Result struct {
	Tools    []Tool
	Findings []Finding

	position map[Finding]int // By identity.
}

// Of returns the findings of one kind.
func (r *Result) Of(kind Kind) []Finding {
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool { return f.Kind != kind })
}

// identity leaves out what may differ between two findings of the same thing.
func (f Finding) identity() Finding {
	if f.Kind == Warning {
		return Finding{Why: f.Why, Value: f.Value}
	}
	return Finding{Key: f.Key, Value: f.Value}
}

func (r *Result) add(tool, file string, findings ...Finding) {
	if !r.hasTool(tool) {
		r.Tools = append(r.Tools, Tool{tool, file})
	}
	if r.position == nil {
		r.position = map[Finding]int{}
	}
	for _, finding := range findings {
		finding.File = cmp.Or(finding.File, file)
		if i, seen := r.position[finding.identity()]; !seen {
			r.position[finding.identity()] = len(r.Findings)
			r.Findings = append(r.Findings, finding)
		} else if finding.Kind < r.Findings[i].Kind {
			r.Findings[i] = finding
		}
	}
}

// has reports whether adding a finding would change nothing.
func (r *Result) has(finding Finding) bool {
	i, seen := r.position[finding.identity()]
	return seen && r.Findings[i].Kind <= finding.Kind
}

func (r *Result) hasTool(name string) bool {
	return name == "" || slices.ContainsFunc(r.Tools, func(t Tool) bool { return t.Name == name })
}
