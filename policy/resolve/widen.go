package resolve

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"cplt/policy"
	"cplt/policy/config"
)

// ErrNeedsLaunch means that a running session cannot take a value.
var ErrNeedsLaunch = errors.New("only a new launch can take it")

// liveKey is a key that a running session can take.
type liveKey struct {
	name string
	once bool // Its uses can be counted.
	set  func(p *policy.Policy, value string) error
}

// The setters are given a shallow copy, so they must not write into its slices.
var liveKeys = []liveKey{
	{"allow.read", false, opener("allow.read")},
	{"allow.write", false, opener("allow.write")},
	{"allow.exec", false, opener("allow.exec")},
	{"sandbox.allow_env_files", false, showEnvFiles},

	{"allow.ports", true, func(p *policy.Policy, v string) error { return add(&p.Net.Ports, ports([]string{v})...) }},
	{"allow.domains", true, func(p *policy.Policy, v string) error { return add(&p.Net.Allowed, v) }},
	{"proxy.allow_private_domains", true, func(p *policy.Policy, v string) error { return add(&p.Net.Private, v) }},
	{"allow.localhost", true, openLocalhost},
	{"sandbox.allow_localhost_any", true, openAnyLocalhost},
	{"sandbox.allow_browser", true, openBrowser},

	{"git_guard.allow_push", true, addPushRule},
	{"git_guard.mode", false, func(p *policy.Policy, v string) error { return setMode(&p.Guards.Git.Mode, v) }},
	{"git_guard.prevent_push", false,
		func(p *policy.Policy, v string) error { return turn(&p.Guards.Git.PreventPush, v) }},
	{"git_guard.prevent_force_push", false, func(p *policy.Policy, v string) error {
		return turn(&p.Guards.Git.PreventForcePush, v)
	}},
	{"git_guard.protect_default_branch_only", false, func(p *policy.Policy, v string) error {
		return turn(&p.Guards.Git.DefaultBranchOnly, v)
	}},

	{"gh_guard.mode", false, func(p *policy.Policy, v string) error { return setMode(&p.Guards.GH.Mode, v) }},
	{"gh_guard.scope_check", false, func(p *policy.Policy, v string) error { return turn(&p.Guards.GH.ScopeCheck, v) }},
	{"gh_guard.allow_pr_merge", true,
		func(p *policy.Policy, v string) error { return turn(&p.Guards.GH.AllowPRMerge, v) }},
	{"gh_guard.allow_api_write", true,
		func(p *policy.Policy, v string) error { return turn(&p.Guards.GH.AllowAPIWrite, v) }},
	{"gh_guard.allow_run_rerun", true,
		func(p *policy.Policy, v string) error { return turn(&p.Guards.GH.AllowRerun, v) }},
	{"gh_guard.allow_repos", true, func(p *policy.Policy, v string) error { return add(&p.Guards.GH.AllowRepos, v) }},
	{"gh_guard.unknown_command", true, func(p *policy.Policy, v string) error {
		p.Guards.GH.AllowUnknown = v == "allow"
		return nil
	}},
	{"shell_guard.mode", true, setShellMode},
}

func findLive(key string) liveKey {
	if i := slices.IndexFunc(liveKeys, func(k liveKey) bool { return k.name == key }); i >= 0 {
		return liveKeys[i]
	}
	return liveKey{}
}

// IsLive reports whether a running session may take a key.
func IsLive(key string) bool { return findLive(key).set != nil }

// CountsUses reports whether a key can be granted for one use.
func CountsUses(key string) bool { return findLive(key).once }

// Widen returns a session's policy with one more value, which has been parsed.
// It reads no config file, and changes nothing but what that value stands for.
func Widen(p *policy.Policy, key, value string) (*policy.Policy, error) {
	set := findLive(key).set
	if set == nil {
		return nil, ErrNeedsLaunch
	}
	next := *p
	next.Layers = map[string]policy.Layer{}
	maps.Copy(next.Layers, p.Layers)
	if known, _ := config.Lookup(key); known.IsList() {
		next.Layers[key+"="+value] = policy.LayerSession
	} else {
		next.Layers[key] = policy.LayerSession
	}
	if err := set(&next, value); err != nil {
		return nil, err
	}
	return &next, nil
}

func add[T comparable](list *[]T, values ...T) error {
	for _, value := range values {
		if !slices.Contains(*list, value) {
			*list = append(slices.Clip(*list), value)
		}
	}
	return nil
}

func turn(on *bool, value string) error {
	*on = value == "true"
	return nil
}

func setMode(mode *policy.Mode, value string) error {
	if *mode == policy.Off {
		return errors.New("that guard is off in this session")
	}
	*mode = policy.Mode(value)
	return nil
}

// setShellMode changes the shell guard's mode. A mode in which shells wait for a verdict needs a new launch, if
// they were started not to.
func setShellMode(p *policy.Policy, value string) error {
	waits := func(mode policy.Mode) bool { return mode == policy.Block || mode == policy.Warn }
	if waits(policy.Mode(value)) && !waits(p.Guards.Shell) {
		return ErrNeedsLaunch
	}
	p.Guards.Shell = policy.Mode(value)
	return nil
}

// openLocalhost opens a port of the host's. That needs a network of the session's own, since elsewhere the kernel
// holds the list of ports.
func openLocalhost(p *policy.Policy, port string) error {
	if !p.Can().OwnNetwork {
		return ErrNeedsLaunch
	}
	return add(&p.Net.Localhost, ports([]string{port})...)
}

func openAnyLocalhost(p *policy.Policy, value string) error {
	switch {
	case p.Net.Forced:
		return errors.New("proxy.forced cancels it. Name the ports of your own services in allow.localhost")
	case !p.Can().OwnNetwork:
		return ErrNeedsLaunch
	}
	return turn(&p.Allow.LocalhostAny, value)
}

// openBrowser sets whether the browser may be opened. That needs cplt to be the one that opens it, and on macOS
// the kernel holds the rule.
func openBrowser(p *policy.Policy, value string) error {
	if p.Can().Desktop {
		return ErrNeedsLaunch
	}
	return turn(&p.Allow.Browser, value)
}

func addPushRule(p *policy.Policy, text string) error {
	rule := pushRule(p, text)
	if rule.Remote != "" && len(rule.Targets) == 0 {
		return fmt.Errorf("no repository of the session had a remote named %s at launch", rule.Remote)
	}
	p.Guards.Git.AllowPush = append(slices.Clip(p.Guards.Git.AllowPush), rule)
	return nil
}

// pushRule ties a rule to the identities that its remote had at launch.
func pushRule(p *policy.Policy, text string) policy.PushRule {
	rule, _ := config.ParsePushRule(text)
	for _, repo := range p.Repos {
		// Pushes go to PushID. Where it differs from ID, the latter is often a repository to keep away from.
		if i := slices.IndexFunc(repo.Remotes, func(m policy.Remote) bool { return m.Name == rule.Remote }); i >= 0 {
			rule.Targets = append(rule.Targets, repo.Remotes[i].PushID)
		}
	}
	return rule
}
