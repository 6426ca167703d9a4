package main

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"cplt/policy"
	"cplt/policy/config"
	"cplt/policy/display"
	"cplt/policy/resolve"
)

var errNotSet = errors.New("not set")

func (cmd configSetCmd) unset(place *resolve.Place, key *config.Key) error {
	layer := cmd.layer()
	var removed []string
	path, err := editLayer(place, layer, func(e *config.Editor) error {
		removed = slices.DeleteFunc(e.Values(key), func(stored string) bool { return !cmd.names(place, key, stored) })
		switch {
		case len(cmd.Values) == 0 && e.Has(key):
			return e.Unset(key)
		case len(removed) == 0:
			return errNotSet
		}
		return e.Unset(key, removed...)
	})
	path = display.Tilde(place.Dirs.Home, path)
	what := strings.TrimSpace(key.Name + " " + key.Display(strings.Join(cmd.Values, ", ")))
	if errors.Is(err, errNotSet) {
		warnf("%s is not set in %s. `cplt config show` gives the layer of each value.", what, path)
		return nil
	} else if err != nil {
		return err
	}
	notef("Removed %s from %s.", what, path)
	if layer != policy.LayerRepo || !key.Tightens {
		return nil
	}
	opened, err := place.Store.Open(place.Checkout)
	if err != nil {
		return err
	}
	if len(opened.Head.Values(key.Name)) > 0 {
		notef("What HEAD holds applies until you commit .cplt.toml.")
	}
	return opened.Forget(key, removed)
}

// names reports whether the command line means a stored value, however each spells it.
func (cmd configSetCmd) names(place *resolve.Place, key *config.Key, stored string) bool {
	file, _ := fileOf(place, cmd.layer())
	absolute := func(path string) string { return config.Absolute(path, place.Dirs.Home, filepath.Dir(file)) }
	return len(cmd.Values) == 0 || slices.ContainsFunc(cmd.Values, func(text string) bool {
		if key.IsPath() && absolute(storedPath(place, cmd.layer(), text)) == absolute(stored) {
			return true
		}
		if key.Kind == config.Credentials {
			return config.SameVariable(text, stored)
		}
		value, err := key.Parse(text)
		return text == stored || err == nil && value == stored
	})
}
