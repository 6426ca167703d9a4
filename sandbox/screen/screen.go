// Package screen is the page that cplt shows in a session's own terminal: the list of
// refusals, requests and what needs attention, and the keys that answer them.
package screen

import (
	"slices"
	"sync"

	"cplt/report/event"
	"cplt/sandbox/live"
	"cplt/sandbox/terminal"
)

// Screen implements terminal.Screen.
type Screen struct {
	Granter *live.Granter
	Color   bool

	mutex    sync.Mutex
	selected int         // An item's number, so that no new item takes the place of the one that the user has read.
	legible  int         // The item whose grant was last drawn whole.
	pending  live.Answer // It waits for a yes.
	outcome  string
	failed   bool
}

var answers = map[terminal.Key]live.Answer{'o': live.Once, 's': live.Session, 'a': live.Always, 'n': live.No}

// items returns the list, newest first.
func (s *Screen) items() []live.Item {
	items := s.Granter.Items()
	slices.Reverse(items)
	return items
}

// Open selects what the user most likely came for.
func (s *Screen) Open() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	items := s.items()
	s.selected, s.legible, s.pending, s.outcome = 0, 0, "", ""
	for _, wanted := range []func(live.Item) bool{
		func(i live.Item) bool { return i.Liftable() && i.Kind == event.Ask },
		live.Item.Liftable,
		func(live.Item) bool { return true },
	} {
		if i := slices.IndexFunc(items, wanted); i >= 0 {
			s.selected = items[i].Number
			return
		}
	}
}

// Press implements terminal.Screen.
func (s *Screen) Press(key terminal.Key) (stay bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	const ctrlC = 3
	pending := s.pending
	s.pending, s.outcome = "", ""
	switch {
	case pending != "":
		if key == 'y' {
			s.order(pending, true)
		}
	case key == 'q', key == terminal.Escape, key == ctrlC:
		return false
	case key == terminal.Up, key == 'k':
		s.move(-1)
	case key == terminal.Down, key == 'j':
		s.move(1)
	case answers[key] != "" && s.selected != 0:
		s.answer(answers[key])
	}
	return true
}

func (s *Screen) move(by int) {
	if items := s.items(); len(items) > 0 {
		s.selected = items[min(max(s.place(items)+by, 0), len(items)-1)].Number
	}
}

func (s *Screen) place(items []live.Item) int {
	return slices.IndexFunc(items, func(i live.Item) bool { return i.Number == s.selected })
}

func (s *Screen) answer(answer live.Answer) {
	item, _ := s.Granter.Item(s.selected)
	_, err := item.Grants()
	switch {
	case answer == live.No || err != nil:
		s.order(answer, false)
	case s.legible != s.selected:
		s.outcome = "The grant has not been shown whole. Widen the window, or use cplt allow."
		s.failed = true
	case item.Risk() != "":
		s.pending = answer
	default:
		s.order(answer, false)
	}
}

func (s *Screen) order(answer live.Answer, force bool) {
	outcome, err := s.Granter.Do(live.Order{Number: s.selected, Answer: answer, Force: force})
	if s.outcome, s.failed = outcome, err != nil; s.failed {
		s.outcome = err.Error()
	}
}
