package live

import (
	"slices"
	"strings"
	"sync"

	"cplt/classify"
	"cplt/classify/files"
	"cplt/policy"
	"cplt/policy/display"
	"cplt/report/event"
)

// The agent chooses what is refused, so the list is bounded.
const (
	itemsPerShare = 200
	maxText       = 1024
)

// Item is a refusal, a request or something that needs attention.
type Item struct {
	Kind event.Kind `json:"kind"`
	classify.Verdict
	Count  int    `json:"count"`
	Answer Answer `json:"answer,omitempty"` // Empty while it is open.

	wanted bool // It is more than a glance at a path.
}

// Answer is what the user made of an item.
type Answer string

// The answers.
const (
	Once    Answer = "once"
	Session Answer = "session"
	Always  Answer = "always"
	No      Answer = "no"
)

// Span says how long a grant lasts.
func (a Answer) Span() string {
	return map[Answer]string{Once: "for one use", Session: "for this session", Always: "from now on"}[a]
}

// Title names the item in a list.
func (i Item) Title() string {
	if i.Kind == event.Ask {
		return "asks for " + i.Subject
	}
	return i.Subject
}

// AtCredentials reports whether the item is a try at the user's credentials.
func (i Item) AtCredentials() bool { return i.Rule == policy.RuleCredentials }

// Risk says what lifting the item gives away, if that takes --force.
func (i Item) Risk() string {
	if i.AtCredentials() && i.Fix != "" {
		return "the agent reads the credentials in " + display.Text(i.Subject)
	}
	return GrantsOf(i.Fix).Join(Grant.Risk, "; ")
}

// Liftable reports whether the item waits for an answer that could lift it.
func (i Item) Liftable() bool { return i.Answer == "" && i.Fix != "" && i.Kind != event.Attention }

// List numbers items from 1. Its zero value is ready.
type List struct {
	mutex   sync.Mutex
	items   []Item
	numbers map[itemKey]int
	shares  map[share]int
	watcher func(news bool)
}

// itemKey makes one item of a refusal that both a shim and the broker give.
type itemKey struct{ subject, rule, fix string }

// share is a part of the list that a flood in another cannot take.
type share struct {
	key, rule string
	attention bool
}

// Watch has a function called after each change. It is news when an item opens that the user can act on.
func (l *List) Watch(watcher func(news bool)) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.watcher = watcher
}

// Number gives a refusal its number, which is the same each time. Past the list's limits it has none.
func (l *List) Number(v classify.Verdict) classify.Verdict {
	if v.Passes() {
		return v
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	v.Number = l.number(v, false)
	return v
}

// Note counts an event that is a refusal, a request or needs attention, and returns it as it is to be logged.
func (l *List) Note(e event.Event) event.Event {
	attention := e.Kind == event.Attention
	if !attention && (e.Passes() || e.Decision == "" && e.Rule == "") {
		return e
	}
	l.mutex.Lock()
	number := l.number(e.Verdict, attention)
	news := false
	if number != 0 {
		item := &l.items[number-1]
		// What was allowed and is refused again is open again. A no stands.
		if item.Count == 0 || item.Answer != "" && item.Answer != No {
			item.Kind, item.Answer, news = e.Kind, "", attention || e.Fix != "" || item.AtCredentials()
		}
		item.Count++
		item.wanted = item.wanted || !e.Glance
	}
	watcher := l.watcher
	l.mutex.Unlock()
	if watcher != nil && number != 0 {
		watcher(news)
	}
	if !attention {
		e.Number = number
	}
	return e
}

func (l *List) number(v classify.Verdict, attention bool) int {
	if len(v.Fix) > maxText {
		return 0
	}
	texts := []*string{&v.Subject, &v.Rule, &v.Reason, &v.Instead}
	for _, text := range texts {
		*text = (*text)[:min(len(*text), maxText)]
	}
	if number := l.numbers[itemKey{v.Subject, v.Rule, v.Fix}]; number != 0 {
		return number
	}
	if l.numbers == nil {
		l.numbers, l.shares = map[itemKey]int{}, map[share]int{}
	}
	share := share{attention: attention}
	if slices.Contains([]string{askRule, files.RuleSecretFiles, policy.RuleCredentials}, v.Rule) {
		share.rule = v.Rule
	}
	if grants := GrantsOf(v.Fix); len(grants) > 0 {
		share.key = grants[0].Key
	}
	if l.shares[share] >= itemsPerShare {
		return 0
	}
	for _, text := range texts {
		*text = strings.Clone(*text) // Or the whole of a long one would be kept.
	}
	v.Number = len(l.items) + 1
	l.numbers[itemKey{v.Subject, v.Rule, v.Fix}] = v.Number
	l.shares[share]++
	l.items = append(l.items, Item{Verdict: v})
	return v.Number
}

// Items returns the list, oldest first. It leaves out a folder that was only glanced at on the way to a listed path.
func (l *List) Items() []Item {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return slices.DeleteFunc(append([]Item{}, l.items...), func(item Item) bool {
		return item.Count == 0 ||
			!item.wanted && item.Answer == "" && slices.ContainsFunc(l.items, func(other Item) bool {
				return other.Kind == event.File && other.Subject != item.Subject &&
					policy.Within(other.Subject, item.Subject)
			})
	})
}

// Item returns the item with a number.
func (l *List) Item(number int) (Item, bool) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if number < 1 || number > len(l.items) {
		return Item{}, false
	}
	return l.items[number-1], true
}

// settle gives an answer to the items that match.
func (l *List) settle(answer Answer, matches func(Item) bool) {
	l.mutex.Lock()
	for i := range l.items {
		if matches(l.items[i]) {
			l.items[i].Answer = answer
		}
	}
	watcher := l.watcher
	l.mutex.Unlock()
	if watcher != nil {
		watcher(false)
	}
}
