package sandbox

import (
	"fmt"

	"cplt/sandbox/acp"
	"cplt/sandbox/agenthome"
	"cplt/sandbox/toolsetup"
)

// openAgentHome fills the agent's folders. It comes before the view, which mounts them.
func (s *session) openAgentHome() (err error) {
	s.agentHome, err = agenthome.Open(s.policy, agenthome.Options{
		ID: s.log.ID, Note: toolsetup.Note(s.policy), Secrets: s.services.broker, Record: s.record,
	})
	if err != nil {
		return err
	}
	for _, warning := range s.agentHome.Warnings {
		s.Warn(warning)
	}
	return nil
}

// interpose comes between an editor and its agent. The back end starts anew, since it has inherited the editor's pipes.
func (l *Launch) interpose() (*acp.Relay, error) {
	l.early.Close()
	relay, err := acp.Interpose()
	if err != nil {
		return nil, fmt.Errorf("filtering the editor's connection: %w", err)
	}
	l.early = earlyBackend()
	return relay, nil
}
