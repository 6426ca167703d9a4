package report

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"cplt/classify"
	"cplt/report/event"
	"cplt/report/redact"
	"cplt/report/tree"
)

// Version is the version of the log, of the undo data and of the JSON report.
const Version = 1

const (
	// logBudget holds for each of four classes: from the shims or the
	// supervisor, and allowed or not. Past it, repeats are only counted.
	logBudget = 48 << 20
	// Lines get shorter once a third of the budget is gone, to leave room for many.
	longDetail, shortDetail = 4096, 100
	fieldLimit              = 1024
)

// Header is the first line of a log.
type Header struct {
	Version  int       `json:"version"`
	ID       string    `json:"id"`
	Started  time.Time `json:"started"`
	Project  tree.Path `json:"project"`
	Agent    string    `json:"agent,omitempty"`
	Command  []string  `json:"command"`
	Baseline bool      `json:"baseline"`
	Undoes   string    `json:"undoes,omitempty"`
	Worktree bool      `json:"worktree,omitempty"` // The project is a worktree that --worktree named.
	Scope    []Place   `json:"scope"`
	Deny     []string  `json:"deny,omitempty"` // The patterns of deny.paths.
}

// Place is a tree that the session could write to.
type Place struct {
	Name string    `json:"name"`
	Root tree.Path `json:"root"`
}

// line is every later line of a log: an event, a count of repeats, paths that were hidden, or the end.
type line struct {
	Group
	ExitCode *int        `json:"exit_code,omitempty"`
	Paths    []tree.Path `json:"paths,omitempty"`
}

const endKind, hiddenKind event.Kind = "end", "hidden"

// eventLog writes each event with one system call, so a kill loses none.
type eventLog struct {
	mu    sync.Mutex
	file  *os.File
	tally *tally
	spent map[[2]bool]int
	torn  bool // The last write failed, perhaps halfway.
	ended bool
}

func (l *eventLog) record(e event.Event) {
	e = clean(e)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ended {
		return
	}
	e.Time = time.Now()
	class := [2]bool{forgeable(e), objected(e)}
	if l.spent[class] > logBudget/3 {
		e.Detail = clip(e.Detail, shortDetail)
	}
	group := l.tally.add(e, 1)
	if (l.spent[class] > logBudget || e.Kind == event.File || e.Kind == event.Probe) && group.Count > 1 {
		group.unlogged++
		return
	}
	n, err := l.write(line{Group: Group{Event: e}})
	l.spent[class] += n
	if err != nil {
		group.unlogged++
	}
}

// hid logs the names of hidden paths, up to a limit.
func (l *eventLog) hid(paths []tree.Path) {
	const limit = 1000
	l.mu.Lock()
	defer l.mu.Unlock()
	var names []tree.Path
	for _, path := range paths[:min(len(paths), limit-len(l.tally.hidden))] {
		names = append(names, redactPath(path))
	}
	if !l.ended && len(names) > 0 {
		l.tally.hidden = append(l.tally.hidden, names...)
		_, _ = l.write(line{Group: Group{Event: event.Event{Time: time.Now(), Kind: hiddenKind}}, Paths: names})
	}
}

// seal makes the log drop any further event, so that the tally can be read.
func (l *eventLog) seal() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ended = true
}

// close writes the counts that the sealed log lacks, and its last line.
func (l *eventLog) close(ended time.Time, exitCode int) error {
	defer l.file.Close()
	for _, group := range l.tally.groups {
		if group.unlogged > 0 {
			if _, err := l.write(line{Group: Group{Event: group.Event, Count: group.unlogged}}); err != nil {
				return err
			}
		}
	}
	_, err := l.write(line{Group: Group{Event: event.Event{Time: ended, Kind: endKind}}, ExitCode: &exitCode})
	return err
}

func (l *eventLog) write(entry line) (int, error) {
	data, err := json.Marshal(entry)
	if err != nil {
		return 0, err
	}
	if l.torn {
		data = append([]byte{'\n'}, data...)
	}
	n, err := l.file.Write(append(data, '\n'))
	l.torn = err != nil
	return n, err
}

func clean(e event.Event) event.Event {
	for _, field := range []*string{&e.Subject, &e.Reason, &e.Instead, &e.Fix, &e.URL, &e.Failure} {
		*field = scrub(*field, fieldLimit)
	}
	e.Detail = scrub(e.Detail, longDetail)
	e.Rule = scrub(e.Rule, shortDetail)
	e.Repo = clip(e.Repo, fieldLimit)
	if forgeable(e) && !plainCplt(e.Fix) {
		e.Fix = ""
	}
	judged := e.Kind == event.Command || e.Kind == event.Connection || e.Kind == event.Request || e.Kind == event.Push
	switch {
	case e.Decision == "" && !judged:
		e.Decision = classify.Allowed
	case !e.Passes():
		e.Decision = classify.Refused
	}
	return e
}

// plainCplt reports whether a line is one call of cplt. The user will paste it, and the agent may have written it.
func plainCplt(line string) bool {
	return strings.HasPrefix(line, "cplt ") && !strings.ContainsAny(line, ";&|$`<>()\n") &&
		!slices.ContainsFunc(strings.Fields(line), func(word string) bool { return word == "--" || word == "exec" })
}

// scrub masks a little more than it keeps, so that the cut leaves no half of a secret.
func scrub(s string, limit int) string { return clip(redact.Text(clip(s, limit+1024)), limit) }

func clip(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:limit], "") + "…"
}

// readLog reads a log's header and, unless each is nil, passes it every whole line after that.
func readLog(path string, each func(line)) (Header, error) {
	var header Header
	file, err := os.Open(path)
	if err != nil {
		return header, err
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, 16<<20)
	if !lines.Scan() || json.Unmarshal(lines.Bytes(), &header) != nil {
		return header, fmt.Errorf("%s is not a session log: remove it", path)
	}
	if header.Version > Version {
		return header, fmt.Errorf("%s was written by a newer cplt: upgrade to read it", path)
	}
	for each != nil && lines.Scan() {
		// A kill or a full disk can leave half a line.
		if entry := (line{}); json.Unmarshal(lines.Bytes(), &entry) == nil {
			each(entry)
		}
	}
	return header, lines.Err()
}
