// Package detect works out from a project's files, or from the home folder,
// which settings the tools there need in the sandbox.
package detect

import (
	"errors"
	"io/fs"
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
	Risk  string // What a dangerous setting gives away.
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
		return Finding{Why: f.Why}
	}
	return Finding{Key: f.Key, Value: f.Value}
}

func (r *Result) add(tool, file string, findings ...Finding) {
	if tool != "" && !slices.ContainsFunc(r.Tools, func(t Tool) bool { return t.Name == tool }) {
		r.Tools = append(r.Tools, Tool{tool, file})
	}
	if r.position == nil {
		r.position = map[Finding]int{}
	}
	for _, finding := range findings {
		finding.File = file
		if i, seen := r.position[finding.identity()]; !seen {
			r.position[finding.identity()] = len(r.Findings)
			r.Findings = append(r.Findings, finding)
		} else if finding.Kind < r.Findings[i].Kind {
			r.Findings[i] = finding
		}
	}
}

// Project scans the files below root that git does not ignore.
// The root has its symlinks resolved.
func Project(root string) (*Result, error) {
	paths, err := listFiles(root)
	if err != nil {
		return nil, err
	}
	table := detectors()
	scan := scan{root: root, members: readWorkspace(root), settled: map[*detector]bool{}}
	for _, candidate := range candidates(paths, table) {
		scan.examine(candidate)
	}
	// The advice about a lone Dockerfile is moot once Docker is proposed.
	if slices.ContainsFunc(scan.Of(Proposal), func(f Finding) bool { return f.Key == keyDocker }) {
		scan.Findings = slices.DeleteFunc(scan.Findings, func(f Finding) bool { return f.Why == loneDockerfile })
	}
	return &scan.Result, nil
}

type scan struct {
	Result
	root    string
	members workspace
	settled map[*detector]bool // Detectors to which no further file can add anything.
}

func (s *scan) examine(c candidate) {
	pending := slices.DeleteFunc(c.detectors, func(d *detector) bool { return s.settled[d] })
	if len(pending) == 0 || isForeign(c.path, s.members) {
		return
	}
	file, err := open(s.root, c.path)
	for _, d := range pending {
		if err == nil {
			err = s.apply(d, file)
		}
	}
	// git also lists tracked files that have been deleted.
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.add("", c.path, skipped(c.path, err))
	}
}

func (s *scan) apply(d *detector, file *file) error {
	if ok, err := d.recognises(file); !ok {
		return err
	}
	if file.behindSymlink() {
		return errSymlink
	}
	findings := slices.Clone(d.finds)
	var err error
	if d.read != nil {
		var more []Finding
		more, err = d.read(file)
		findings = append(findings, more...)
	}
	s.settled[d] = d.read == nil
	for i, finding := range findings {
		if finding.Risk != "" && !s.members.owns(file.path) {
			findings[i].Kind, s.settled[d] = Optional, false
		}
	}
	s.add(d.tool, file.path, findings...)
	return err
}

func skipped(name string, err error) Finding {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return warn("skipped " + name + ": " + err.Error())
}
