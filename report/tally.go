package report

import (
	"cplt/classify"
	"cplt/report/event"
	"cplt/report/tree"
)

// Group is an event and the number of times that it happened. Time is that of the first.
type Group struct {
	event.Event
	Count int `json:"count,omitempty"`

	unlogged int // How many of them the log has no line for.
}

// The agent chooses what is in an event, so the number of groups is bounded.
// Each kind and rule has room of its own, which a flood of another cannot take.
const (
	groupsPerKind = 5000
	groupsPerRule = 20 // Granted even past groupsPerKind.
	rulesPerKind  = 200
	others        = "(others)"
)

type kindKey struct {
	kind    event.Kind
	refused bool
}

type ruleKey struct {
	kindKey
	rule string
}

// tally groups equal events in the order of their first appearance.
type tally struct {
	groups []*Group
	hidden []tree.Path
	index  map[event.Event]*Group
	byKind map[kindKey]int
	byRule map[ruleKey]int
	rules  map[kindKey]int
}

func newTally() *tally {
	return &tally{
		index: map[event.Event]*Group{}, byKind: map[kindKey]int{}, byRule: map[ruleKey]int{}, rules: map[kindKey]int{},
	}
}

// add counts n events like e and returns their group.
func (t *tally) add(e event.Event, n int) *Group {
	key := groupKey(e)
	if t.index[key] == nil {
		kind := kindKey{e.Kind, objected(e)}
		rule := ruleKey{kind, e.Rule}
		switch used := t.byRule[rule]; {
		case used == 0 && t.rules[kind] >= rulesPerKind:
			e.Rule = others
			fallthrough
		case used >= groupsPerRule && t.byKind[kind] >= groupsPerKind:
			e = event.Event{
				Time: e.Time, Kind: e.Kind,
				Verdict: classify.Verdict{Decision: e.Decision, Subject: others, Rule: e.Rule},
			}
			key = groupKey(e)
		case used == 0:
			t.rules[kind]++
			fallthrough
		default:
			t.byRule[rule]++
			t.byKind[kind]++
		}
		if t.index[key] == nil {
			t.index[key] = &Group{Event: e}
			t.groups = append(t.groups, t.index[key])
		}
	}
	group := t.index[key]
	group.Count, group.Glance = group.Count+n, group.Glance && e.Glance
	return group
}

func groupKey(e event.Event) event.Event {
	key := event.Event{Kind: e.Kind, Verdict: e.Verdict, Repo: e.Repo, URL: e.URL, Failure: e.Failure}
	if e.Kind != event.Command && e.Kind != event.Request && e.Kind != event.Connection {
		key.Detail = e.Detail
	}
	return key
}

// objected reports whether a rule objected to the event, even if it was let through.
func objected(e event.Event) bool { return e.Decision != classify.Allowed }

// forgeable reports whether the event came from inside the sandbox.
func forgeable(e event.Event) bool { return e.Kind.FromShim() }
