package sandbox

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"cplt/classify/files"
	"cplt/policy"
	"cplt/policy/config"
	"cplt/policy/resolve"
	"cplt/policy/symlinks"
	"cplt/sandbox/backend"
	"cplt/sandbox/control"
	"cplt/sandbox/live"
	"cplt/sandbox/screen"
	"cplt/sandbox/terminal"
)

// openControl announces the session, so that cplt allow and cplt ps find it.
func (s *session) openControl() {
	if s.Unlogged {
		return
	}
	s.granter = &live.Granter{Rules: s.rules, Record: s.record, Apply: s.widen, Save: s.Save}
	var err error
	if s.control, err = control.Listen(s.log.ID, s.granter); err != nil {
		s.Warn(fmt.Sprintf("cplt allow and cplt ps cannot reach this session: %v", err))
	}
}

// serveControl takes the user's orders once the agent runs. Call it before the terminal is relayed.
func (s *session) serveControl() {
	if s.control != nil {
		s.control.Serve()
	}
	if key := s.policy.Launch.ScreenKey; key != 0 && s.tty.Interactive() {
		notice := "cplt: " + s.policy.Agent.Name + " needs you. Press " + terminal.KeyName(key) + " to see why."
		changed := s.tty.Offer(&screen.Screen{Granter: s.granter, Color: os.Getenv("NO_COLOR") == ""}, key, notice)
		s.rules.Watch(changed)
		changed(slices.ContainsFunc(s.rules.Items(), live.Item.Liftable))
	}
}

func (s *session) closeControl() {
	if s.control != nil {
		s.control.Close()
	}
	if opener, ok := s.backend.(backend.Opener); ok {
		opener.Drain()
	}
}

// widen makes the sandbox follow a wider policy.
func (s *session) widen(next *policy.Policy, g live.Grant) error {
	now := s.rules.Now()
	if key, _ := config.Lookup(g.Key); key.IsPath() {
		named := config.Absolute(g.Value, next.Dirs.Home, "/")
		if err := s.openPath(next, symlinks.Of(named).Path, g.Key == policy.RuleWrite); err != nil {
			return err
		}
	} else if next.Allow.EnvFiles != now.Allow.EnvFiles {
		if err := s.openPath(next, "", false); err != nil {
			return err
		}
	}
	return s.services.inbox.Publish(next)
}

// openPath shows a path under its covers. With none, only the covers change.
func (s *session) openPath(next *policy.Policy, path string, write bool) error {
	opener, ok := s.backend.(backend.Opener)
	if !ok {
		return resolve.ErrNeedsLaunch
	}
	if path != "" {
		want := policy.Read
		if write {
			want |= policy.Write
		}
		// Neither deny.paths nor a protection gives way, and a secret file only to a grant of its own.
		if v := files.Judge(next, files.PathStates{Protected: s.watch.Protected()}, path, want); !v.Passes() {
			return errors.New(strings.TrimSuffix(v.Reason, "."))
		}
	}
	show, release, err := opener.Open(next, path)
	if err != nil {
		return err
	}
	defer release()
	if err := resolve.NoteGranted(next); err != nil {
		return err
	}
	states, err := s.watch.Widen(next, show)
	if err != nil {
		return err
	}
	return savePathStates(s.folder.Host, states)
}
