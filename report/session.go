// Package report records what a session did, tells the user afterwards, and undoes it.
package report

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"cplt/policy"
	"cplt/policy/display"
	"cplt/policy/repo"
	"cplt/report/event"
	"cplt/report/redact"
	"cplt/report/tree"
)

// Options says what a session runs and how closely it is followed.
type Options struct {
	Command  []string
	Baseline bool // Note the state of the writable trees, for the list of changes and for undo.

	State string // The folder that keeps the record, if not the policy's.
}

// Session is the record of a session that is running.
type Session struct {
	ID       string
	Warnings []string // What the baseline could not keep; for the user to see at launch.

	archive    Archive
	header     Header
	log        eventLog
	store      *tree.Store
	done       chan struct{}
	background sync.WaitGroup

	ended    time.Time
	exitCode int
	changes  []*tree.Changes
	failure  error
}

// heartbeat is how often the log is touched. After a kill, that tells the session's changes from later ones.
const heartbeat = 500 * time.Millisecond

// maxWords bounds the command in a log's header.
const maxWords = 200

// Begin opens the log, and returns once any baseline is taken.
func Begin(p *policy.Policy, o Options) (*Session, error) {
	header := Header{Project: tree.Path(p.Dirs.Project), Agent: p.Agent.Name, Baseline: o.Baseline}
	header.Worktree = p.Launch.Worktree
	for _, word := range o.Command[:min(len(o.Command), maxWords)] {
		header.Command = append(header.Command, scrub(word, longDetail))
	}
	header.Command = redact.Words(header.Command)
	for _, deny := range p.Files.Deny {
		header.Deny = append(header.Deny, deny.Pattern)
	}
	var roots []string
	header.Scope, roots = scope(p, o.Baseline)
	archive := Archive{p.Dirs}
	archive.State = cmp.Or(o.State, p.Dirs.State)
	s, err := archive.create(header)
	if err != nil {
		return nil, err
	}
	if s.archive.pruneIsDue() {
		s.background.Go(s.archive.prune)
	}
	if o.Baseline {
		s.store = s.archive.store(s.header)
		s.extend(reachOf(p, header.Scope))
		for _, warning := range s.store.Take(roots) {
			s.Warnings = append(s.Warnings, display.Text(warning))
		}
		s.background.Go(s.beat)
	}
	return s, nil
}

// scope returns the writable trees, and the roots of those that a baseline examines.
func scope(p *policy.Policy, baseline bool) (places []Place, roots []string) {
	add := func(name, root string) {
		places = append(places, Place{name, tree.Path(root)})
		roots = append(roots, root)
	}
	if policy.RepoAt(p.Repos, p.Dirs.Project) == nil {
		add(filepath.Base(p.Dirs.Project), p.Dirs.Project)
	}
	for _, r := range p.Repos {
		add(r.Name(), r.Root)
	}
	for _, grant := range p.Files.Grants {
		if grant.Rule != policy.RuleWrite || !grant.Access.Has(policy.Write) {
			continue
		}
		path := grant.Path
		if target, err := filepath.EvalSymlinks(path); err == nil {
			path = target
		}
		if slices.ContainsFunc(places, func(known Place) bool { return string(known.Root) == path }) {
			continue
		}
		if _, err := repo.At(path); baseline && err == nil {
			add(filepath.Base(path), path)
		} else if !slices.ContainsFunc(roots, func(root string) bool { return policy.Within(path, root) }) {
			places = append(places, Place{filepath.Base(path), tree.Path(path)})
		}
	}
	return places, roots
}

// create starts a log, which stays locked for as long as its session lives.
func (a Archive) create(header Header) (*Session, error) {
	var file *os.File
	err := os.ErrExist
	for errors.Is(err, os.ErrExist) {
		header.Version, header.Started = Version, time.Now()
		header.ID = idAt(header.Started)
		file, err = createLog(a.logPath(header.ID))
	}
	if err == nil {
		_ = syscall.Flock(int(file.Fd()), syscall.LOCK_EX) // Where locks do not work, the session looks killed.
		if err = json.NewEncoder(file).Encode(header); err != nil {
			_, _ = file.Close(), os.Remove(file.Name())
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot write the session's log: %w; "+
			"make room there, or set XDG_STATE_HOME to a writable folder", err)
	}
	return &Session{
		ID: header.ID, archive: a, header: header, done: make(chan struct{}),
		log: eventLog{file: file, tally: newTally(), spent: map[[2]bool]int{}},
	}, nil
}

func createLog(path string) (*os.File, error) {
	const flags = os.O_WRONLY | os.O_CREATE | os.O_EXCL | os.O_APPEND
	file, err := os.OpenFile(path, flags, 0o600)
	if errors.Is(err, os.ErrNotExist) {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return nil, errors.New(err.Error()) // Not ErrExist, which would be retried.
		}
		return os.OpenFile(path, flags, 0o600)
	}
	return file, err
}

func (s *Session) beat() {
	ticker := time.NewTicker(heartbeat)
	defer ticker.Stop()
	for now := time.Now(); ; {
		_ = os.Chtimes(s.log.file.Name(), time.Time{}, now)
		select {
		case now = <-ticker.C:
		case <-s.done:
			return
		}
	}
}

// Record logs an event. Any goroutine may call it.
func (s *Session) Record(e event.Event) { s.log.record(e) }

// End compares the writable trees with the baseline and closes the log.
// The report can be printed even when End fails.
func (s *Session) End(exitCode int) error {
	s.log.seal()
	s.ended, s.exitCode = time.Now(), exitCode
	close(s.done)
	if s.store != nil {
		s.changes, s.failure = s.store.Finish()
	}
	s.background.Wait()
	if err := s.log.close(s.ended, exitCode); s.failure == nil {
		s.failure = err
	}
	if s.failure != nil {
		return fmt.Errorf("the record of this session is incomplete: %w", s.failure)
	}
	return nil
}

// Report returns the report of a session that has ended.
func (s *Session) Report() *Report {
	r := &Report{
		Header: s.header, State: Ended, Ended: s.ended, ExitCode: &s.exitCode, archive: s.archive, changes: s.changes,
	}
	if s.failure != nil {
		r.Notes = append(r.Notes, "The record could not be saved whole, "+
			"so cplt report and cplt undo may lack parts of it.")
	}
	r.build(s.log.tally)
	return r
}

// Print writes the report of a session that has ended.
func (s *Session) Print(w io.Writer, style Style) error { return s.Report().Terminal(w, style) }

// Hosts returns the names of the hosts that an ended session asked for, refused or not, sorted.
func (s *Session) Hosts() []string {
	var hosts []string
	for _, group := range s.log.tally.groups {
		if host, _, err := net.SplitHostPort(group.Subject); err == nil && group.Kind == event.Connection {
			hosts = append(hosts, host)
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}
