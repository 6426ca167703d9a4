package report

import (
	"slices"
	"strconv"

	"cplt/classify"
	"cplt/policy"
	"cplt/policy/config"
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
