package control

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"cplt/policy"
	"cplt/sandbox/live"
)

// errSuspended means that a session's supervisor is there, and does not answer.
var errSuspended = errors.New("it is suspended. Resume it with fg, then use its own screen or another terminal")

// Session is a handle on a running session.
type Session struct {
	Info
	secret, path string
}

// Running returns the user's sessions, oldest first, and removes what killed ones left.
func Running(state string) []Session {
	var sessions []Session
	entries, _ := os.ReadDir(folder(state))
	for _, entry := range entries {
		path, isCard := strings.CutSuffix(filepath.Join(folder(state), entry.Name()), cardSuffix)
		if !isCard {
			continue
		}
		conn, err := dial(path)
		if errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, syscall.ENOENT) {
			remove(path)
			continue
		} else if err == nil {
			conn.Close()
		}
		var c card
		if data, _ := os.ReadFile(path + cardSuffix); json.Unmarshal(data, &c) == nil {
			sessions = append(sessions, Session{c.Info, c.Secret, path})
		}
	}
	return sessions
}

// Items returns the session's list.
func (s Session) Items() ([]live.Item, error) {
	r, err := s.call(request{})
	return r.Items, err
}

// Policy returns the session's policy as it is now.
func (s Session) Policy() (*policy.Policy, error) {
	r, err := s.call(request{Policy: true})
	return r.Policy, err
}

// Do has the session carry out an order, and returns what came of it.
func (s Session) Do(o live.Order) (string, error) {
	r, err := s.call(request{Order: &o})
	return r.Outcome, err
}

func (s Session) call(r request) (answer reply, err error) {
	conn, err := dial(s.path)
	if err != nil {
		return answer, fmt.Errorf("session %s cannot be reached: %w", s.ID, err)
	}
	defer conn.Close()
	in := json.NewDecoder(conn)
	_ = conn.SetReadDeadline(time.Now().Add(patience))
	if err = in.Decode(new(string)); errors.Is(err, os.ErrDeadlineExceeded) {
		err = errSuspended
	}
	_ = conn.SetReadDeadline(time.Time{})
	if r.Secret = s.secret; err == nil {
		err = json.NewEncoder(conn).Encode(r)
	}
	if err == nil {
		err = in.Decode(&answer)
	}
	if err != nil {
		return answer, fmt.Errorf("session %s does not answer: %w", s.ID, err)
	} else if answer.Error != "" {
		return answer, errors.New(answer.Error)
	}
	return answer, nil
}

func dial(path string) (conn *net.UnixConn, err error) {
	err = withAddress(path, func(address *net.UnixAddr) (err error) {
		conn, err = net.DialUnix("unix", nil, address) //nolint:forbidigo // A session's own socket.
		return err
	})
	return conn, err
}
