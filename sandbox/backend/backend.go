// Package backend says what the supervisor needs from a kernel's sandbox.
package backend

import (
	"crypto/rand"
	"net"

	"cplt/classify/files"
	"cplt/policy"
	"cplt/report/event"
	"cplt/sandbox/gate"
	"cplt/sandbox/home"
	"cplt/sandbox/live"
	"cplt/sandbox/warden"
	"cplt/sandbox/watch"
)

// Folder is a session's own files. The agent can read them, and write only watch.PrivateDir and the scratch folder.
type Folder struct {
	Host, Inside           string
	Scratch, ScratchInside string
	Home                   string // The folder on the host that holds the session's home.
}

// SharedName names a session's folder where all users keep files.
// An ID is unique only for one user, and can be guessed.
func SharedName(id string) string { return "cplt-" + id + "-" + rand.Text()[:12] }

// Session is what a back end confines.
type Session struct {
	Policy *policy.Policy // As at launch.
	Rules  *live.Rules
	Folder Folder
	Home   *home.Home
	Record event.Recorder
	Lacks  func(lacking []string) // Tells the user what this host cannot provide.
}

// Found is what the watch found in the granted trees.
type Found struct {
	Covers     []watch.Cover
	PathStates files.PathStates
	Stubs      []string
}

// Backend confines one session. Its methods are called in the order given here.
type Backend interface {
	// Folder says where the session's files go.
	Folder(p *policy.Policy, id string) Folder
	// ProxyPort is where the agent finds the gate, on 127.0.0.1.
	ProxyPort(p *policy.Policy) (uint16, error)
	// Plan begins on the sandbox. The session's folder is not made yet.
	Plan(s Session) error
	// Build gets it ready, with this binary in that folder as "cplt".
	Build() error
	// Confine passes on what the watch found. The warden may go on with that and the rest until ready has returned.
	Confine(c warden.Confinement, f Found) (ready func() error)
	// Run starts the agent, with g as its way out.
	Run(c warden.Command, g *gate.Gate) (warden.Reply, error)
	// Cover puts covers on and takes them off.
	Cover(change watch.Change) error
	// Root is where the supervisor finds the running sandbox's "/". It is empty where that is the host's.
	Root() string
	// Listen opens a port of the agent's localhost for the supervisor. 0 is any port.
	Listen(port uint16) (net.Listener, error)
	// Warden is the handle on the running session.
	Warden() *warden.Client
	// Close ends whatever still runs.
	Close()
}
