// Package resolve turns flags, config, trust and repositories into a Policy.
package resolve

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"cplt/policy"
	"cplt/policy/config"
	"cplt/policy/defaults"
	"cplt/policy/display"
	"cplt/policy/repo"
)

// Request is what the command line asks for.
type Request struct {
	ProjectDir       string
	Agent            string // Overrides sandbox.agent.
	Flags            config.File
	AcceptRepoConfig bool
	AllowAllDomains  bool
	Verbose          bool
}

// Policy resolves the policy of a launch from the current folder. A launch
// that goes ahead must call record first, which stores what later ones must not lose.
func Policy(r Request) (p *policy.Policy, record func() error, err error) {
	place, err := Locate(r.ProjectDir)
	if err != nil {
		return nil, nil, err
	}
	if defaults.UnsafeRoot(place.Dirs.Home, place.Dirs.Project) {
		return nil, nil, fmt.Errorf("%s is too wide to be the project: the agent could change everything in it. "+
			"Start cplt in a project's own folder, or name one with --project-dir", place.Dirs.Project)
	}
	l, err := place.Load(r)
	if err != nil {
		return nil, nil, err
	}
	p = &policy.Policy{Dirs: l.Dirs, LocalFile: cmp.Or(l.Local.Path, l.Inherited.Path)}
	p.Agent, err = defaults.FindAgent(cmp.Or(r.Agent, l.Values.Text("sandbox.agent")), l.Global.Agents...)
	if err != nil {
		return nil, nil, err
	}
	p.Agent.Row = defaults.RowOfVersion(p)
	opened, err := l.repositories(p)
	if err != nil {
		return nil, nil, err
	}
	l.switches(p, r)
	l.guards(p)
	if err := l.net(p, r); err != nil {
		return nil, nil, err
	}
	if err := l.files(p, opened); err != nil {
		return nil, nil, err
	}
	repo.Distrust(func(path string) bool { return defaults.WritesOnHost(p, path) || place.written(path) })
	// exec, which names its own agent, is as silent as a quiet launch.
	if !p.Launch.Quiet && r.Agent == "" || r.AcceptRepoConfig {
		l.warnUnapproved(r.AcceptRepoConfig)
	}
	p.Layers = l.origins()
	for _, warning := range l.Warnings {
		p.Warnings = append(p.Warnings, display.Text(warning))
	}
	return p, func() (err error) {
		for _, member := range opened {
			err = errors.Join(err, member.record())
		}
		return errors.Join(err, l.Store.NoteGranted(p.Files.Grants))
	}, nil
}

func (l *Layers) switches(p *policy.Policy, r Request) {
	v := l.Values
	p.Preset = v.Text("sandbox.preset")
	p.Launch = policy.Launch{
		Isolation: policy.Isolation(v.Text("sandbox.isolation")),
		Yes:       v.On("sandbox.yes"),
		Quiet:     v.On("sandbox.quiet") && !r.Verbose,
		Verbose:   r.Verbose,
		Report:    v.On("sandbox.audit"),
	}
	if letter, ok := strings.CutPrefix(v.Text("sandbox.screen_key"), "ctrl-"); ok {
		p.Launch.ScreenKey = letter[0] & 0x1f
	}
	if defaults.OnMac() {
		p.Launch.Isolation = policy.Seatbelt
	}
	p.Allow = policy.Allow{
		LocalhostAny:     v.On("sandbox.allow_localhost_any") || v.On("sandbox.allow_own_ports") && !p.Can().OwnNetwork,
		EnvFiles:         v.On("sandbox.allow_env_files"),
		TmpExec:          v.On("sandbox.allow_tmp_exec"),
		Docker:           v.On("sandbox.allow_docker"),
		LifecycleScripts: v.On("sandbox.allow_lifecycle_scripts"),
		JVMAttach:        v.On("sandbox.allow_jvm_attach"),
		MSBuild:          v.On("sandbox.allow_msbuild"),
		GPGSigning:       v.On("sandbox.allow_gpg_signing"),
		Browser:          v.On("sandbox.allow_browser"),
		Clipboard:        !v.On("sandbox.deny_clipboard"),
		BuildCredentials: v.On("sandbox.allow_build_credentials"),
		CacheExecAny:     v.On("sandbox.allow_cache_exec_any"),
		CacheExec:        v.List("sandbox.allow_cache_exec"),
	}
	if !p.Can().Desktop && p.Allow.Clipboard {
		l.warn("sandbox.deny_clipboard = false has no effect on Linux: the desktop's sockets stay out of reach.")
	}
	p.Env = policy.Env{Inherit: v.On("sandbox.inherit_env"), Pass: v.List("sandbox.pass_env"), Deny: v.List("deny.env")}
}

func (l *Layers) guards(p *policy.Policy) {
	v := l.Values
	mode := func(guard string) policy.Mode {
		if !v.On(guard + ".enabled") {
			return policy.Off
		}
		return policy.Mode(v.Text(guard + ".mode"))
	}
	p.Guards = policy.Guards{
		GH: policy.GHGuard{
			Mode:           mode("gh_guard"),
			Hosts:          v.List("gh_guard.hosts"),
			ScopeCheck:     v.On("gh_guard.scope_check"),
			BlockAuthToken: v.On("gh_guard.block_auth_token"),
			AllowUnknown:   v.Text("gh_guard.unknown_command") == "allow",
			AllowAPIWrite:  v.On("gh_guard.allow_api_write"),
			AllowPRMerge:   v.On("gh_guard.allow_pr_merge"),
			AllowRerun:     v.On("gh_guard.allow_run_rerun"),
			AllowRepos:     v.List("gh_guard.allow_repos"),
		},
		Git: policy.GitGuard{
			Mode:              mode("git_guard"),
			PreventPush:       v.On("git_guard.prevent_push"),
			PreventForcePush:  v.On("git_guard.prevent_force_push"),
			DefaultBranchOnly: v.On("git_guard.protect_default_branch_only"),
		},
		NPM:   mode("npm_guard"),
		Shell: policy.Mode(v.Text("shell_guard.mode")),
	}
	for _, text := range v.List("git_guard.allow_push") {
		p.Guards.Git.AllowPush = append(p.Guards.Git.AllowPush, pushRule(p, text))
	}
}

// origins maps each key, and each element of a list, to its layer. A path is there as written and in full.
func (l *Layers) origins() map[string]policy.Layer {
	layers := map[string]policy.Layer{}
	for i := range config.Keys {
		key := &config.Keys[i]
		for _, value := range l.Values[key.Name] {
			layers[key.Name] = value.Layer
			if key.IsList() {
				layers[key.Name+"="+value.Text] = value.Layer
			}
			if key.Kind == config.Paths {
				layers[key.Name+"="+l.Absolute(value)] = value.Layer
			}
		}
	}
	return layers
}
