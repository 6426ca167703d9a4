package warden

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"cplt/sandbox/warden/spawn"
)

// ErrGone means that the session has ended.
var ErrGone = errors.New("the sandbox's first process is gone")

// Client is the supervisor's handle on a warden.
type Client struct {
	Pid    int
	mutex  sync.Mutex
	calls  *conn
	status *os.File
}

// Start starts a warden in this process's namespaces.
func Start() (*Client, error) {
	process, err := spawn.Plain()
	if err != nil {
		return nil, err
	}
	return clientOf(process), nil
}

func clientOf(p spawn.Process) *Client {
	return &Client{Pid: p.Pid, calls: &conn{fd: p.Calls}, status: p.Status}
}

func (c *Client) call(r request, fds ...int) (Reply, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.calls.fds = fds
	if err := send(c.calls, r); err != nil {
		c.calls.fds = nil
		return Reply{}, fmt.Errorf("%w: %w", ErrGone, err)
	}
	return c.reply()
}

// tell sends a step of the launch. If that fails it hangs up, so that the next reply says so.
func (c *Client) tell(r request) {
	if send(c.calls, r) != nil {
		_ = unix.Shutdown(c.calls.fd, unix.SHUT_RDWR)
	}
}

func (c *Client) reply() (Reply, error) {
	reply, err := receive[Reply](c.calls)
	reply.fds, c.calls.fds = c.calls.fds, nil
	if err != nil {
		return reply, fmt.Errorf("%w: %w", ErrGone, err)
	} else if reply.Error != "" {
		return reply, errors.New(reply.Error)
	}
	return reply, nil
}

// Lend returns a detached mount of a path of the host's, for another warden's Open.
func (c *Client) Lend(m Mount) (int, error) {
	reply, err := c.call(request{Lend: &m})
	return reply.FD(lentName), err
}

// Open adds a tree to the view. The descriptors stay the caller's.
func (c *Client) Open(o Opening, lent []int) error {
	if len(lent) > maxLent {
		return fmt.Errorf("it takes %d mounts, and a running session takes %d at once", len(lent), maxLent)
	}
	_, err := c.call(request{Open: &o}, lent...)
	return err
}

// Place, Build and Confine are the steps of a launch, in their order. The warden works through them while the
// caller goes on, and takes no further step once one has failed. No other call may come between them.

// Place mounts a first part of the view.
func (c *Client) Place(p Placement) { c.tell(request{Place: &p}) }

// Build has the rest of the view and the network set up. wait is due before Run.
func (c *Client) Build(view View) (wait func() (Reply, error)) {
	c.tell(request{View: &view})
	return c.reply
}

// Confine puts the covers on, and locks down the thread that is to start the agent.
func (c *Client) Confine(confinement Confinement) { c.tell(request{Confine: &confinement}) }

// Run starts the agent. Confine must come first.
func (c *Client) Run(command Command) (Reply, error) { return c.call(request{Run: &command}) }

// Cover gives each target its cover, or takes it off. A target that is gone is passed over.
func (c *Client) Cover(covers []Mount) error {
	_, err := c.call(request{Covers: covers})
	return err
}

// Socket returns a TCP socket in the sandbox's network.
func (c *Client) Socket(family int) (int, error) {
	reply, err := c.call(request{Socket: family})
	return reply.FD(socketName), err
}

// Signal passes a signal on. It is no error that the session has just ended.
func (c *Client) Signal(signal syscall.Signal, reach Reach) {
	_, _ = c.call(request{Signal: signal, Reach: reach})
}

// Kill ends every process of the session.
func (c *Client) Kill() { c.Signal(syscall.SIGKILL, Everyone) }

// Wait returns when the agent stops or ends. Once it has ended, so has every other process of the session.
func (c *Client) Wait() syscall.WaitStatus {
	var status syscall.WaitStatus
	if err := binary.Read(c.status, binary.NativeEndian, (*uint32)(&status)); err != nil {
		// The warden was killed, and the session with it.
		c.Close()
		return syscall.WaitStatus(syscall.SIGKILL)
	}
	return status
}

// Close ends the session, if it still runs, and waits for the warden.
func (c *Client) Close() {
	if c.status.Close() != nil {
		return
	}
	_ = unix.Shutdown(c.calls.fd, unix.SHUT_RDWR)
	for {
		if _, err := unix.Wait4(c.Pid, nil, 0, nil); !errors.Is(err, unix.EINTR) {
			return
		}
	}
}
