package report

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"cplt/classify/files"
	"cplt/policy"
	"cplt/report/event"
	"cplt/report/tree"
)

// Archive is the stored sessions, as seen from a project. Each is a log,
// sessions/ID.jsonl, and with a baseline a folder sessions/ID.
type Archive struct{ policy.Dirs }

// State says whether and how a session ended.
type State string

// The states of a session.
const (
	Running State = "running"
	Ended   State = "ended"
	Killed  State = "killed" // cplt itself was, so it wrote no end.
)

const logSuffix = ".jsonl"

// idAt gives IDs that sort by time: the second in UTC, and the part of it that has passed.
func idAt(t time.Time) string {
	return fmt.Sprintf("%s-%04x", t.UTC().Format("20060102-150405"), int64(t.Nanosecond())<<16/int64(time.Second))
}

func (a Archive) sessions() string         { return filepath.Join(a.State, "sessions") }
func (a Archive) cache() string            { return filepath.Join(a.State, "copies") }
func (a Archive) dataDir(id string) string { return filepath.Join(a.sessions(), id) }
func (a Archive) logPath(id string) string { return a.dataDir(id) + logSuffix }

func (a Archive) store(h Header) *tree.Store {
	var deny []policy.Deny
	for _, pattern := range h.Deny {
		deny = append(deny, policy.Deny{Pattern: pattern})
	}
	return &tree.Store{Dir: a.dataDir(h.ID), Cache: a.cache(), Watched: watched, Denied: func(path string) bool {
		_, denied := files.Denied(deny, path)
		return denied
	}}
}

// ids returns every session's ID, newest first, and which of them have a folder.
func (a Archive) ids() (ids []string, hasFolder map[string]bool) {
	entries, _ := os.ReadDir(a.sessions())
	hasFolder = map[string]bool{}
	for _, entry := range slices.Backward(entries) {
		if id, ok := strings.CutSuffix(entry.Name(), logSuffix); ok {
			ids = append(ids, id)
		} else if entry.IsDir() {
			hasFolder[id] = true
		}
	}
	return ids, hasFolder
}

func (h Header) covers(root tree.Path) bool {
	return h.Project == root || slices.ContainsFunc(h.Scope, func(p Place) bool { return p.Root == root })
}

// each calls yield for the project's sessions, newest first.
func (a Archive) each(yield func(Header) bool) {
	ids, _ := a.ids()
	for _, id := range ids {
		if header, err := readLog(a.logPath(id), nil); err == nil && a.holds(header) && !yield(header) {
			return
		}
	}
}

// find takes an ID, or a start or end of one that only one session has.
// With none, it is the last that covers the working folder.
func (a Archive) find(part string) (string, error) {
	if part == "" {
		for header := range a.covering {
			return header.ID, nil
		}
		return "", fmt.Errorf("no session is recorded for %s: run one with cplt, or give the ID of one from elsewhere",
			cmp.Or(a.Work, a.Project))
	}
	ids, _ := a.ids()
	ids = slices.DeleteFunc(ids, func(id string) bool {
		return !strings.HasPrefix(id, part) && !strings.HasSuffix(id, part)
	})
	switch len(ids) {
	case 0:
		return "", fmt.Errorf("there is no session %q: see cplt report --list", part)
	case 1:
		return ids[0], nil
	}
	return "", fmt.Errorf("%d sessions match %q: give more of the ID, see cplt report --list", len(ids), part)
}

func (a Archive) running(id string) bool {
	file, err := os.Open(a.logPath(id))
	if err != nil {
		return false
	}
	defer file.Close()
	return errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB), syscall.EWOULDBLOCK)
}

func (a Archive) lastAlive(id string) time.Time {
	info, err := os.Stat(a.logPath(id))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

func (a Archive) endedBy(id string, t time.Time) bool {
	return !a.lastAlive(id).After(t) && !a.running(id)
}

// Open returns the report of a stored session; with no ID, of the project's last.
func (a Archive) Open(id string) (*Report, error) {
	id, err := a.find(id)
	if err != nil {
		return nil, err
	}
	r, events, err := a.read(id)
	if err != nil {
		return nil, err
	}
	if r.Baseline && r.State != Running {
		if r.changes, err = a.changes(r); err != nil {
			r.Notes = append(r.Notes, fmt.Sprintf("Trouble with the list of changed files: %v.", err))
		}
	}
	r.build(events)
	return r, nil
}

func (a Archive) read(id string) (r *Report, events *tally, err error) {
	r, events = &Report{State: Killed, Ended: a.lastAlive(id), archive: a}, newTally()
	if a.running(id) {
		r.State, r.Ended = Running, time.Time{}
	}
	r.Header, err = readLog(a.logPath(id), func(entry line) {
		switch {
		case entry.Kind == endKind && entry.ExitCode != nil:
			r.State, r.Ended, r.ExitCode = Ended, entry.Time, entry.ExitCode
		case entry.Kind == hiddenKind:
			events.hidden = append(events.hidden, entry.Paths...)
		default:
			events.add(entry.Event, max(entry.Count, 1))
		}
	})
	return r, events, err
}

// changes loads a session's changes. For a killed one, the first to ask works them out.
func (a Archive) changes(r *Report) ([]*tree.Changes, error) {
	store := a.store(r.Header)
	lock, err := os.Open(store.Dir)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	_ = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX)
	changes, err := store.Load()
	if errors.Is(err, fs.ErrNotExist) {
		return store.Recover(r.Ended.Add(heartbeat))
	}
	return changes, err
}

// Summary is a session in a list.
type Summary struct {
	Header
	State    State `json:"state"`
	ExitCode *int  `json:"exit_code,omitempty"`
	Refusals int   `json:"refusals"`
}

// List returns the project's sessions, newest first.
func (a Archive) List() []Summary {
	list := []Summary{}
	for header := range a.each {
		if r, events, err := a.read(header.ID); err == nil {
			summary := Summary{Header: header, State: r.State, ExitCode: r.ExitCode}
			for _, group := range events.groups {
				if !group.Passes() && group.Kind != event.Attention {
					summary.Refusals += group.Count
				}
			}
			list = append(list, summary)
		}
	}
	return list
}

// overlapping returns the other sessions that could write to the same trees meanwhile.
func (a Archive) overlapping(r *Report) []string {
	var roots []tree.Path
	for _, repo := range r.Repos {
		roots = append(roots, repo.Root)
	}
	return a.meanwhileIn(r, roots...)
}

func (a Archive) meanwhileIn(r *Report, roots ...tree.Path) (overlap []string) {
	ids, hasFolder := a.ids()
	end := idAt(r.Ended)
	for _, id := range ids {
		// Of the many short runs of exec before it, none is looked at.
		if id == r.ID || id > end || id < r.ID && (!hasFolder[id] || a.endedBy(id, r.Started)) {
			continue
		}
		other, err := readLog(a.logPath(id), nil)
		if err == nil && slices.ContainsFunc(roots, other.covers) {
			overlap = append(overlap, id)
		}
	}
	return overlap
}
