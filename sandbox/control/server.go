// Package control is how the user's commands reach a running session. Its socket lies in
// cplt's state folder, which no sandbox is shown. Where the kernel cannot keep a sandbox
// from a socket, it still keeps it from the card beside it, whose secret each call must hold.
package control

import (
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"cplt/policy"
	"cplt/sandbox/live"
)

// Info describes a session.
type Info struct {
	ID        string    `json:"id"`
	Project   string    `json:"project"`
	Checkout  string    `json:"checkout"`          // The one that holds the project, or else the project.
	CommonDir string    `json:"git_dir,omitempty"` // The same for all worktrees of a repository.
	Agent     string    `json:"agent"`
	Started   time.Time `json:"started"`
	Pid       int       `json:"pid"`
}

// card is the file that announces a session.
type card struct {
	Info
	Secret string `json:"secret"`
}

// A call is three JSON values: the server's greeting, a request and a reply. The client
// waits for the greeting, so that a suspended session is left no order to find later.
type request struct {
	Secret string
	Order  *live.Order
	Policy bool
}

type reply struct {
	Error   string
	Outcome string
	Items   []live.Item
	Policy  *policy.Policy
}

const (
	cardSuffix = ".json"
	maxRequest = 64 << 10
	patience   = 2 * time.Second
)

func folder(state string) string { return filepath.Join(state, "control") }

// Server takes the calls for one session.
type Server struct {
	card     card
	path     string
	granter  *live.Granter
	listener *net.UnixListener
	calls    sync.WaitGroup
}

// Listen announces a session. Calls wait until Serve.
func Listen(id string, granter *live.Granter) (*Server, error) {
	p := granter.Now()
	checkout := p.LaunchCheckout()
	info := Info{
		ID: id, Project: p.Dirs.Project, Checkout: p.Dirs.Project, CommonDir: checkout.CommonDir,
		Agent: p.Agent.Name, Started: time.Now(), Pid: os.Getpid(),
	}
	if policy.Within(p.Dirs.Project, checkout.Root) && checkout.Root != "" {
		info.Checkout = checkout.Root
	}
	s := &Server{card: card{info, rand.Text()}, path: filepath.Join(folder(p.Dirs.State), id), granter: granter}
	if err := os.MkdirAll(filepath.Dir(s.path), 0o700); err != nil {
		return nil, err
	}
	err := withAddress(s.path, func(address *net.UnixAddr) (err error) {
		s.listener, err = net.ListenUnix("unix", address)
		return err
	})
	if err != nil {
		return nil, err
	}
	s.listener.SetUnlinkOnClose(false)
	data, _ := json.Marshal(s.card)
	if err := os.WriteFile(s.path+cardSuffix, data, 0o600); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Serve answers calls in the background.
func (s *Server) Serve() {
	s.calls.Go(func() {
		for {
			conn, err := s.listener.AcceptUnix()
			switch {
			case errors.Is(err, net.ErrClosed):
				return
			case err != nil:
				time.Sleep(10 * time.Millisecond) // Out of descriptors, for now.
			case sandboxed(conn):
				conn.Close()
			default:
				s.calls.Go(func() { s.answer(conn) })
			}
		}
	})
}

// Close returns once no order is being carried out.
func (s *Server) Close() {
	remove(s.path)
	s.listener.Close()
	s.calls.Wait()
}

func remove(path string) {
	_ = os.Remove(path + cardSuffix)
	_ = os.Remove(path)
}

func (s *Server) answer(conn net.Conn) {
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(patience))
	out := json.NewEncoder(conn)
	var r request
	if out.Encode("cplt") != nil || json.NewDecoder(io.LimitReader(conn, maxRequest)).Decode(&r) != nil {
		return
	}
	answer := s.handle(r)
	_ = conn.SetDeadline(time.Now().Add(patience))
	_ = out.Encode(answer) // The caller may have left.
}

func (s *Server) handle(r request) reply {
	switch {
	case subtle.ConstantTimeCompare([]byte(r.Secret), []byte(s.card.Secret)) != 1:
		return reply{Error: "the call lacks this session's secret"}
	case r.Policy:
		return reply{Policy: s.granter.Now()}
	case r.Order == nil:
		return reply{Items: s.granter.Items()}
	}
	outcome, err := s.granter.Do(*r.Order)
	if err != nil {
		return reply{Error: err.Error()}
	}
	return reply{Outcome: outcome}
}
