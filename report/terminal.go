package report

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"cplt/policy/display"
	"cplt/report/event"
)

// Style says how a report is laid out in a terminal.
type Style struct {
	Width int // 0 means 80.
	Color bool
	Full  bool // Leave nothing out, instead of fitting one screen.
}

// Select Graphic Rendition parameters.
const (
	bold   = "1"
	dim    = "2"
	red    = "31"
	green  = "32"
	yellow = "33"
	cyan   = "36"
)

type screen struct {
	*bufio.Writer
	Style
}

func newScreen(w io.Writer, style Style) screen {
	style.Width = min(max(cmp.Or(style.Width, 80), 40), 100)
	return screen{bufio.NewWriter(w), style}
}

// Terminal writes the report as text.
func (r *Report) Terminal(w io.Writer, style Style) error {
	s := newScreen(w, style)
	s.line(s.paint(bold, "[cplt] "+display.Text(r.headline())) + s.paint(dim, " ("+display.Text(r.ID)+")"))
	s.sections(r.outline(style.Full).sections)
	var err error
	if style.Full {
		err = s.timeline(r)
	}
	s.line("")
	for _, note := range r.Notes {
		s.wrapped("", dim, note)
	}
	if !style.Full {
		s.line("In full: " + s.paint(cyan, "cplt report "+r.ID))
	}
	if slices.ContainsFunc(r.Repos, func(repo *Repo) bool { return len(repo.Files) > 0 }) {
		s.line("To undo: " + s.paint(cyan, "cplt undo "+display.Text(r.ID)))
	}
	return cmp.Or(s.Flush(), err)
}

func (s screen) timeline(r *Report) error {
	events, err := r.events()
	for i, e := range notable(events) {
		if i == 0 {
			s.line("\n" + s.paint(bold, "Timeline"))
		}
		clock := s.paint(dim, e.Time.Local().Format(time.TimeOnly))
		s.line(fmt.Sprintf("  %s %-10s %s", clock, display.Text(e.label()), display.Text(e.describe())))
	}
	return err
}

// notable returns the events that a timeline shows.
func notable(events []Group) []Group {
	misses := 0
	return slices.DeleteFunc(events, func(g Group) bool {
		if g.Kind == event.File {
			misses++
			return misses > maxMisses || g.Count > 0 // A line with a count repeats an earlier one.
		}
		return routineTraffic(g)
	})
}

func routineTraffic(g Group) bool {
	return (g.Kind == event.Connection || g.Kind == event.Request) && !objected(g.Event) && g.Failure == ""
}

func (g Group) label() string {
	switch {
	case objected(g.Event) && g.Kind != event.Attention:
		return string(g.Decision)
	case g.Failure != "":
		return "failed"
	}
	return string(g.Kind)
}

func (g Group) describe() string {
	text := g.Subject
	if g.Kind == event.Command || g.Kind == event.Risk {
		text = cmp.Or(g.Detail, text)
	}
	parts := []string{text, g.URL, g.Failure, times(g.Count)}
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), " ")
}

func (s screen) line(text string) { _, _ = s.WriteString(text + "\n") } // Flush reports the error.

func (s screen) paint(code, text string) string {
	if !s.Color || code == "" || text == "" {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

func width(text string) int { return utf8.RuneCountInString(text) }

// sections sets each apart, but keeps idle repositories together.
func (s screen) sections(list []section) {
	for i, sec := range list {
		if i == 0 || len(sec.rows)+len(list[i-1].rows) > 0 {
			s.line("")
		}
		s.section(sec)
	}
}

func (s screen) section(sec section) {
	color := [...]string{neutral: "", urgent: yellow, refused: red}[sec.tone]
	title := display.Text(sec.title)
	heading := s.paint(strings.TrimSuffix(bold+";"+color, ";"), title)
	if sec.folder != "" {
		heading += "  " + s.elide(display.Text(sec.folder), s.Width-width(title+sec.totals)-4) + ": " + sec.totals
	}
	s.line(heading)
	for _, r := range sec.rows {
		s.row(r, color)
	}
}

func (s screen) row(r row, color string) {
	if r.more {
		s.line("  " + s.paint(dim, r.text))
		return
	}
	label := r.label + " "
	if width(r.label) > 1 {
		label = fmt.Sprintf("%-9s", r.label)
	}
	indent := strings.Repeat(" ", 2+width(label))
	color = cmp.Or(color, map[string]string{"A": green, "M": yellow, "D": red, "R": cyan}[r.label], dim)
	lead := "  " + s.paint(color, label)
	text := display.Text(r.text)
	tail := display.Text(r.tail)
	url := display.Text(r.url)
	note := display.Text(r.note)
	room := s.Width - len(indent)
	switch {
	case url != "" && width(text+tail+url)+2 <= room:
		text, url = text+" "+url, ""
	case tail == "" && note != "" && width(text+note)+2 <= room:
		tail, note = note, ""
	}
	if tail == "" && width(r.label) > 1 && r.label != "ran" {
		for _, part := range wrap(text, ", ", room) {
			s.line(lead + s.elide(part, room))
			lead = indent
		}
	} else {
		text = s.elide(text, room-width(tail)-2)
		gap := strings.Repeat(" ", max(2, room-width(text+tail)))
		s.line(strings.TrimRight(lead+text+gap+s.paint(dim, tail), " "))
	}
	s.wrapped(indent, dim, note)
	// These are for pasting, so they are never broken.
	for _, whole := range []string{url, display.Text(r.fix)} {
		if whole != "" {
			s.line(indent + s.paint(cyan, whole))
		}
	}
}

func (s screen) wrapped(indent, color, text string) {
	for _, part := range wrap(display.Text(text), " ", s.Width-len(indent)) {
		s.line(indent + s.paint(color, part))
	}
}

// elide drops the middle of text that is too long for a short report.
func (s screen) elide(text string, room int) string {
	room = max(room, 20)
	if s.Full || width(text) <= room {
		return text
	}
	runes, head := []rune(text), room/3
	return string(runes[:head]) + "…" + string(runes[len(runes)-(room-head-1):])
}

func shorten(text string, room int) string {
	if width(text) <= room {
		return text
	}
	return string([]rune(text)[:room-1]) + "…"
}

// wrap breaks text after the separator, which ends in a space.
func wrap(text, separator string, room int) (lines []string) {
	for part := range strings.SplitAfterSeq(text, separator) {
		part = strings.TrimSuffix(part, " ")
		if last := len(lines) - 1; last >= 0 && width(lines[last])+1+width(part) <= room {
			lines[last] += " " + part
		} else if part != "" {
			lines = append(lines, part)
		}
	}
	return lines
}

func (h Header) commandLine() string {
	if len(h.Command) == 0 {
		return h.Agent
	}
	program := h.Command[0]
	return display.Shell(append([]string{program[strings.LastIndexByte(program, '/')+1:]}, h.Command[1:]...)...)
}
