package tree

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"time"

	"cplt/policy"
	"cplt/policy/repo"
)

const reachFile = "reach.jsonl"

// Reach says what a session could change, which tells its changes from the user's.
type Reach struct {
	Writable []Path      `json:"writable,omitempty"`
	GitOnly  Path        `json:"git_only,omitempty"` // What is not Writable in it, only git could change.
	Hidden   []Path      `json:"hidden,omitempty"`
	Gits     []Path      `json:"gits,omitempty"`   // Hidden from all but git.
	Opened   []time.Time `json:"opened,omitempty"` // When git got to write those, and GitOnly.
	Closed   []time.Time `json:"closed,omitempty"`
}

// Extend adds to the session's reach. It is on disk at once, so that a kill loses nothing.
func (s *Store) Extend(more Reach) error {
	line, err := json.Marshal(more)
	if err == nil {
		err = os.MkdirAll(s.Dir, 0o700)
	}
	if err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.Join(s.Dir, reachFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = file.Write(append(line, '\n'))
	return err
}

// loadReach adds up the lines that Extend wrote. A session of an earlier release has none.
func (s *Store) loadReach() (all Reach) {
	file, err := os.Open(filepath.Join(s.Dir, reachFile))
	if err != nil {
		return all
	}
	defer file.Close()
	for lines := json.NewDecoder(file); ; {
		var more Reach
		if lines.Decode(&more) != nil {
			return all
		}
		all.GitOnly += more.GitOnly
		all.Writable = append(all.Writable, more.Writable...)
		all.Hidden = append(all.Hidden, more.Hidden...)
		all.Gits = append(all.Gits, more.Gits...)
		all.Opened = append(all.Opened, more.Opened...)
		all.Closed = append(all.Closed, more.Closed...)
	}
}

func within(path string, dirs ...Path) bool {
	return slices.ContainsFunc(dirs, func(dir Path) bool { return dir != "" && policy.Within(path, string(dir)) })
}

// couldChange reports whether the session could have left a path with this ctime, which is 0 for one that is gone.
func (r Reach) couldChange(path string, ctime int64) bool {
	return !within(path, r.GitOnly) || within(path, r.Writable...) || r.gitWrote(ctime)
}

func (r Reach) gitWrote(ctime int64) bool {
	if ctime == 0 {
		return len(r.Opened) > 0
	}
	// Several gits may run at once, so count those that had begun and those that had ended.
	at := time.Unix(0, ctime)
	count := func(times []time.Time, until time.Time) int {
		n, _ := slices.BinarySearchFunc(times, until, time.Time.Compare)
		return n
	}
	return count(r.Opened, at.Add(repo.Tick)) > count(r.Closed, at)
}

// markHidden marks the changes to files that the session could not see.
// Moving one along with its folder is the session's doing.
func (r Reach) markHidden(c *Changes) {
	if len(r.Hidden)+len(r.Gits) == 0 {
		return
	}
	hidden := map[Path]bool{}
	for _, path := range r.Hidden {
		hidden[path] = true
	}
	gone := map[uint64]*Change{}
	for _, f := range c.Files {
		for path := c.abs(f.Path); path != "/" && !f.Hidden; path = filepath.Dir(path) {
			f.Hidden = hidden[Path(path)]
		}
		f.Hidden = f.Hidden || within(c.abs(f.Path), r.Gits...) && !r.gitWrote(f.After.Ctime)
		f.Withheld = f.Withheld || f.Hidden
		if f.Hidden && !f.After.Exists() {
			gone[f.Before.Inode] = f
		}
	}
	for _, f := range c.Files {
		if from := gone[f.After.Inode]; from != nil && f.After.Exists() && !f.Before.Exists() {
			edited := from.Before.Size != f.After.Size || from.Before.Mtime != f.After.Mtime
			from.Hidden, f.Hidden = edited, edited
		}
	}
}
