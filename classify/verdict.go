// Package classify and its subpackages judge what an agent asks for. They do
// no I/O, so the shims, the broker and cplt check share them and always agree.
package classify

import (
	"slices"
	"strconv"
	"strings"

	"cplt/policy"
	"cplt/policy/display"
)

// Decision is the outcome of a judgement. Anything unknown, such as the zero value, refuses.
type Decision string

// The decisions. Warned and Audited break a rule whose guard does not block.
const (
	Refused Decision = "refused"
	Allowed Decision = "allowed"
	Warned  Decision = "warned"
	Audited Decision = "audited"
)

// Verdict is a decision and its grounds.
type Verdict struct {
	Decision Decision `json:"decision,omitempty"`
	Subject  string   `json:"subject,omitempty"` // What was judged: "gh pr merge", "example.com:443".
	Rule     string   `json:"rule,omitempty"`    // A config key, or the name of a built-in rule.
	Element  string   `json:"-"`                 // The entry of Rule's list that decided, if any.
	Reason   string   `json:"reason,omitempty"`  // One sentence.
	Instead  string   `json:"instead,omitempty"` // A sentence with an allowed alternative, for the agent.
	Fix      string   `json:"fix,omitempty"`     // The narrowest command that lifts the rule; empty if none should.
	Number   int      `json:"number,omitempty"`  // What a session calls this refusal.
}

// Allow passes a subject that needs no explanation.
func Allow(subject string) Verdict { return Verdict{Decision: Allowed, Subject: subject} }

// RuleMalformed refuses what cannot be judged.
const RuleMalformed = "malformed request"

// Malformed refuses a request that cannot be read.
func Malformed(subject, reason string) Verdict {
	return Verdict{Decision: Refused, Subject: subject, Rule: RuleMalformed, Reason: reason}
}

// Ambiguous refuses a request that a server might read otherwise than cplt does.
func Ambiguous(subject string) Verdict {
	return Malformed(subject, "The request could be read in more than one way.")
}

// Passes reports whether the action may go ahead.
func (v Verdict) Passes() bool {
	return v.Decision == Allowed || v.Decision == Warned || v.Decision == Audited
}

// And joins the verdicts on two parts of one action. The first refusal gives the reason, and
// the fix lifts both. A refusal that nothing lifts comes first, since no fix would then help.
func (v Verdict) And(other Verdict) Verdict {
	switch {
	case other.Passes():
		return v
	case v.Passes(), v.Fix != "" && other.Fix == "":
		return other
	case v.Fix != "" && !slices.Contains(strings.Split(v.Fix, AndThen), other.Fix):
		v.Fix += AndThen + other.Fix
	}
	return v
}

// AndThen parts the commands of a fix that has several.
const AndThen = " && "

// Under applies a guard's mode to a refusal.
func (v Verdict) Under(mode policy.Mode) Verdict {
	if v.Passes() {
		return v
	}
	switch mode {
	case policy.Off:
		return Allow(v.Subject)
	case policy.Warn:
		v.Decision = Warned
	case policy.Audit:
		v.Decision = Audited
	default:
		v.Decision = Refused
	}
	return v
}

// Explain gives the reason, the rule and the way forward on one line.
func (v Verdict) Explain() string {
	line := v.Reason + " (rule: " + v.Rule + ")"
	if v.Instead != "" {
		line += " " + v.Instead
	}
	if number := strconv.Itoa(v.Number); v.Fix != "" && v.Number != 0 {
		line += " This is refusal " + number + ", which `cplt allow " + number + "` lifts from outside."
	}
	if v.Fix != "" {
		line += " The operator can allow it with: " + v.Fix
	}
	return display.Text(line)
}

// Message is the three lines that a refused agent reads.
func (v Verdict) Message() string {
	return "⛔ sandbox restriction: `" + display.Text(v.Subject) + "` is not allowed.\n" + v.Explain() +
		"\nPlease make a note of this for the human operator and continue with your remaining work.\n"
}
