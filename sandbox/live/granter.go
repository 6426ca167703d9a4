package live

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"cplt/classify"
	"cplt/policy"
	"cplt/policy/display"
	"cplt/policy/resolve"
	"cplt/report/event"
)

// Granter carries out the user's orders. Nothing that the sandbox can reach may hold one.
type Granter struct {
	*Rules
	Record event.Recorder
	// Apply makes the sandbox follow a wider policy, before that is published.
	Apply func(next *policy.Policy, g Grant) error
	// Save stores a grant in local config.
	Save func(g Grant) error

	ordering sync.Mutex
}

// Order is the user's answer to an item or, without a number, grants of their own.
type Order struct {
	Number int    `json:"number,omitempty"`
	Grants Grants `json:"grants,omitempty"`
	Answer Answer `json:"answer"`
	Force  bool   `json:"force,omitempty"`
}

// Do carries out an order, and says exactly what came of it.
func (d *Granter) Do(o Order) (outcome string, err error) {
	d.ordering.Lock()
	defer d.ordering.Unlock()
	item, listed := d.Item(o.Number)
	switch {
	case o.Number != 0 && !listed:
		return "", fmt.Errorf("this session has no refusal %d. `cplt allow` lists them", o.Number)
	case o.Answer == No:
		d.settle(No, func(i Item) bool { return i.Number == o.Number })
		return fmt.Sprintf("Number %d stays as it is.", o.Number), nil
	case o.Answer.Span() == "":
		return "", fmt.Errorf("%q is no answer", o.Answer)
	case listed:
		if o.Grants, err = item.Lift(o.Force); err != nil {
			return "", err
		}
	}
	if err := o.Grants.Check(o.Force); err != nil {
		return "", err
	}
	if err = d.try(o); err == nil {
		outcome, err = d.grant(o)
	}
	switch {
	case errors.Is(err, resolve.ErrNeedsLaunch) && o.Answer == Always:
		return d.saveForLater(o)
	case errors.Is(err, resolve.ErrNeedsLaunch):
		return "", fmt.Errorf("%s cannot take effect in a running session.\nTo have it from the next launch: %s\n%s",
			o.Grants, o.Grants.Join(Grant.Fix, " && "), resume)
	}
	return outcome, err
}

// Grants returns what would lift an item.
func (i Item) Grants() (Grants, error) {
	grants := GrantsOf(i.Fix)
	if len(grants) == 0 || i.Kind == event.Attention {
		return nil, fmt.Errorf("no setting lifts number %d, %s: %s",
			i.Number, display.Text(i.Subject), display.Text(i.Reason))
	}
	for _, g := range grants {
		// The agent chose the name, and an entry covers all that lie below it.
		wide := g.Key == "allow.domains" && !strings.ContainsAny(g.Value, ".:") ||
			g.Key == "git_guard.allow_push" && strings.ContainsAny(g.Value, `*?[\`)
		if wide && i.Kind != event.Ask {
			return nil, fmt.Errorf("%s would allow far more than was refused. If you mean it: cplt allow %[1]s", g)
		}
	}
	return grants, nil
}

// Lift is Grants for an order, which may need --force.
func (i Item) Lift(force bool) (Grants, error) {
	grants, err := i.Grants()
	if risk := i.Risk(); err == nil && risk != "" && !force {
		return nil, needsForce(grants, risk)
	}
	return grants, err
}

func needsForce(gs Grants, risk string) error {
	return fmt.Errorf("%s weakens the sandbox: %s.\nIf you mean it, add --force", gs, risk)
}

// Check refuses a value that is not valid, or that takes --force and lacks it.
func (gs Grants) Check(force bool) error {
	for _, g := range gs {
		if _, err := NewGrant(g.Key, g.Value); err != nil {
			return err
		}
		if risk := g.Risk(); risk != "" && !force {
			return needsForce(Grants{g}, risk)
		}
	}
	return nil
}

// Counted reports whether the grants can be given for one use.
func (gs Grants) Counted() bool {
	return !slices.ContainsFunc(gs, func(g Grant) bool { return !resolve.CountsUses(g.Key) })
}

// try finds what stands against an order, before any of it is carried out.
func (d *Granter) try(o Order) (err error) {
	p := d.Now()
	for _, g := range o.Grants {
		if p, err = resolve.Widen(p, g.Key, g.Value); err != nil {
			return fmt.Errorf("%s is not allowed: %w", g, err)
		}
		if o.Answer == Once && !resolve.CountsUses(g.Key) {
			return fmt.Errorf("cplt cannot count the uses of %s. Allow it for the session instead", g.Key)
		}
	}
	return nil
}

func (d *Granter) grant(o Order) (string, error) {
	if o.Answer == Once {
		d.addPass(o.Grants)
	}
	var said []string
	for _, g := range o.Grants {
		answer, err := d.keep(g, o.Answer)
		if answer != "" {
			said = append(said, d.note(g, o.Number, answer, answer.Span()))
		}
		if err != nil {
			return "", fmt.Errorf("%s%w", strings.Join(append(said, ""), "\n"), err)
		}
	}
	d.settle(o.Answer, func(i Item) bool { return i.Number == o.Number || o.Grants.cover(i.Fix) })
	return strings.Join(said, "\n"), nil
}

// keep makes a grant last as long as the answer says, and returns how long it does.
func (d *Granter) keep(g Grant, answer Answer) (Answer, error) {
	if answer == Once {
		return Once, nil
	}
	next, err := resolve.Widen(d.Now(), g.Key, g.Value)
	if err == nil {
		err = d.Apply(next, g)
	}
	if err != nil {
		return "", fmt.Errorf("%s is not allowed: %w", g, err)
	}
	d.now.Store(next)
	if answer == Always {
		if err := d.Save(g); err != nil {
			return Session, fmt.Errorf("it is not saved: %w", err)
		}
	}
	return answer, nil
}

func (d *Granter) saveForLater(o Order) (string, error) {
	var said []string
	for _, g := range o.Grants {
		if err := d.Save(g); err != nil {
			return "", err
		}
		said = append(said, d.note(g, o.Number, Always, NextLaunch))
	}
	d.settle(No, func(i Item) bool { return i.Number == o.Number })
	return strings.Join(append(said, "It cannot take effect in a running session.", resume), "\n"), nil
}

const resume = "End the session, and pick the conversation up again with: cplt --continue"

// NextLaunch is the span of a grant that is only saved.
const NextLaunch = "from the next launch"

// note logs a grant, and returns it in words.
func (d *Granter) note(g Grant, number int, answer Answer, span string) string {
	v := classify.Verdict{
		Decision: classify.Allowed, Subject: g.String(), Rule: g.Key, Reason: g.Effect(), Number: number,
	}
	if answer == Session {
		v.Fix = g.Fix()
	}
	d.Record(event.Event{Kind: event.Grant, Verdict: v, Detail: span})
	return g.Receipt(span)
}

// Receipt tells the user what was granted.
func (g Grant) Receipt(span string) string {
	return fmt.Sprintf("Allowed %s: %s\n%s", span, g, g.Effect())
}

const askRule = "cplt ask"

// Request is the event of the agent's asking for a grant.
func Request(g Grant, why string) event.Event {
	return event.Event{Kind: event.Ask, Verdict: classify.Verdict{
		Decision: classify.Refused, Subject: g.String(), Rule: askRule, Fix: g.Fix(),
		Reason: "The agent says: " + display.Text(why),
	}}
}
