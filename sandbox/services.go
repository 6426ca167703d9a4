package sandbox

import (
	"slices"
	"strings"

	"cplt/policy"
	"cplt/policy/defaults"
	"cplt/report/event"
	"cplt/sandbox/backend"
	"cplt/sandbox/broker"
	"cplt/sandbox/gate"
	"cplt/sandbox/inbox"
	"cplt/sandbox/watch"
)

// services are what the agent talks to.
type services struct {
	record event.Recorder
	gate   *gate.Gate
	broker *broker.Broker
	inbox  *inbox.Inbox
}

// create must be quick, since the view waits for it.
func (s *services) create(p *policy.Policy, _ backend.Folder, record event.Recorder) (err error) {
	s.record = record
	if s.gate, err = gate.New(p, record); err == nil {
		s.broker = broker.New(p, s.gate, record)
	}
	return err
}

func (s *services) secrets() watch.Secrets { return s.broker }

// start runs while the view is built, and returns the agent's environment.
func (s *services) start(p *policy.Policy, folder backend.Folder, proxyPort uint16, hooks inbox.Hooks) (env []string, err error) {
	hooks.Record = s.record
	if s.inbox, err = inbox.Open(p, folder.Host, folder.Inside, hooks); err != nil {
		return nil, err
	}
	env = defaults.Environment(p, defaults.Places{Folder: folder.Inside, Scratch: folder.ScratchInside, ProxyPort: proxyPort})
	for _, pair := range s.inbox.Env() {
		name, _, _ := strings.Cut(pair, "=")
		env = append(without(env, name), pair)
	}
	return s.broker.Start(folder.Host, folder.Inside, env)
}

func without(env []string, names ...string) []string {
	return slices.DeleteFunc(env, func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains(names, name)
	})
}

func (s *services) close() {
	if s.inbox != nil {
		s.inbox.Close()
	}
	if s.gate != nil {
		s.gate.Close()
		s.broker.Close()
	}
}
