// Package sandbox is the supervisor: it runs one session from outside, and
// holds everything that the agent must not.
package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/term"

	"cplt/classify"
	"cplt/classify/files"
	"cplt/policy"
	"cplt/report"
	"cplt/report/event"
	"cplt/sandbox/acp"
	"cplt/sandbox/agenthome"
	"cplt/sandbox/backend"
	"cplt/sandbox/containers"
	"cplt/sandbox/control"
	"cplt/sandbox/home"
	"cplt/sandbox/inbox"
	"cplt/sandbox/live"
	"cplt/sandbox/terminal"
	"cplt/sandbox/warden"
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

// putOffCollecting spares most launches a garbage collection. rest makes up for it, and gives the memory back.
// It stops every thread for a moment, so it must not come while one is starting the warden.
func putOffCollecting() (rest func()) {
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
	Found    func(files.Marks)      // If set, hears what the launch hides, before the agent starts.
	Save     func(live.Grant) error // Stores a grant in local config.
}

// Outcome is how a session went.
type Outcome struct {
	ExitCode  int
	Report    *report.Session
	Interrupt func() // Set if SIGINT killed the agent. It passes that on, so call it last.

	Attention []event.Event // The supervisor's own, which even a quiet session shows.
}

type session struct {
	Options
	policy    *policy.Policy // As at launch.
	rules     *live.Rules
	desk      *live.Desk
	control   *control.Server
	tty       *terminal.Relay // Nil without a terminal.
	backend   backend.Backend
	folder    backend.Folder
	services  services
	agentHome *agenthome.Home
	home      *home.Home
	watch     *watch.Watch
	log       *report.Session
	attention attentionList
	interrupt func()
	rest      func()

	containers *containers.Service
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
		Options: o, policy: p, rules: live.NewRules(p), backend: chooseBackend(p, l.early), rest: putOffCollecting(),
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
	s.closeDesk()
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
		s.backend.Close() // The overlays go with the sandbox.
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

func (s *session) record(e event.Event) {
	if e.Kind == event.Attention {
		s.attention.add(e)
	}
	s.log.Record(s.rules.Note(e))
}

// restAfter is when a session has shown that it will last, and the watch has had its first look.
const restAfter = 500 * time.Millisecond

// run returns once no process of the sandbox is left.
func (s *session) run() (code int, err error) {
	tty := terminal.Find()
	s.tty = tty
	signals := sync.OnceValue(func() *signalRelay { return catchSignals(tty) })
	go signals() // It takes a round trip between threads for each signal.
	command, found, err := s.prepare()
	if err != nil {
		return 1, err
	}
	if s.Found != nil {
		s.Found(found.Marks)
	}
	for _, warning := range slices.Concat(s.log.Warnings, s.watch.Warnings) {
		s.Warn(warning)
	}
	if tty != nil {
		command.OnTerminal, command.Terminal = tty.Replaced, tty.State
	}
	relay := signals()
	var announcing sync.WaitGroup
	announcing.Go(s.openDesk)
	reply, err := s.backend.Run(command, found, s.services.gate)
	announcing.Wait()
	if err != nil {
		s.backend.Close()
		return max(reply.ExitCode, 1), err
	}
	if !s.Unlogged { // A probe runs only cplt's own code, and briefly.
		s.watch.Follow()
		s.agentHome.Follow()
		s.serveDesk()
	}
	defer time.AfterFunc(restAfter, s.rest).Stop()
	if tty != nil {
		tty.Start(reply.FD(warden.TerminalMaster))
		defer tty.Close()
	}
	code = relay.relayUntilExit(s.backend.Warden())
	if relay.interrupted {
		s.interrupt = relay.interrupt
	}
	if code == 128+int(syscall.SIGKILL) {
		// If it was the warden that was killed, processes may be left, and none may plant after the last look.
		s.backend.Close()
	}
	return code, nil
}

// prepare builds the view, starts the broker and surveys the trees, all at once.
func (s *session) prepare() (command warden.Command, found backend.Found, err error) {
	s.folder = s.backend.Folder(s.policy, s.log.ID)
	s.watch, err = watch.Open(s.policy, watch.Options{
		ID: s.log.ID, Folder: s.folder.Host, Scratch: s.folder.Scratch, Record: s.record, Apply: s.cover, Log: s.log,
	})
	if err != nil {
		return command, found, fmt.Errorf("making the session's folder: %w", err)
	}
	if s.home, err = home.Open(s.policy, s.record); err != nil {
		return command, found, err
	}
	s.folder.Home = s.home.Dir()
	port, err := s.backend.ProxyPort(s.policy)
	if err == nil {
		err = s.services.create(s.rules, s.record)
	}
	if err == nil {
		err = s.openAgentHome()
	}
	if err != nil {
		return command, found, err
	}
	s.home.Conceal = s.services.broker.ConcealSettings
	command = warden.Command{Path: s.Args[0], Args: s.Args, Dir: s.policy.Dirs.Work}
	command.Private = filepath.Join(s.folder.Inside, watch.PrivateDir)
	command = withSetup(s.policy, command)
	var all errgroup.Group
	all.Go(func() (err error) {
		command.Env, err = s.services.startBroker(s.policy, s.folder, port)
		return err
	})
	all.Go(func() error {
		covers, err := s.watch.Start(s.services.broker)
		if err != nil {
			return err
		}
		found = backend.Found{Covers: covers, Marks: s.watch.Marks(), Stubs: s.watch.StubPaths()}
		hooks := inbox.Hooks{Record: s.record, Attended: s.tty.Interactive}
		if !s.policy.Can().Mounts {
			hooks.SaveTracking = s.watch.SaveTracking
		}
		return errors.Join(s.services.openInbox(s.rules, s.folder, hooks), saveMarks(s.folder.Host, found.Marks))
	})
	err = s.backend.Build(backend.Session{
		Policy: s.policy, Rules: s.rules, Folder: s.folder, Home: s.home, Record: s.record, Lacks: s.lacks,
	})
	if err = errors.Join(err, all.Wait()); err == nil {
		err = s.watch.ShadowLooseFiles(s.home.Dir())
	}
	if err == nil {
		command.Env, err = s.serveContainers(s.services.throughShims(command.Env), found.Marks)
	}
	return command, found, err
}

func (s *session) lacks(lost []string) {
	if len(lost) > 0 {
		s.Warn("This sandbox is without:\n- " + strings.Join(lost, "\n- "))
	}
}

// cover ends the session when a protection cannot be put back.
func (s *session) cover(change watch.Change) {
	if err := s.backend.Cover(change); err != nil && !errors.Is(err, warden.ErrGone) {
		s.record(event.Event{Kind: event.Attention, Verdict: classify.Verdict{
			Subject: s.policy.Dirs.Project,
			Reason:  "The session was ended, because a protection could not be kept up: " + err.Error(),
		}})
		s.backend.Warden().Kill()
	}
}
