// Package inbox is the supervisor's end of the shims: it sets them up in the
// session folder and records what they report. The agent can write to the
// socket too, so nothing that arrives is trusted.
package inbox

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"cplt/policy"
	"cplt/policy/snapshot"
	"cplt/policy/snapshot/channel"
	"cplt/report/event"
)

const (
	maxSenders  = 64 // Read at once; the rest wait in the kernel's queue.
	sendTimeout = 2 * time.Second
)

// Hooks are called from many goroutines.
type Hooks struct {
	Record    event.Recorder
	BeforeGit func() // If set, git waits for it before reading or staging the working tree.
}

// Inbox serves the shims of one session.
type Inbox struct {
	policy   *policy.Policy
	hooks    Hooks
	binDir   string // As the sandbox sees it.
	linked   []string
	listener *net.UnixListener
	slots    chan struct{}
	running  sync.WaitGroup

	mu       sync.Mutex
	refusals map[uint64]int
}

// Open sets up the shims in hostDir, which the sandbox sees as insideDir.
func Open(p *policy.Policy, hostDir, insideDir string, hooks Hooks) (*Inbox, error) {
	in := &Inbox{
		policy: p, hooks: hooks, binDir: filepath.Join(insideDir, channel.BinDir),
		slots: make(chan struct{}, maxSenders), refusals: map[uint64]int{},
	}
	err := snapshot.Write(hostDir, p, channel.Settings{Shell: p.Guards.Shell, BeforeGit: hooks.BeforeGit != nil})
	if err == nil {
		in.linked, err = link(filepath.Join(hostDir, channel.BinDir))
	}
	if err == nil {
		in.listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: filepath.Join(hostDir, channel.Socket)})
	}
	if err != nil {
		return nil, fmt.Errorf("setting up the guards: %w", err)
	}
	in.running.Go(in.accept)
	return in, nil
}

// Close records every message that has been sent, then stops listening.
func (in *Inbox) Close() {
	_ = in.listener.SetDeadline(time.Now())
	in.running.Wait()
	_ = in.listener.Close()
}

func (in *Inbox) accept() {
	for {
		conn, err := in.listener.Accept()
		switch {
		case err == nil:
			in.start(conn)
		case errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, net.ErrClosed):
			in.drain()
			return
		default: // Out of descriptors, for now.
			time.Sleep(10 * time.Millisecond)
		}
	}
}

// drain takes the connections that are still queued. With the name gone, no more can come.
func (in *Inbox) drain() {
	_ = os.Remove(in.listener.Addr().String())
	raw, err := in.listener.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Control(func(listener uintptr) {
		for {
			fd, _, err := syscall.Accept(int(listener))
			if err != nil {
				return
			}
			_ = syscall.SetNonblock(fd, true)
			in.start(os.NewFile(uintptr(fd), channel.Socket))
		}
	})
}

type sender interface {
	io.ReadWriteCloser
	SetDeadline(time.Time) error
}

func (in *Inbox) start(conn sender) {
	in.slots <- struct{}{}
	in.running.Go(func() {
		defer func() { _ = conn.Close(); <-in.slots }()
		_ = conn.SetDeadline(time.Now().Add(sendTimeout))
		// What a stalled or overlong sender did write still counts.
		data, _ := io.ReadAll(io.LimitReader(conn, channel.MaxMessage))
		if message, ok := channel.Decode(data); ok {
			if answer := in.handle(message); answer != "" {
				_, _ = io.WriteString(conn, answer)
			}
		}
	})
}
