package screen

import (
	"fmt"
	"slices"
	"strings"

	"cplt/policy/display"
	"cplt/report/event"
	"cplt/sandbox/live"
)

// Select Graphic Rendition parameters.
const (
	bold    = "1"
	dim     = "2"
	reverse = "7"
	red     = "31"
	green   = "32"
	yellow  = "33"
)

const (
	maxWidth    = 100
	reasonLines = 3
	labelWidth  = len("Allows ")
)

// Lines implements terminal.Screen.
func (s *Screen) Lines(width, height int) []string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	room := max(min(width, maxWidth)-2, 20)
	items := s.items()
	if s.selected == 0 && len(items) > 0 {
		s.selected = items[len(items)-1].Number
	}
	at := s.place(items)
	var detail []string
	if at >= 0 {
		detail = s.detail(items[at], room)
	}
	foot := slices.Concat(s.status(room), []string{"", s.keys(room)})
	const headLines, ruleLines = 2, 2
	rows := height - headLines - ruleLines - len(detail) - len(foot)
	if s.legible = s.selected; rows < 1 {
		s.legible = 0
	}
	lines := slices.Concat(
		[]string{s.head(items, room), ""}, s.list(items, at, max(rows, 1), room),
		[]string{"", s.paint(dim, strings.Repeat("─", room))}, detail,
	)
	lines = append(lines[:min(len(lines), max(height-len(foot), 0))], foot...)
	for i := range lines {
		lines[i] = " " + lines[i]
	}
	return lines
}

func (s *Screen) head(items []live.Item, room int) string {
	open := 0
	for _, item := range items {
		if item.Answer == "" {
			open++
		}
	}
	p := s.Granter.Now()
	title := fmt.Sprintf("cplt: %s in %s", p.Agent.Name, display.Text(display.Tilde(p.Dirs.Home, p.Dirs.Project)))
	return s.paint(bold, spread(title, fmt.Sprint(open, " open"), room))
}

// list returns the rows around the selected one.
func (s *Screen) list(items []live.Item, at, rows, room int) (lines []string) {
	if len(items) == 0 {
		return []string{"  Nothing has been refused."}
	}
	first := min(max(at-rows/2, 0), max(len(items)-rows, 0))
	for i, item := range items[first:min(first+rows, len(items))] {
		mark, color := " ", ""
		state := stateOf(item)
		switch {
		case first+i == at:
			mark, color = ">", reverse
		case item.Answer != "":
			color = dim
		case item.Kind == event.Attention, item.AtCredentials():
			color = yellow
		}
		heading := fmt.Sprintf("%s %3d  %s", mark, item.Number, s.title(item))
		lines = append(lines, s.paint(color, spread(heading, state, room)))
	}
	return lines
}

func (s *Screen) title(item live.Item) string {
	return display.Text(display.Tilde(s.Granter.Now().Dirs.Home, item.Title()))
}

func stateOf(item live.Item) string {
	state := "refused"
	switch {
	case item.Answer == live.No:
		state = "not allowed"
	case item.Answer != "":
		return "allowed " + item.Answer.Span()
	case item.Kind == event.Ask:
		state = "request"
	case item.Kind == event.Attention, item.AtCredentials():
		state = "needs attention"
	}
	if item.Count > 1 {
		state += fmt.Sprintf(" ×%d", item.Count)
	}
	return state
}

// detail shows the grant whole, and only the start of a reason, which may be the agent's text.
func (s *Screen) detail(item live.Item, room int) []string {
	reason := labelled("Why", display.Text(item.Reason), room)
	if len(reason) > reasonLines {
		reason = append(reason[:reasonLines-1], shorten(reason[reasonLines-1]+" …", room))
	}
	grants, err := item.Grants()
	switch {
	case item.Kind == event.Attention && item.Fix != "":
		return append(reason, labelled("To keep", display.Text(item.Fix), room)...)
	case item.Kind == event.Attention:
		return reason
	case item.Fix == "":
		return append(reason, labelled("Grant", "No setting lifts this.", room)...)
	case err != nil:
		return append(reason, labelled("Grant", display.Text(err.Error()), room)...)
	}
	grant := labelled("Grant", grants.String(), room)
	for i := range grant {
		grant[i] = s.paint(bold, grant[i])
	}
	return slices.Concat(reason, grant, labelled("Allows", grants.Join(live.Grant.Effect, " "), room))
}

func (s *Screen) status(room int) (lines []string) {
	text, color := s.outcome, green
	switch {
	case s.pending != "":
		item, _ := s.Granter.Item(s.selected)
		text, color = "This weakens the sandbox: "+item.Risk()+".", yellow
	case s.failed:
		color = red
	default:
		text, _, _ = strings.Cut(text, ":") // The grant itself stands just above.
	}
	for paragraph := range strings.Lines(text) {
		for _, line := range wrap(display.Text(strings.TrimSpace(paragraph)), room) {
			lines = append(lines, s.paint(color, line))
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return append([]string{""}, lines...)
}

func (s *Screen) keys(room int) string {
	keys := [][2]string{
		{"o", "once"}, {"s", "this session"}, {"a", "always"}, {"n", "no"}, {"↑↓", "choose"}, {"q", "back"},
	}
	item, listed := s.Granter.Item(s.selected)
	switch grants, err := item.Grants(); {
	case s.pending != "":
		keys = [][2]string{{"y", "allow it " + s.pending.Span()}, {"n", "leave it"}}
	case !listed:
		keys = keys[len(keys)-1:]
	case err != nil: // Nothing lifts it, so the three kinds of yes go.
		keys = keys[3:]
	case !grants.Counted():
		keys = keys[1:]
	}
	line := ""
	for _, key := range keys {
		if room -= cells(key[0] + " " + key[1]); room >= 0 {
			line += s.paint(bold, key[0]) + " " + key[1] + "   "
			room -= 3
		}
	}
	return strings.TrimSpace(line)
}

func (s *Screen) paint(code, text string) string {
	if code == "" || !s.Color && len(code) > 1 {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

func labelled(label, text string, room int) []string {
	lines := wrap(text, room-labelWidth-1)
	for i := range lines {
		lines[i] = fmt.Sprintf("%-*s %s", labelWidth, label, lines[i])
		label = ""
	}
	return lines
}
