// Package report records what a session did and tells the user afterwards.
package report

import (
	"io"

	"cplt/policy"
	"cplt/report/event"
)

// Options says what a session runs and how closely it is followed.
type Options struct {
	Command  []string
	Baseline bool // Note the state of the writable trees, for the list of changes and for undo.
}

// Style says how a report is laid out in a terminal.
type Style struct {
	Width int // 0 means 80.
	Color bool
	Full  bool // Leave nothing out, instead of fitting one screen.
}

// Session is the record of a session that is running.
type Session struct {
	ID       string
	Warnings []string // What the baseline could not keep; for the user to see at launch.
}

// Begin opens the log, and returns once any baseline is taken.
func Begin(*policy.Policy, Options) (*Session, error) { return &Session{ID: "0"}, nil }

// Record logs an event. Any goroutine may call it.
func (s *Session) Record(event.Event) {}

// End compares the writable trees with the baseline and closes the log.
// The report can be printed even when End fails.
func (s *Session) End(int) error { return nil }

// Print writes the report of a session that has ended.
func (s *Session) Print(io.Writer, Style) error { return nil }

// Hosts returns the names of the hosts that the agent asked for, refused or not, sorted.
func (s *Session) Hosts() []string { return nil }
