// Package watch looks after the paths inside the grants: it says which to hide
// or protect, keeps git from noticing, and disarms what an agent plants for
// the host to run.
package watch

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"cplt/policy"
	"cplt/report/event"
)

// PrivateDir is the part of the session's folder that the agent may write.
const PrivateDir = "private"

// Secrets swaps credentials for stand-ins, and back.
type Secrets interface {
	Conceal(content []byte) []byte
	Reveal(content []byte) []byte
}

// Power is how much a back end can do about a path inside a grant.
type Power uint8

// The kinds of Power.
const (
	Mounts  Power = iota // Every kind of cover.
	Denials              // It can refuse reads and writes, but show nothing else instead.
	Nothing              // What is planted can only be disarmed.
)

// Options ties a watch to its session.
type Options struct {
	ID      string
	Folder  string // The session's folder on the host.
	Scratch string
	Power   Power
	Record  event.Recorder
}

// Watch is the state of one session's covers.
type Watch struct {
	mutex sync.Mutex
	journal
	policy  *policy.Policy
	secrets Secrets
	record  event.Recorder

	covers    map[string]Cover
	apply     func([]Cover) // Nil until the agent runs.
	visible   map[string]stamp
	editable  map[identity]string // The visible files that git tracks.
	checked   map[string]stamp    // Files that have been inspected, as they then stood.
	stubs     []*os.File
	copyCount int // Names the next copy.
	Warnings  []string

	foreseeMounts bool // Only in a survey.

	gitlinks []string
	loose    map[string][]string
	logins   []string // The agent's state files that may hold a token.
	merged   []*mergedCopy
	home     string // The agent's own, if it has one.

	// mounted is read by the notifier, which must not wait for a scan.
	mounted atomic.Pointer[map[string]Cover]

	following, stop, stopped chan struct{}
}

// Open journals a session's folders, then makes them. Close is due even after an error.
func Open(p *policy.Policy, o Options) (*Watch, error) {
	w := newWatch(p, o)
	if err := w.save(); err != nil {
		return w, err
	}
	err := os.MkdirAll(filepath.Dir(o.Folder), 0o700)
	if err == nil {
		// Never one that exists, since its parent may be open to all.
		err = os.Mkdir(o.Folder, 0o700)
	}
	if err == nil {
		err = errors.Join(os.Mkdir(filepath.Join(o.Folder, PrivateDir), 0o700), os.MkdirAll(o.Scratch, 0o700))
	}
	return w, err
}

func newWatch(p *policy.Policy, o Options) *Watch {
	return &Watch{
		journal: journal{
			Version: journalVersion, ID: o.ID, Started: time.Now(), State: p.Dirs.State, Folder: o.Folder, Scratch: o.Scratch,
			Power: o.Power, Known: map[string]bool{}, Restore: map[string][]byte{},
		},
		policy: p, record: o.Record, following: make(chan struct{}),
		covers: map[string]Cover{}, visible: map[string]stamp{}, editable: map[identity]string{}, checked: map[string]stamp{},
	}
}

// Start finds what to cover, and journals what it changes on the host.
func (w *Watch) Start(secrets Secrets) error {
	w.secrets = secrets
	if err := w.survey(); err != nil {
		return err
	}
	if err := w.save(); err != nil {
		return err
	}
	return errors.Join(w.placeStubs(), w.setFlags())
}

// running reports whether the agent has started, so that anything new may be its work.
func (w *Watch) running() bool { return w.apply != nil }

func (w *Watch) writable(path string) bool { return w.policy.Files.Writable(path) }

// commit journals any index flags that are due, then sets them.
func (w *Watch) commit() error {
	if !w.changed {
		return nil
	}
	if err := w.save(); err != nil {
		return err
	}
	return w.setFlags()
}

// Close puts the host back in order. The sandbox must be gone.
func (w *Watch) Close() {
	if w.stop != nil {
		close(w.stop)
		<-w.stopped
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for _, stub := range w.stubs {
		stub.Close()
	}
	w.finish()
}

// finish needs only the journal, so that the next launch can do it after a crash, or once there is room.
func (w *Watch) finish() {
	w.removeStubs()
	if w.file == nil {
		w.discard()
		return
	}
	if !w.retried {
		found := w.scan()
		w.disarm(found)
		w.noteUnsearched(found)
		w.restoreHeads()
		w.notePendingRebases()
		for _, t := range w.Trees {
			t.saveCache(w.State)
		}
	}
	err := errors.Join(w.carryBack(true), w.releasePinned())
	if isTemporary(err) {
		w.complain(fmt.Errorf("%w. The next launch tries again", err))
		w.putOff()
		return
	}
	w.complain(err)
	w.discard()
}

func (w *Watch) attention(path, reason, fix string) {
	e := event.Event{Kind: event.Attention}
	e.Subject, e.Reason, e.Fix = path, reason, fix
	if r := policy.RepoAt(w.policy.Repos, path); r != nil {
		e.Repo = r.Root
	}
	w.record(e)
}

func (w *Watch) complain(err error) {
	if err == nil {
		return
	}
	if _, said := w.checked[err.Error()]; !said {
		w.checked[err.Error()] = stamp{}
		w.attention(w.policy.Dirs.Project, "cplt could not finish its housekeeping: "+err.Error(), "")
	}
}
