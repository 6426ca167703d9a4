// Package policy holds the rules of one session as plain data. They are resolved
// outside the sandbox. A grant during the session makes a new value.
//
// Every shim links this package, so it imports nothing heavy.
package policy

import (
	"slices"
	"strings"
)

// Variables that tell a process that it runs in a session.
const (
	WrappedVar     = "__CPLT_WRAPPED"
	TrustLockedVar = "__CPLT_TRUST_LOCKED"
)

// Policy is everything that a session may do. Its paths are absolute.
type Policy struct {
	Dirs   Dirs
	Agent  Agent
	Repos  []Repo // The launch repository comes first; empty when the project is no checkout.
	Preset string
	Launch Launch
	Allow  Allow
	Files  Files
	Env    Env
	Net    Net
	Guards Guards

	Credentials []Credential `json:"-"` // Kept from the shims, since a command may hold a secret.

	LocalFile string           // The local config that applies, if any.
	Layers    map[string]Layer // By key, and by "key=element" for lists.
	Warnings  []string         // Printed at launch, even when quiet.
}

// Dirs are the folders that a session is anchored in.
type Dirs struct {
	Home    string
	Project string // Symlinks resolved.
	Work    string // Where the agent starts.
	Config  string // Config, local config and trust.
	State   string // Logs, undo data and journals.
	Cache   string // Scratch folders and per-project tool caches.
}

// Agent is the program that the session runs.
type Agent struct {
	Name string // A row of the agent table; "shell" for exec.
	Path string // Empty when it is not installed.
	Row  AgentRow
}

// Launch holds the choices that shape the launch rather than the agent's reach.
type Launch struct {
	Isolation Isolation
	Yes       bool
	Quiet     bool
	Verbose   bool
	Report    bool // sandbox.audit
	Worktree  bool // The project is the one that --worktree names.
	ScreenKey byte // The control character that opens cplt's screen, or 0.
}

// Allow holds the sandbox.allow_* switches.
type Allow struct {
	LocalhostAny     bool
	EnvFiles         bool
	TmpExec          bool
	Docker           bool
	LifecycleScripts bool
	JVMAttach        bool
	MSBuild          bool
	GPGSigning       bool
	Browser          bool
	Clipboard        bool
	BuildCredentials bool
	CacheExecAny     bool
	CacheExec        []string
}

// Env says which of the user's variables reach the agent.
type Env struct {
	Inherit bool
	Pass    []string
	Deny    []string
}

// RunsInstallScripts reports whether the user has switched packages' install scripts on,
// or left that to npm's variable.
func (p *Policy) RunsInstallScripts() bool {
	return p.Allow.LifecycleScripts || slices.Contains(p.Env.Pass, "npm_config_ignore_scripts")
}

// Layer is where a setting came from.
type Layer string

// The layers, weakest first.
const (
	LayerDefault Layer = "default"
	LayerPreset  Layer = "preset"
	LayerRepo    Layer = "repo"
	LayerManaged Layer = "managed"
	LayerGlobal  Layer = "global"
	LayerLocal   Layer = "local"
	LayerFlag    Layer = "flag"
	LayerSession Layer = "session" // cplt allow.
)

// LayerOf returns the layer that set a key, or one element of a list.
func (p *Policy) LayerOf(key, element string) Layer {
	if layer, ok := p.Layers[key+"="+element]; ok {
		return layer
	}
	if layer, ok := p.Layers[key]; ok {
		return layer
	}
	return LayerDefault
}

// Within reports whether the clean, absolute path is dir or lies below it.
func Within(path, dir string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return ok && (rest == "" || rest[0] == '/' || dir == "/")
}
