package sandbox

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"cplt/classify/files"
	"cplt/policy"
	"cplt/report"
	"cplt/report/event"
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

type session struct {
	Options
	policy     *policy.Policy // As at launch.
	rules      *live.Rules
	granter    *live.Granter
	control    *control.Server
	tty        *terminal.Relay // Nil without a terminal.
	backend    backend.Backend
	folder     backend.Folder
	services   services
	agentHome  *agenthome.Home
	home       *home.Home
	watch      *watch.Watch
	log        *report.Session
	attention  attentionList
	interrupt  func()
	trimMemory func()

	containers *containers.Service
}

func (s *session) record(e event.Event) {
	if e.Kind == event.Attention {
		s.attention.add(e)
	}
	s.log.Record(s.rules.Note(e))
}

// trimAfter is when a session has shown that it will last, and the watch has had its first look.
const trimAfter = 500 * time.Millisecond

// run returns once no process of the sandbox is left.
func (s *session) run() (code int, err error) {
	tty := terminal.Find()
	s.tty = tty
	relay := catchSignals(tty)
	command, found, err := s.prepare()
	if err != nil {
		s.backend.Close() // The warden may still be mounting what is about to be cleared away.
		return 1, err
	}
	if s.Found != nil {
		s.Found(found.PathStates)
	}
	for _, warning := range slices.Concat(s.log.Warnings, s.watch.Warnings) {
		s.Warn(warning)
	}
	s.home.PrepareClose()
	reply, err := s.backend.Run(command, s.services.gate)
	if err != nil {
		s.backend.Close()
		return max(reply.ExitCode, 1), err
	}
	if !s.Unlogged { // A probe runs only cplt's own code, and briefly.
		s.watch.Follow()
		s.agentHome.Follow()
		s.serveControl()
	}
	defer time.AfterFunc(trimAfter, s.trimMemory).Stop()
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

// prepare hands the warden each part of its work as soon as that is known, and starts the services meanwhile.
func (s *session) prepare() (command warden.Command, found backend.Found, err error) {
	port, err := s.plan()
	if err == nil {
		err = s.openWatch()
	}
	if err == nil {
		err = s.backend.Build()
	}
	if err == nil {
		found, err = s.startWatch()
	}
	if err != nil {
		return command, found, err
	}
	command = warden.Command{Path: s.Args[0], Args: s.Args, Dir: s.policy.Dirs.Work}
	command.Private = filepath.Join(s.folder.Inside, watch.PrivateDir)
	command = withSetup(s.policy, command)
	if s.tty != nil {
		command.OnTerminal, command.Terminal = s.tty.Replaced, s.tty.State
	}
	ready := s.backend.Confine(command.Confinement, found)
	command.Env, err = s.startServices(port, found.PathStates)
	if err = errors.Join(ready(), err); err == nil {
		command.Env, err = s.serveContainers(command.Env, found.PathStates)
	}
	return command, found, err
}

func (s *session) plan() (proxyPort uint16, err error) {
	s.folder = s.backend.Folder(s.policy, s.log.ID)
	if s.home, err = home.Open(s.policy, s.record); err != nil {
		return 0, err
	}
	s.folder.Home = s.home.Dir()
	if proxyPort, err = s.backend.ProxyPort(s.policy); err == nil {
		err = s.services.create(s.rules, s.record)
	}
	if err == nil {
		err = s.openAgentHome()
	}
	if err != nil {
		return 0, err
	}
	s.home.Conceal = s.services.broker.ConcealSettings
	return proxyPort, s.backend.Plan(backend.Session{
		Policy: s.policy, Rules: s.rules, Folder: s.folder, Home: s.home, Record: s.record, Lacks: s.lacks,
	})
}

func (s *session) openWatch() (err error) {
	s.watch, err = watch.Open(s.policy, watch.Options{
		ID: s.log.ID, Folder: s.folder.Host, Scratch: s.folder.Scratch, Record: s.record, Apply: s.cover, Log: s.log,
	})
	if err != nil {
		return fmt.Errorf("making the session's folder: %w", err)
	}
	return s.watch.AddShadows(s.agentHome.Shadows)
}

func (s *session) startWatch() (found backend.Found, err error) {
	covers, err := s.watch.Start(s.services.broker)
	if err != nil {
		return found, err
	}
	found = backend.Found{Covers: covers, PathStates: s.watch.PathStates(), Stubs: s.watch.StubPaths()}
	return found, s.watch.ShadowLooseFiles(s.home.Dir())
}

// startServices returns the agent's environment.
func (s *session) startServices(proxyPort uint16, states files.PathStates) ([]string, error) {
	env, err := s.services.startBroker(s.policy, s.folder, proxyPort)
	if err != nil {
		return nil, err
	}
	s.openControl() // Not before the scan, which can be long: a session that does not answer looks suspended.
	hooks := inbox.Hooks{Record: s.record, Attended: s.tty.Interactive}
	if !s.policy.Can().Mounts {
		hooks.SaveTracking = s.watch.SaveTracking
	}
	if err := s.services.openInbox(s.rules, s.folder, hooks); err != nil {
		return nil, err
	}
	return s.services.throughShims(env), savePathStates(s.folder.Host, states)
}

func (s *session) lacks(lost []string) {
	if len(lost) > 0 {
		s.Warn("This sandbox is without:\n- " + strings.Join(lost, "\n- "))
	}
}

// cover ends the session when a protection cannot be put back.
func (s *session) cover(change watch.Change) {
	if err := s.backend.Cover(change); err != nil && !errors.Is(err, warden.ErrGone) {
		reason := "The session was ended, because a protection could not be kept up: " + err.Error()
		s.record(event.NeedsAttention(s.policy.Dirs.Project, reason))
		s.backend.Warden().Kill()
	}
}
