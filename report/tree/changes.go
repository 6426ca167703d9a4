package tree

import (
	"os"
	"path/filepath"
	"strconv"
)

// Changes is what became of one tree.
type Changes struct {
	Root    Path           `json:"root"`
	Folder  string         `json:"folder"` // Where in the session's folder its copies are.
	Files   []*Change      `json:"files,omitempty"`
	Folders []FolderChange `json:"folders,omitempty"`
	Unread  []Path         `json:"unread,omitempty"`  // What could not be examined.
	Removed []Path         `json:"removed,omitempty"` // Ignored files and folders that are gone.
	Beside  int            `json:"beside,omitempty"`  // The number of Beside files that are left out.
	History History        `json:"history,omitzero"`

	dir string
}

// Change is a file that differs from launch. A rename is a removal and an addition that name each other.
type Change struct {
	ID      int   `json:"id"` // The name of its copies, under before and after.
	Path    Path  `json:"path"`
	Before  State `json:"before,omitzero"`
	After   State `json:"after,omitzero"`
	Partner Path  `json:"partner,omitempty"`
	Lines   Lines `json:"lines,omitzero"`

	Ignored  bool `json:"ignored,omitempty"`   // By the rules at launch.
	HiddenBy Path `json:"hidden_by,omitempty"` // The file or folder that a newer rule ignores.
	Withheld bool `json:"withheld,omitempty"`  // Its content is never shown.
	Hidden   bool `json:"hidden,omitempty"`    // The session could not see it, so the change is the user's.
	// It lies beside the project, and changed while the session's git did not run.
	Beside bool `json:"beside,omitempty"`
	// It is new here but was there before the session, perhaps as an ignored file.
	Older bool `json:"older,omitempty"`
	Later bool `json:"later,omitempty"` // It changed after a killed session was last seen alive.
}

// State is one side of a change.
type State struct {
	Stat
	Kept bool `json:"kept,omitempty"` // There is a copy of the content.
}

// Lines is the size of a change, as git diff --numstat gives it.
type Lines struct {
	Counted bool `json:"counted,omitempty"`
	Binary  bool `json:"binary,omitempty"`
	Added   int  `json:"added,omitempty"`
	Removed int  `json:"removed,omitempty"`
}

// FolderChange is a folder that was made, removed or given other permissions. A side is nil when there is none.
type FolderChange struct {
	Path   Path    `json:"path"`
	Before *uint32 `json:"before"`
	After  *uint32 `json:"after"`
}

// Empty reports whether there is nothing to tell about the tree.
func (c *Changes) Empty() bool {
	h := c.History
	return len(c.Files)+len(c.Unread)+len(c.Removed)+len(h.Refs) == 0 && h.Before == h.After && h.Problem == ""
}

func (c *Changes) abs(path Path) string { return filepath.Join(string(c.Root), string(path)) }

const (
	before = "before"
	after  = "after"
)

// copyOf keeps a large copy out of the two folders that git compares, since it would read all of it.
func (c *Changes) copyOf(side string, change *Change) string {
	if side == before && change.Before.Size > diffLimit || side == after && change.After.Size > diffLimit {
		return filepath.Join(c.dir, side+"-"+strconv.Itoa(change.ID))
	}
	return filepath.Join(c.dir, side, strconv.Itoa(change.ID))
}

func (c *Changes) makeSides() error {
	if err := os.MkdirAll(filepath.Join(c.dir, before), 0o700); err != nil {
		return err
	}
	return os.MkdirAll(filepath.Join(c.dir, after), 0o700)
}

// Contents returns both sides of a small change. It is not ok when a side that exists has no copy.
func (c *Changes) Contents(change *Change) (old, current []byte, ok bool) {
	if !change.diffable() {
		return nil, nil, false
	}
	old, _ = os.ReadFile(c.copyOf(before, change))
	current, _ = os.ReadFile(c.copyOf(after, change))
	return old, current, true
}

func (c *Change) diffable() bool {
	return c.Before.Kept == c.Before.Exists() && c.After.Kept == c.After.Exists() &&
		max(c.Before.Size, c.After.Size) <= diffLimit
}
