package report

import (
	"fmt"
	"path/filepath"
	"slices"

	"cplt/report/redact"
	"cplt/report/tree"
)

// Repo is what a session did in one writable tree.
type Repo struct {
	Place
	Examined bool         `json:"examined"` // Without it, an empty Files says nothing.
	Files    []File       `json:"files"`
	Removed  []tree.Path  `json:"ignored_removed,omitempty"`
	History  tree.History `json:"history,omitzero"`
	Pushes   []*Group     `json:"pushes,omitempty"`
	Created  []*Group     `json:"created,omitempty"`
	Packages []*Group     `json:"packages,omitempty"`
	Commands []*Group     `json:"commands,omitempty"`

	changes *tree.Changes
}

// Status says what happened to a file.
type Status string

// The statuses of a file.
const (
	Added    Status = "added"
	Modified Status = "modified"
	Deleted  Status = "deleted"
	Renamed  Status = "renamed"
)

// File is a file that differs from launch.
type File struct {
	Path     tree.Path  `json:"path"`
	Status   Status     `json:"status"`
	From     tree.Path  `json:"from,omitempty"`
	OldMode  string     `json:"old_mode,omitempty"`
	NewMode  string     `json:"new_mode,omitempty"`
	Lines    tree.Lines `json:"lines"`
	Ignored  bool       `json:"ignored,omitempty"`
	HiddenBy tree.Path  `json:"hidden_by,omitempty"`

	change *tree.Change
}

func status(f *tree.Change) Status {
	switch {
	case !f.Before.Exists():
		return Added
	case !f.After.Exists():
		return Deleted
	}
	return Modified
}

func redactPath(path tree.Path) tree.Path { return tree.Path(redact.Text(string(path))) }

func (r *Report) addChanges(changes *tree.Changes) {
	repo := r.repoAt(string(changes.Root))
	if repo.Root != changes.Root {
		if len(changes.History.Commits) > 0 && len(r.archive.meanwhileIn(r, changes.Root)) > 0 {
			changes.History = tree.History{} // The session that ran in it lists them.
		}
		if changes.Empty() {
			return // A nested checkout.
		}
		repo = &Repo{Place: Place{filepath.Base(string(changes.Root)), changes.Root}, Files: []File{}}
		r.Repos = append(r.Repos, repo)
	}
	repo.Examined = true
	repo.changes = changes
	repo.History = redactHistory(changes.History)
	attend := func(kind string, path tree.Path, why string, rank int) {
		r.Attention = append(r.Attention, Attention{
			Kind: kind, Repo: repo.Root, Subject: redactPath(path), Reason: why, rank: rank,
		})
	}
	if changes.Beside > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf(
			"Left out: %s beside the project that changed while the session's git did not run.",
			count(changes.Beside, "file")))
	}
	flagged := map[tree.Path]bool{}
	for _, f := range changes.Files {
		if why, rank := concern(changes, f); why != "" {
			flagged[f.Path] = true
			attend("file", f.Path, why, rank)
		} else if f.Ignored && isPackageJSON(string(f.Path)) {
			continue // Build output.
		}
		if f.Partner == "" || f.After.Exists() {
			repo.Files = append(repo.Files, newFile(f))
		}
	}
	// A commit can hold what the working tree no longer does.
	for _, commit := range changes.History.Commits {
		for _, path := range commit.Files {
			if rank := sensitivity(string(path)); rank >= 0 && !flagged[path] && !commit.Fetched {
				flagged[path] = true
				attend("file", path, fmt.Sprintf("in commit %.7s; %s", commit.ID, sensitiveFiles[rank].why), rank)
			}
		}
	}
	for _, path := range changes.Unread {
		attend("unread", path, "could not be read, so it was not examined", rankUnread)
	}
	if problem := repo.History.Problem; problem != "" {
		attend("unread", ".git", "commits were not examined; "+problem, rankUnread)
	}
	for _, path := range changes.Removed {
		repo.Removed = append(repo.Removed, redactPath(path))
	}
}

func newFile(f *tree.Change) File {
	file := File{
		Path: redactPath(f.Path), Status: status(f), Lines: f.Lines,
		Ignored: f.Ignored, HiddenBy: redactPath(f.HiddenBy), change: f,
	}
	if f.Partner != "" {
		file.Status, file.From = Renamed, redactPath(f.Partner)
	}
	if f.Before.Exists() {
		file.OldMode = fmt.Sprintf("%o", f.Before.Mode)
	}
	if f.After.Exists() {
		file.NewMode = fmt.Sprintf("%o", f.After.Mode)
	}
	return file
}

func redactHistory(h tree.History) tree.History {
	h.Before.Branch = redact.Text(h.Before.Branch)
	h.After.Branch = redact.Text(h.After.Branch)
	h.Problem = redact.Text(h.Problem)
	h.Refs, h.Commits = slices.Clone(h.Refs), slices.Clone(h.Commits)
	for i := range h.Refs {
		h.Refs[i].Name = redact.Text(h.Refs[i].Name)
	}
	for i := range h.Commits {
		commit := &h.Commits[i]
		commit.Files = slices.Clone(commit.Files)
		for j, path := range commit.Files {
			commit.Files[j] = redactPath(path)
		}
	}
	return h
}
