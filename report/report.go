package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"time"

	"cplt/classify"
	"cplt/policy/display"
	"cplt/report/event"
	"cplt/report/tree"
)

// Report is all that is known of a session. docs/report.md describes its JSON.
type Report struct {
	Header
	State      State       `json:"state"`
	Ended      time.Time   `json:"ended,omitzero"`
	ExitCode   *int        `json:"exit_code,omitempty"`
	Attention  []Attention `json:"attention"`
	Repos      []*Repo     `json:"repos"`
	Refusals   []*Group    `json:"refusals"` // Also what a guard in warn or audit mode let through.
	Grants     []*Group    `json:"grants"`   // What the user allowed while it ran.
	Probes     []string    `json:"probes"`   // Lookups of withheld files that programs make by themselves.
	Observed   bool        `json:"observed"` // Lookups of withheld files could be seen.
	Failures   []*Group    `json:"failures"` // Allowed, but did not work.
	Hosts      []*Group    `json:"hosts"`
	Ports      []*Group    `json:"ports"`
	Hidden     []tree.Path `json:"hidden"` // The files in its trees that the agent could not see.
	Images     []*Group    `json:"images,omitempty"`
	Containers []*Group    `json:"containers,omitempty"`
	Notes      []string    `json:"notes"`

	archive Archive
	changes []*tree.Changes
}

// Attention is something that the user should look at before going on.
type Attention struct {
	Kind    string    `json:"kind"` // "disarmed", "file", "unread", "credentials" or "command".
	Repo    tree.Path `json:"repo,omitempty"`
	Subject tree.Path `json:"subject"`
	Reason  string    `json:"reason"`
	Fix     string    `json:"fix,omitempty"`
	Count   int       `json:"count,omitempty"`

	rank int
}

// Ranks of attention, around those of sensitiveFiles.
const (
	rankDisarmed    = -2
	rankUnread      = -1
	rankCredentials = -3
	rankCommand     = 100
)

const fileDenialsNote = "cplt cannot see denied file access, so any such denials are not listed."

func (r *Report) build(events *tally) {
	r.Attention = []Attention{}
	r.Refusals = []*Group{}
	r.Failures = []*Group{}
	r.Hosts = []*Group{}
	r.Ports = []*Group{}
	r.Grants, r.Probes = []*Group{}, []string{}
	r.Hidden = append([]tree.Path{}, slices.Compact(slices.Sorted(slices.Values(events.hidden)))...)
	for _, place := range r.Scope {
		r.Repos = append(r.Repos, &Repo{Place: place, Files: []File{}})
	}
	for _, changes := range r.changes {
		r.addChanges(changes)
	}
	for _, group := range events.groups {
		r.addEvents(group)
	}
	r.foldGlances()
	slices.SortStableFunc(r.Attention, func(a, b Attention) int { return cmp.Compare(a.rank, b.rank) })
	for _, list := range [][]*Group{r.Hosts, r.Failures} {
		slices.SortStableFunc(list, mostFirst)
	}
	r.sortRefusals()
	if r.State == Killed && len(r.changes) > 0 {
		r.Notes = append(r.Notes, "The files were compared after the kill, so later work may be listed too.")
	}
	if len(r.changes) > 0 && r.Undoes == "" {
		if overlap := r.archive.overlapping(r); len(overlap) > 0 {
			r.Notes = append(r.Notes, fmt.Sprintf(
				"Another session ran here meanwhile, and its changes are listed too: %s.", display.Some(overlap, 2)))
		}
	}
	if r.Undoes == "" && !r.Observed {
		r.Notes = append(r.Notes, fileDenialsNote)
	}
}

func mostFirst(a, b *Group) int { return cmp.Compare(b.Count, a.Count) }

// repoAt returns the repository with a root, and else the launch repository.
func (r *Report) repoAt(root string) *Repo {
	if len(r.Repos) == 0 {
		r.Repos = []*Repo{{Place: Place{Root: r.Project}}}
	}
	return r.Repos[max(0, slices.IndexFunc(r.Repos, func(repo *Repo) bool { return string(repo.Root) == root }))]
}

func (r *Report) addEvents(g *Group) {
	switch {
	case g.Kind == event.Attention:
		r.Attention = append(r.Attention, Attention{
			"disarmed", tree.Path(g.Repo), tree.Path(g.Subject), g.Reason, g.Fix, 0, rankDisarmed,
		})
		return
	case g.Kind == event.Observed:
		r.Observed = true
		return
	case g.Kind == event.Probe:
		r.Probes = append(r.Probes, g.Subject)
		return
	case g.Kind == event.File:
		r.addMiss(g)
		return
	case g.Kind == event.Grant:
		r.Grants = append(r.Grants, g)
		return
	case g.Kind == event.Risk && g.Passes():
		r.Attention = append(r.Attention, Attention{
			"command", tree.Path(g.Repo), tree.Path(cmp.Or(g.Detail, g.Subject)), g.Reason, "", g.Count, rankCommand,
		})
		return
	case objected(g.Event):
		r.Refusals = merge(r.Refusals, g, func(other *Group) bool { return other.Verdict == g.Verdict })
	}
	if !g.Passes() {
		return
	} else if g.Failure != "" {
		r.Failures = append(r.Failures, g)
		return
	}
	switch repo := r.repoAt(g.Repo); g.Kind {
	case event.Command:
		repo.Commands = merge(repo.Commands, g, func(other *Group) bool { return other.Subject == g.Subject })
	case event.Package:
		repo.Packages = merge(repo.Packages, g, func(other *Group) bool { return other.Subject == g.Subject })
	case event.Push:
		repo.Pushes = append(repo.Pushes, g)
	case event.Created:
		repo.Created = append(repo.Created, g)
	case event.Connection:
		r.Hosts = append(r.Hosts, g)
	case event.Image:
		r.Images = merge(r.Images, g, func(other *Group) bool { return other.Subject == g.Subject })
	case event.Container:
		r.Containers = append(r.Containers, g)
	case event.Port:
		r.Ports = append(r.Ports, g)
	}
}

// merge adds a group's count to the one in the list that is the same, or else a copy of it to the list.
func merge(list []*Group, g *Group, same func(*Group) bool) []*Group {
	if i := slices.IndexFunc(list, same); i >= 0 {
		list[i].Count += g.Count
		return list
	}
	return append(list, new(*g))
}

// sortRefusals puts one of each rule before any second, and the supervisor's
// own before those from the shims, so that a short list hides no rule behind a flood.
func (r *Report) sortRefusals() {
	slices.SortStableFunc(r.Refusals, mostFirst)
	type key struct {
		forgeable bool
		decision  classify.Decision
		rule      string
	}
	seen, rank := map[key]int{}, map[*Group]int{}
	for _, g := range r.Refusals {
		k := key{forgeable(g.Event), g.Decision, g.Rule}
		rank[g] = 2 * seen[k]
		if k.forgeable {
			rank[g]++
		}
		seen[k]++
	}
	slices.SortStableFunc(r.Refusals, func(a, b *Group) int { return cmp.Compare(rank[a], rank[b]) })
}

// events returns the lines of the log.
func (r *Report) events() ([]Group, error) {
	events := []Group{}
	_, err := readLog(r.archive.logPath(r.ID), func(entry line) {
		if !slices.Contains([]event.Kind{endKind, hiddenKind, event.Observed, event.Probe}, entry.Kind) {
			events = append(events, entry.Group)
		}
	})
	return events, err
}

// JSON writes the report with every event of its log.
func (r *Report) JSON(w io.Writer) error {
	events, err := r.events()
	if err != nil {
		return err
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(struct {
		*Report
		Events []Group `json:"events"`
	}{r, events})
}
