// Package event defines what a session's log is made of. The shims link it,
// so it imports nothing heavy.
package event

import (
	"time"

	"cplt/classify"
)

// Kind says what happened, and what an event's Subject holds.
type Kind string

// The kinds that a shim may send. The agent can forge these.
const (
	Command Kind = "command" // A command; Detail holds the whole line.
	Risk    Kind = "risk"    // A risky action that the shell guard flagged.
	Package Kind = "package" // A package that was added.
)

// FromShim reports whether the kind is one of those.
func (k Kind) FromShim() bool { return k == Command || k == Risk || k == Package }

// The kinds that only the supervisor records.
const (
	Connection Kind = "connection" // "host:port".
	Request    Kind = "request"    // An API request that the broker judged.
	Push       Kind = "push"       // A ref update; URL names the remote.
	Created    Kind = "created"    // "pull request" or "issue", with its URL.
	File       Kind = "file"       // A lookup of a path that is withheld.
	Probe      Kind = "probe"      // Such a lookup that programs make by themselves, and do well without.
	Observed   Kind = "observed"   // Such lookups are seen in this session.
	Ask        Kind = "ask"        // A key and value that the agent asked for; Reason holds its own words.
	Grant      Kind = "grant"      // A key and value that the user allowed; Detail says for how long.
	Port       Kind = "port"       // A port published on the host's loopback.
	Container  Kind = "container"  // A container's name; Detail holds its image.
	Image      Kind = "image"      // An image that was run; Detail says if it was pulled or built instead.
	Attention  Kind = "attention"  // A path that the host would run; Reason says what was done, Fix restores it.
)

// Event is one line of the log.
type Event struct {
	Time time.Time `json:"time"` // Set by the log.
	Kind Kind      `json:"kind"`
	classify.Verdict
	Repo    string `json:"repo,omitempty"` // The root of the repository in scope that it concerns.
	Detail  string `json:"detail,omitempty"`
	URL     string `json:"url,omitempty"`
	Failure string `json:"failure,omitempty"` // Why an allowed action did not work, such as a dead upstream.
	Glance  bool   `json:"glance,omitempty"`  // The lookup only asked whether the path is there.
}

// Recorder takes events from any goroutine.
type Recorder func(Event)
