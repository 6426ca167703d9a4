package watch

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"cplt/policy"
	"cplt/policy/repo"
	"cplt/policy/safefile"
)

// journalV1 is a whole state, as version 1 wrote it again at each change.
type journalV1 struct {
	ID                     string
	Started                time.Time
	State, Folder, Scratch string
	Power                  uint8

	Writable  []string
	Trees     []*tree
	Checkouts []struct{ Checkout policy.Checkout }
	Known     map[string]bool
	Absent    []string
	Restore   map[string][]byte
	Stubs     []stub
	Copies    []struct {
		Path, Copy, Launch string
		GitConfig          bool
	}
	Pinned []flaggedV1
}

// flaggedV1 is a checkout in whose index version 1 set skip-worktree flags.
type flaggedV1 struct {
	Checkout policy.Checkout
	Files    map[string]*struct{ Skipped bool }
	Spared   []string // Git was running as a sparse checkout without these.
}

// records restates the journal. It does not say which remotes its push rules named.
func (old journalV1) records() []record {
	s := &scope{
		ID: old.ID, Started: old.Started, State: old.State, Folder: old.Folder, Scratch: old.Scratch, Trees: old.Trees,
		Can:       []policy.Isolation{policy.Namespaces, policy.Seatbelt, policy.Landlock}[old.Power%3].Capabilities(),
		AnyRemote: true,
	}
	for _, path := range old.Writable {
		s.Files.Grants = append(s.Files.Grants, policy.Grant{Path: path, Access: policy.Read | policy.Write})
	}
	p := &places{
		Known: old.Known, Absent: old.Absent, Heads: old.Restore, Stubs: old.Stubs, Configs: map[string][]byte{},
	}
	for dir := range old.Known {
		p.Covered = append(p.Covered, dir+"/config.worktree") // One that was missing is among Absent.
	}
	for _, c := range old.Checkouts {
		p.Checkouts = append(p.Checkouts, c.Checkout)
	}
	records := []record{{Scope: s}, {Places: p}}
	for _, c := range old.Copies {
		state := &shadowState{Path: c.Path, Dir: old.Folder, Name: c.Copy, Format: wholeFile}
		if c.GitConfig {
			state.Format = gitConfig
			state.Base, _ = os.ReadFile(filepath.Join(old.Folder, c.Launch))
			state.Last, p.Configs[c.Path] = state.Base, state.Base
		}
		// Without its launch copy, the folder did not outlast a reboot.
		if !c.GitConfig || state.Base != nil {
			records = append(records, record{Shadow: state})
		}
	}
	return records
}

// clearFlags takes the flags out of the index. It is the only time that cplt writes one, apart from cplt undo.
func (old journalV1) clearFlags() (err error) {
	// Sessions of version 1 share their flags, and the last to end clears them.
	eachJournal(old.State, func(file *os.File, dead bool) {
		if !dead && filepath.Base(file.Name()) != old.ID && versionOf(file) == 1 {
			old.Pinned = nil
		}
	})
	for _, r := range old.Pinned {
		if failure := r.clear(); failure != nil && safefile.Exists(r.Checkout.GitDir) {
			err = errors.Join(err, laterError{failure})
		}
	}
	return err
}

func (r flaggedV1) clear() error {
	patterns := r.Checkout.GitDir + "/info/sparse-checkout"
	if content, _ := safefile.Read(patterns, maxConfig); bytes.HasPrefix(content, []byte("# Written by cplt")) {
		_ = os.Remove(patterns)
	}
	index, err := repo.ReadIndex(r.Checkout)
	var names strings.Builder
	for entry := range index.All() {
		name := string(entry.Path)
		ours := r.Files[name] != nil && r.Files[name].Skipped
		for _, spared := range r.Spared {
			ours = ours || policy.Within(name, spared)
		}
		if ours && entry.SkipWorktree {
			names.WriteString(name + "\x00")
		}
	}
	if err != nil || names.Len() == 0 {
		return err
	}
	cmd := repo.Open(r.Checkout).Command("update-index", "-z", "--no-skip-worktree", "--stdin")
	cmd.Stdin = strings.NewReader(names.String())
	_, err = repo.Output(cmd)
	return err
}
