package sandbox

import (
	"fmt"

	"cplt/classify/files"
	"cplt/sandbox/containers"
)

// serveContainers starts the Docker API for a session that has the grant, and returns the agent's environment.
func (s *session) serveContainers(env []string, states files.PathStates) (_ []string, err error) {
	if !s.policy.Allow.Docker {
		return env, nil
	}
	s.containers, env, err = containers.Start(containers.Options{
		Rules: s.rules, Gate: s.services.gate, Record: s.record, Folder: s.folder,
		PathStates: states, Root: s.backend.Root(), Listen: s.backend.Listen,
	}, env)
	if err != nil {
		return nil, fmt.Errorf("serving containers: %w", err)
	}
	return env, nil
}
