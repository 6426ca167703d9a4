package main

import (
	"slices"
	"sync"

	"cplt/classify"
	"cplt/classify/docker"
	"cplt/classify/host"
	"cplt/classify/shell"
	"cplt/policy"
	"cplt/policy/snapshot/ipc"
	"cplt/policy/symlinks"
	"cplt/sandbox"
	"cplt/sandbox/containers"
)

// judgeDocker gives the verdict of the container service on the clients in a command line.
// It is the one given so far if that refuses, or if the line has no such client.
func judgeDocker(p *policy.Policy, line shell.Command, verdict classify.Verdict) (classify.Verdict, error) {
	judge := sync.OnceValues(func() (docker.Judge, error) {
		states, err := sandbox.PathStates(p)
		j := docker.Judge{
			Policy: p, PathStates: states, Resolve: func(path string) string { return symlinks.Of(path).Path },
			Host: func(t host.Target) classify.Verdict { return judgeHost(p, t, false) },
		}
		if session, inside := ipc.Locate(); inside {
			j.Scratch = session.Dir + "/tmp"
			j.Host = func(t host.Target) classify.Verdict {
				v, _ := (&checkNetCmd{NoConnect: true}).askSession(session, t) // Without an answer it refuses.
				return v
			}
		}
		return j, err
	})
	for _, command := range shell.Commands(line) {
		if !verdict.Passes() || !slices.Contains(docker.Clients, command.Name()) ||
			p.Allow.Docker && containers.Unfiltered(p) {
			continue
		}
		j, err := judge()
		if err != nil {
			return verdict, err
		}
		if v := j.Line(command); !v.Passes() || verdict.Reason == "" {
			verdict = v
		}
	}
	return verdict, nil
}
