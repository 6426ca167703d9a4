package event

import (
	"cplt/classify"
	"cplt/policy/display"
)

// NeedsAttention is the event for a path that the user should look at. fix is the words of a command, if any.
func NeedsAttention(path, reason string, fix ...string) Event {
	return Event{Kind: Attention, Verdict: classify.Verdict{Subject: path, Reason: reason, Fix: display.Shell(fix...)}}
}
