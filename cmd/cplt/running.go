package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"cplt/policy/display"
	"cplt/policy/resolve"
	"cplt/sandbox/control"
)

// placeOutside locates the project for a command that only the user may run.
func (c *cli) placeOutside() (*resolve.Place, error) {
	if resolve.InSession() {
		return nil, errors.New("only the user can do that, outside the sandbox. " +
			"Inside, ask with: cplt ask KEY VALUE --why TEXT")
	}
	return resolve.Locate(c.ProjectDir)
}

// sessionsOf returns the running sessions whose project is this checkout or a part of it.
func sessionsOf(place *resolve.Place) []control.Session {
	return slices.DeleteFunc(control.Running(place.Dirs.State), func(s control.Session) bool {
		return s.Checkout != place.Checkout.Root
	})
}

// pickSession returns the running session that an ID names, or else this checkout's, or else
// that of another of its worktrees. It returns nil if there is none.
func pickSession(place *resolve.Place, id string) (*control.Session, error) {
	running := control.Running(place.Dirs.State)
	only := func(keep func(control.Session) bool) []control.Session {
		return slices.DeleteFunc(slices.Clone(running), func(s control.Session) bool { return !keep(s) })
	}
	found := only(func(s control.Session) bool { return s.Checkout == place.Checkout.Root })
	if id != "" {
		found = only(func(s control.Session) bool { return strings.HasPrefix(s.ID, id) || strings.HasSuffix(s.ID, id) })
	} else if len(found) == 0 && place.Checkout.CommonDir != "" {
		found = only(func(s control.Session) bool { return s.CommonDir == place.Checkout.CommonDir })
	}
	switch len(found) {
	case 0:
		return nil, nil
	case 1:
		return &found[0], nil
	}
	lines := []string{fmt.Sprintf("%d sessions could be meant. Choose one:", len(found))}
	for _, s := range found {
		project := display.Tilde(place.Dirs.Home, s.Project)
		lines = append(lines, fmt.Sprintf("--session %s   %s in %s", s.ID, s.Agent, project))
	}
	return nil, errors.New(strings.Join(lines, "\n"))
}
