// Package sandbox is the supervisor: it runs one session from outside, and
// holds everything that the agent must not.
package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"syscall"
	"time"

	"golang.org/x/term"

	"cplt/classify/files"
	"cplt/policy"
	"cplt/report"
	"cplt/report/event"
	"cplt/sandbox/acp"
	"cplt/sandbox/backend"
	"cplt/sandbox/containers"
	"cplt/sandbox/live"
	"cplt/sandbox/watch"
)

// Launch is a session that has not started yet.
type Launch struct {
	early backend.Backend
}

// Begin starts on what needs no policy. Call it first, and Close when done.
func Begin() (*Launch, error) {
	if os.Getenv(policy.WrappedVar) != "" {
		return nil, errors.New("this is already a cplt sandbox, and they do not nest: " +
			"run the command by itself, or start cplt from a terminal outside")
	}
	return &Launch{early: earlyBackend()}, nil
}

// putOffCollecting spares most launches a garbage collection. trimMemory makes up for it, and gives the memory back.
// It stops every thread for a moment, so it must not come while one is starting the warden.
func putOffCollecting() (trimMemory func()) {
	usual := debug.SetGCPercent(250)
	return func() {
		debug.SetGCPercent(usual)
		debug.FreeOSMemory()
	}
}

// Close ends whatever is left of the session.
func (l *Launch) Close() {
	l.early.Close()
}

// Options says what to run.
type Options struct {
	Args     []string // The first is looked up on the sandbox's PATH if it has no slash.
	Baseline bool
	Unlogged bool                   // A probe, which cplt report must not take for the last session.
	Warn     func(message string)   // For what the user must hear before the agent starts.
	Found    func(files.PathStates) // If set, hears what the launch hides, before the agent starts.
	Save     func(live.Grant) error // Stores a grant in local config.
}

// Outcome is how a session went.
type Outcome struct {
	ExitCode  int
	Report    *report.Session
	Interrupt func() // Set if SIGINT killed the agent. It passes that on, so call it last.

	Attention []event.Event // The supervisor's own, which even a quiet session shows.
}

// Run runs a session to its end. An error comes with an ExitCode, and with a Report if the session got that far.
func (l *Launch) Run(p *policy.Policy, o Options) (Outcome, error) {
	if err := checkProject(p); err != nil {
		return Outcome{ExitCode: 1}, err
	}
	var editor *acp.Relay
	if acp.Wanted(o.Args) {
		var err error
		if editor, err = l.interpose(); err != nil {
			return Outcome{ExitCode: 1}, err
		}
		defer editor.Close()
	}
	s := &session{
		Options: o, policy: p, rules: live.NewRules(p),
		backend: chooseBackend(p, l.early), trimMemory: putOffCollecting(),
	}
	defer s.backend.Close()
	watch.Recover(p.Dirs.State, func(e event.Event) {
		s.Warn("After a session that was killed: " + Describe(p, e))
	})
	containers.Recover(p, s.Warn)
	logging := report.Options{Command: o.Args, Baseline: o.Baseline}
	if o.Unlogged {
		logging.State = probeState(p.Dirs.State)
		defer os.RemoveAll(logging.State)
	}
	var err error
	if s.log, err = beginLog(p, logging, o.Warn); err != nil {
		return Outcome{ExitCode: 1}, err
	}
	if editor != nil {
		editor.Start(s.record)
	}
	code, err := s.run()
	s.closeControl()
	if failure := s.containers.Close(); failure != nil {
		s.Warn(failure.Error())
	}
	s.services.close()
	if s.watch != nil {
		wait := s.watch.Close()
		defer wait()
	}
	if s.agentHome != nil {
		s.agentHome.Close()
	}
	if s.home != nil {
		s.home.Close(!s.Unlogged)
	}
	if failure := s.log.End(code); failure != nil {
		s.Warn(failure.Error())
	}
	return Outcome{ExitCode: code, Report: s.log, Interrupt: s.interrupt, Attention: s.attention.events}, err
}

// beginLog opens the log, and tells a user who is kept waiting for the baseline why.
func beginLog(p *policy.Policy, o report.Options, warn func(string)) (*report.Session, error) {
	const patience = 2 * time.Second
	if o.Baseline && term.IsTerminal(syscall.Stderr) {
		defer time.AfterFunc(patience, func() {
			warn("Still noting the files for cplt undo. " +
				"Uncommitted files are copied once, and ignored ones not at all.")
		}).Stop()
	}
	return report.Begin(p, o)
}

// probeState names a folder for a probe's log, and removes those of probes that were killed.
func probeState(state string) string {
	entries, _ := os.ReadDir(state)
	for _, entry := range entries {
		var pid int
		if _, err := fmt.Sscanf(entry.Name(), "probe-%d", &pid); err == nil && syscall.Kill(pid, 0) != nil {
			_ = os.RemoveAll(filepath.Join(state, entry.Name()))
		}
	}
	return filepath.Join(state, fmt.Sprint("probe-", os.Getpid()))
}
