package sandbox

import (
	"os"
	"strings"

	"cplt/classify/variables"
	"cplt/policy"
	"cplt/policy/defaults"
	"cplt/policy/environ"
	"cplt/report/event"
	"cplt/sandbox/backend"
	"cplt/sandbox/broker"
	"cplt/sandbox/browser"
	"cplt/sandbox/gate"
	"cplt/sandbox/inbox"
	"cplt/sandbox/live"
	"cplt/sandbox/toolsetup"
)

// services are what the agent talks to.
type services struct {
	gate        *gate.Gate
	broker      *broker.Broker
	inbox       *inbox.Inbox
	toolFolders *toolsetup.Folders
}

// create makes the gate and the broker. It must be quick, since the view waits for it.
func (s *services) create(rules *live.Rules, record event.Recorder) (err error) {
	if s.gate, err = gate.New(rules, record); err == nil {
		s.broker = broker.New(rules, s.gate, record)
	}
	return err
}

// startBroker returns the agent's environment.
func (s *services) startBroker(p *policy.Policy, folder backend.Folder, proxyPort uint16) ([]string, error) {
	inherited := variables.FilterOf(p).Apply(os.Environ())
	env := defaults.Environment(p, inherited, defaults.Places{
		Folder: folder.Inside, Scratch: folder.ScratchInside, Home: folder.Home, ProxyPort: proxyPort,
	})
	var err error
	if s.toolFolders, err = toolsetup.Prepare(p, folder, env); err != nil {
		return nil, err
	}
	return s.broker.Start(folder, s.toolFolders.Env)
}

func (s *services) openInbox(rules *live.Rules, folder backend.Folder, hooks inbox.Hooks) (err error) {
	if !rules.Now().Can().Desktop {
		hooks.Browse = (&browser.Opener{Rules: rules, Gate: s.gate, Record: hooks.Record}).Open
	}
	s.inbox, err = inbox.Open(rules, folder.Host, folder.Inside, hooks)
	return err
}

// throughShims sends an agent's shell commands through the shims.
func (s *services) throughShims(env []string) []string {
	for _, pair := range s.inbox.Env() {
		name, value, _ := strings.Cut(pair, "=")
		env = environ.Set(env, name, value)
	}
	return env
}

func (s *services) close() {
	if s.toolFolders != nil {
		s.toolFolders.Close()
	}
	if s.inbox != nil {
		s.inbox.Close()
	}
	if s.gate != nil {
		s.gate.Close()
		s.broker.Close()
	}
}
