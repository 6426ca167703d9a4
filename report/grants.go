package report

import (
	"path"
	"slices"
	"strconv"

	"cplt/classify"
	"cplt/policy"
	"cplt/policy/config"
	"cplt/report/event"
	"cplt/report/tree"
)

// Refusals returns what a stored session was refused; with no ID, the project's last.
func (a Archive) Refusals(id string) (Header, []*Group, error) {
	id, err := a.find(id)
	if err != nil {
		return Header{}, nil, err
	}
	r, events, err := a.read(id)
	if err != nil {
		return Header{}, nil, err
	}
	r.build(events)
	return r.Header, slices.DeleteFunc(r.Refusals, func(g *Group) bool { return g.Decision != classify.Refused }), nil
}

// maxMisses is how many withheld files even a full report names, since one find can miss thousands.
const maxMisses = 40

// addMiss lists a lookup of a withheld file. The tally has already grouped equal ones.
func (r *Report) addMiss(g *Group) {
	r.Refusals = append(r.Refusals, g)
	if g.Rule == policy.RuleCredentials && g.Subject != others {
		path := config.Absolute(g.Subject, r.archive.Home, "/")
		r.Attention = append(r.Attention, Attention{
			Kind: "credentials", Subject: tree.Path(path), Count: g.Count, rank: rankCredentials,
			Reason: "The session tried to reach these credentials, and could not.",
		})
	}
}

// foldGlances counts as a probe each folder that was only glanced at on the way to a refused path.
func (r *Report) foldGlances() {
	passed := map[string]bool{}
	for _, g := range r.Refusals {
		for dir := g.Subject; g.Kind == event.File && dir != path.Dir(dir); dir = path.Dir(dir) {
			passed[path.Dir(dir)] = true
		}
	}
	r.Refusals = slices.DeleteFunc(r.Refusals, func(g *Group) bool {
		folded := g.Glance && passed[g.Subject]
		if folded {
			r.Probes = append(r.Probes, g.Subject)
		}
		return folded
	})
}

// grants lists each, however many there are, since the user made them.
func (o *outline) grants() (rows []row) {
	for _, g := range o.Grants {
		r := row{label: "+", text: g.Subject, tail: g.Detail, fix: g.Fix}
		if g.Count > 1 {
			r.tail += " " + times(g.Count)
		}
		if g.Number != 0 {
			r.tail += ", #" + strconv.Itoa(g.Number)
		}
		if g.Rule == policy.RuleWrite {
			r.note = "Changes outside the trees above are neither listed nor undone."
		}
		rows = append(rows, r)
	}
	return rows
}
