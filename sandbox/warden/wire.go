// Package warden is the first process of a session, and the supervisor's handle
// on it. The warden builds the view, starts the agent locked down, reaps, and
// ends everything when the agent or the supervisor is gone.
//
// It runs from init, before the heavy packages are set up, so its imports stay light.
package warden

import (
	"encoding/binary"
	"io"
	"reflect"
	"syscall"

	"golang.org/x/sys/unix"

	"cplt/policy"
	"cplt/policy/snapshot/ipc"
)

// SessionDir is where a sandbox with namespaces sees the session's folder.
const SessionDir = ipc.MountedDir

// MountKind says what a Mount puts at its target.
type MountKind uint8

// The kinds of Mount.
const (
	Bind     MountKind = iota // Source, a path.
	Empty                     // A new, empty folder; writable if Access says so.
	Folder                    // A plain folder.
	Symlink                   // A symlink to Source.
	Pin                       // Nothing visible, but the folder cannot be renamed. Source is the top of its tree.
	ReadOnly                  // What is there already, read-only.
	Writable                  // Nothing new, but the read-only mount that is there takes writes.
)

// Mount is one step in building or mending the view.
type Mount struct {
	Kind           MountKind
	Source, Target string
	Access         policy.Access
	Dir            bool
	Make           bool   // The target lies in a folder of the sandbox's own, and must be made.
	Off            bool   // Take the cover off instead.
	Inode          uint64 // If set, only if it covers this file.
	Lifts          bool   // The cover may come off, so those below it are mounted beneath it too.
}

// LayerFile takes the place of a file in a folder of the host's, or is added to it.
type LayerFile struct {
	Name     string // Below the folder.
	Content  string
	Whiteout bool // Nothing is there.
}

// Rule is a Landlock rule on a path and all below it.
type Rule struct {
	Path   string
	Access policy.Access
}

// Placement is the part of the view that needs neither the session's folder nor its home.
type Placement struct {
	Etc    []LayerFile // What differs from the host's /etc, which is shown read-only.
	Mounts []Mount     // Sources are on the host.
}

// View completes the file system that the agent gets.
type View struct {
	Mounts    []Mount // Sources are on the host.
	Overlays  []Overlay
	ProxyPort uint16
}

// Overlay is mounted over its own upper folder, among the host's paths, so that a Mount can show parts of it.
type Overlay struct {
	Upper, Work string
	Lower       []string  // Uppermost first. With none, Upper stays as it is.
	Observes    string    // The folder of the facade to lay it on, if there is one.
	Else        []Overlay // To try if this one cannot be had.
	ReadOnly    bool      // The last of Lower is shown alone, which takes no overlay.
}

// Opening adds a tree to the view of a running session.
type Opening struct {
	Before   []Mount  // The symlinks and folders that lead to it.
	Mounts   []Mount  // The tree, and then those in it.
	Lent     []string // The targets whose sources are sent along.
	Covers   []Mount  // Those in it.
	Kept     []string // The mounts in it that are there already.
	Replaces bool     // It lies over a tree of the host's.
}

// Command is the agent, and how it is confined.
type Command struct {
	Confinement
	Path      string // Looked up on the PATH in Env if it has no slash.
	Args, Env []string
	ProxyOnly []string // Joins Env where there can be no seccomp listener, and so no direct connections.
	Dir       string
}

// Confinement is what the warden can put in place before it knows the agent.
type Confinement struct {
	Rules      []Rule
	Covers     []Mount  // Their sources are in the view.
	Private    string   // A folder to touch should the supervisor die, so that the next launch knows when.
	Stubs      []string // Files to remove should the supervisor die.
	Ports      []uint16 // If any, Landlock refuses connections to all others.
	Marker     string   // Without namespaces: text that only this session's environments hold.
	OnTerminal [3]bool  // Which standard descriptors are replaced by a terminal of the session's own.
	Terminal   TerminalState
}

// TerminalState is copied from the user's terminal to the session's.
type TerminalState struct {
	Modes unix.Termios
	Size  unix.Winsize
}

// Reach says who gets a signal.
type Reach uint8

// The kinds of Reach.
const (
	Agent Reach = iota
	Foreground
	Everyone
)

type request struct {
	Begin   bool
	Place   *Placement
	Confine *Confinement
	Lend    *Mount
	Open    *Opening
	View    *View
	Run     *Command
	Covers  []Mount
	Socket  int // An address family: make a TCP socket in the sandbox's network.
	Signal  syscall.Signal
	Reach   Reach
}

// Reply is the warden's answer. Its descriptors belong to the caller.
type Reply struct {
	Error    string
	ExitCode int      // 126 or 127 when the agent could not be started.
	Lacking  []string // What this host could not provide.
	Cold     string   // Why an overlay could not be had.
	Observed bool     // The facade is the root, and lies under the home.
	Names    []string // Of the descriptors sent along.
	fds      []int
}

// The descriptors that a Reply may carry.
const (
	ProxySocket    = "proxy"    // Listens for proxy requests.
	CatchSocket    = "catch"    // Listens for redirected connections.
	ResolverSocket = "resolver" // Takes DNS queries.
	DiagSocket     = "diag"     // Netlink, to ask who listens inside.
	Notifications  = "notify"   // The seccomp listener.
	TerminalMaster = "terminal"
	ProcFolder     = "proc"   // The sandbox's /proc.
	facadeDevice   = "facade" // An open /dev/fuse.
	lentName       = "lent"
	socketName     = "socket"
)

// FD returns a descriptor by name, or -1.
func (r Reply) FD(name string) int {
	for i, have := range r.Names {
		if have == name && i < len(r.fds) {
			return r.fds[i]
		}
	}
	return -1
}

func (r *Reply) attach(name string, fd int) {
	r.Names, r.fds = append(r.Names, name), append(r.fds, fd)
}

// maxLent is how many descriptors one call can carry.
const maxLent = 64

// conn carries messages, each after its length, and descriptors over a Unix socket.
type conn struct {
	fd  int
	fds []int // To send with the next write, or received so far.
}

const lengthSize = 4

func send[T request | Reply](c *conn, value T) error {
	message := encode(make([]byte, lengthSize, 256), reflect.ValueOf(value))
	binary.NativeEndian.PutUint32(message, uint32(len(message)-lengthSize))
	_, err := c.Write(message)
	return err
}

func receive[T request | Reply](c *conn) (value T, err error) {
	var length [lengthSize]byte
	if _, err := io.ReadFull(c, length[:]); err != nil {
		return value, err
	}
	message := make([]byte, binary.NativeEndian.Uint32(length[:]))
	if _, err = io.ReadFull(c, message); err == nil {
		_, err = decode(message, reflect.ValueOf(&value).Elem())
	}
	return value, err
}

func (c *conn) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		var rights []byte
		if len(c.fds) > 0 {
			rights = unix.UnixRights(c.fds...)
		}
		n, err := unix.SendmsgN(c.fd, rest, rights, nil, 0)
		if err == unix.EINTR { //nolint:errorlint // A bare errno.
			continue
		} else if err != nil {
			return 0, err
		}
		rest, c.fds = rest[n:], nil
	}
	return len(p), nil
}

func (c *conn) Read(p []byte) (int, error) {
	control := make([]byte, unix.CmsgSpace(maxLent*4))
	n, controlSize, _, _, err := unix.Recvmsg(c.fd, p, control, receiveFlags)
	switch {
	case err == unix.EINTR: //nolint:errorlint // A bare errno.
		return c.Read(p)
	case err != nil:
		return 0, err
	case n == 0:
		return 0, io.EOF
	}
	messages, err := unix.ParseSocketControlMessage(control[:controlSize])
	for _, message := range messages {
		fds, _ := unix.ParseUnixRights(&message)
		for i := 0; receiveFlags == 0 && i < len(fds); i++ { // macOS has no MSG_CMSG_CLOEXEC.
			unix.CloseOnExec(fds[i])
		}
		c.fds = append(c.fds, fds...)
	}
	return n, err
}
