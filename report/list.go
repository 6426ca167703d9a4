package report

import (
	"fmt"
	"io"

	"cplt/policy/display"
)

// PrintList writes a line for each session.
func PrintList(w io.Writer, list []Summary, style Style) error {
	s := newScreen(w, style)
	const columns = "%-20s  %-16s  %-7s  %7s  %-4s  "
	s.line(s.paint(bold, fmt.Sprintf(columns+"COMMAND", "ID", "STARTED", "EXIT", "REFUSED", "UNDO")))
	for _, session := range list {
		exit, undo := string(session.State), "no"
		if session.ExitCode != nil {
			exit = fmt.Sprint(*session.ExitCode)
		}
		if session.Baseline {
			undo = "yes"
		}
		lead := fmt.Sprintf(columns, display.Text(session.ID),
			session.Started.Local().Format("2006-01-02 15:04"), exit, fmt.Sprint(session.Refusals), undo)
		s.line(lead + shorten(display.Text(session.commandLine()), max(s.Width-len(lead), 16)))
	}
	return s.Flush()
}
