package watch

import (
	"cmp"
	"maps"
	"slices"

	"cplt/classify/files"
)

// Kind says how a path is covered. Of two covers on one path, the later kind wins.
type Kind uint8

// The kinds of Cover.
const (
	ReadOnly   Kind = iota
	Substitute      // Copy is shown instead, read-only.
	Redirect        // Reads and writes go to Copy.
	Hidden
)

// Cover is a path that the sandbox must not get as it is.
type Cover struct {
	Path  string
	Kind  Kind
	Dir   bool
	Copy  string // Relative to the session's folder.
	Fresh bool   // It replaces an earlier cover on the same path.
}

func (w *Watch) cover(c Cover) {
	old, covered := w.covers[c.Path]
	if !covered || c.Kind >= old.Kind {
		c.Fresh = covered && w.running() && (c.Kind != old.Kind || c.Copy != old.Copy)
		w.covers[c.Path] = c
	}
}

// Covers returns the covers, parents first.
func (w *Watch) Covers() []Cover {
	covers := slices.SortedFunc(maps.Values(w.covers), func(a, b Cover) int { return cmp.Compare(a.Path, b.Path) })
	for _, c := range covers {
		c.Fresh = false
		w.covers[c.Path] = c
	}
	mounted := maps.Clone(w.covers)
	w.mounted.Store(&mounted)
	return covers
}

// Marks returns what was found in the granted trees, for those who judge paths.
func (w *Watch) Marks() files.Marks {
	marks := files.Marks{Protected: slices.Clone(w.Absent)}
	for path, c := range w.covers {
		if c.Kind == Hidden {
			marks.Hidden = append(marks.Hidden, path)
		} else {
			marks.Protected = append(marks.Protected, path)
		}
	}
	for path := range w.visible {
		if c, covered := w.covers[path]; !covered || c.Kind == ReadOnly {
			marks.Visible = append(marks.Visible, path)
		}
	}
	for _, list := range [][]string{marks.Protected, marks.Hidden, marks.Visible} {
		slices.Sort(list)
	}
	return marks
}
