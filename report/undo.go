package report

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"cplt/policy/display"
	"cplt/report/tree"
)

// Undo is a planned undo of a session.
type Undo struct {
	of    *Report
	plans []*tree.Plan
	later int // Newer sessions of the project that took no baseline.
}

// PlanUndo changes nothing. With no ID, it takes the project's last session that has a baseline.
func (a Archive) PlanUndo(id string) (*Undo, error) {
	u := &Undo{}
	if id == "" {
		for header := range a.covering {
			if header.Baseline {
				id = header.ID
				break
			}
			u.later++
		}
	}
	var err error
	switch u.of, err = a.Open(id); {
	case err != nil:
		return nil, err
	case u.of.State == Running:
		return nil, fmt.Errorf("session %s is still running: end it first", u.of.ID)
	case !u.of.Baseline:
		return nil, fmt.Errorf("session %s took no baseline, so it cannot be undone: next time, use cplt exec --report",
			u.of.ID)
	case len(u.of.changes) == 0:
		return nil, fmt.Errorf("the undo data of session %s is missing from %s", u.of.ID, a.dataDir(u.of.ID))
	}
	for _, changes := range u.of.changes {
		u.plans = append(u.plans, changes.Plan())
	}
	return u, nil
}

// Empty reports whether there is nothing to put back.
func (u *Undo) Empty() bool {
	return !slices.ContainsFunc(u.plans, func(p *tree.Plan) bool { return len(p.Steps)+p.FolderSteps() > 0 })
}

const previewFiles = 40

// Preview writes what Apply would do, and what it cannot.
func (u *Undo) Preview(w io.Writer, style Style) error {
	s, o := newScreen(w, style), &outline{Report: u.of, full: style.Full}
	started := u.of.Started.Local().Format("2 Jan 15:04")
	s.line(s.paint(bold, "Undo of "+display.Text(u.of.ID)) + s.paint(dim, ", started "+started))
	s.line(s.paint(dim, shorten(display.Text(u.of.commandLine()), s.Width)))
	if u.later > 0 {
		note := fmt.Sprintf("It is the last session with a baseline; %s came after it.", count(u.later, "run"))
		s.wrapped("", yellow, note)
	}
	if overlap := u.of.archive.overlapping(u.of); len(overlap) > 0 {
		s.wrapped("", yellow, fmt.Sprintf(
			"Another session ran here meanwhile, and what it changed then is undone too: %s.",
			display.Some(overlap, 2)))
	}
	var left []row
	for _, p := range u.plans {
		var rows []row
		for _, step := range p.Steps {
			verb := "restore"
			if !step.Before.Exists() {
				verb = "remove"
			}
			rows = append(rows, row{label: verb, text: string(redactPath(step.Path))})
		}
		slices.SortStableFunc(rows, func(a, b row) int { return strings.Compare(b.label, a.label) })
		rows = o.cut(rows, previewFiles, "files")
		if p.FolderSteps() > 0 {
			rows = append(rows, row{label: "put back", text: count(p.FolderSteps(), "folder")})
		}
		o.add(section{title: display.Tilde(u.of.archive.Home, string(p.Root)), rows: rows})
		left = append(left, u.leftRows(p, p.Left)...)
	}
	o.add(section{title: "Left alone", tone: urgent, rows: o.cut(left, previewFiles, "files")})
	o.add(section{title: "Cannot be undone", tone: urgent, rows: u.beyond(o)})
	s.sections(o.sections)
	s.line("")
	return s.Flush()
}

func (u *Undo) leftRows(p *tree.Plan, left []tree.Left) (rows []row) {
	for _, l := range left {
		rows = append(rows, row{label: "!", text: u.of.short(p.Root, redactPath(l.Path)), note: l.Why})
	}
	return rows
}

// beyond lists what lies outside the working trees.
func (u *Undo) beyond(o *outline) (rows []row) {
	for _, repo := range u.of.Repos {
		where := display.Tilde(u.of.archive.Home, string(repo.Root))
		if !repo.Examined {
			rows = append(rows, row{label: "!", text: where, note: "was not examined"})
			continue
		}
		for _, path := range repo.changes.Unread {
			rows = append(rows, row{
				label: "!", text: u.of.short(repo.Root, redactPath(path)), note: "was not examined",
			})
		}
		for _, g := range repo.Pushes {
			rows = append(rows, pushRow(g))
		}
		for _, g := range repo.Created {
			rows = append(rows, row{label: "opened", text: g.Subject, url: g.URL})
		}
		if h := repo.changes.History; h.Before != h.After || len(h.Refs) > 0 {
			rows = append(rows, historyRow(where, repo.Root == tree.Path(u.of.archive.Project), h))
		}
		if len(repo.Removed) > 0 {
			rows = append(rows, row{
				label: "removed", text: display.Some(names(repo.Removed), o.limit(shortInline)), tail: "ignored by git",
			})
		}
	}
	return append(rows, row{label: "ignored", text: "Ignored files, such as build output, stay. So does git's index."})
}

// historyRow says that commits stay, and how the user can go back. Undo leaves git's folder alone, since writing
// there from outside would follow the agent's symlinks.
func historyRow(where string, here bool, h tree.History) row {
	r := row{label: "commits", text: "Commits and branches in " + where + " stay."}
	if h.Before == h.After || h.Before.Commit == "" {
		return r
	}
	git := "git"
	if !here {
		git = display.Shell("git", "-C", where)
	}
	r.note = "To return to " + headName(h.Before) + " as at launch, without touching the files:"
	switch r.fix = fmt.Sprintf("%s reset %.12s", git, h.Before.Commit); h.Before.Branch {
	case h.After.Branch:
	case "":
		r.fix = git + " update-ref --no-deref HEAD HEAD && " + r.fix
	default:
		r.fix = git + " symbolic-ref HEAD " + display.Shell("refs/heads/"+h.Before.Branch) + " && " + r.fix
	}
	return r
}

// Apply carries the undo out as a session of its own, and writes how it went.
// It is an error when a step failed; the others are done all the same.
func (u *Undo) Apply(w io.Writer, style Style) error {
	header := u.of.Header
	header.Agent = ""
	header.Command = []string{"cplt", "undo", u.of.ID}
	header.Undoes = u.of.ID
	session, err := u.of.archive.create(header)
	if err != nil {
		return err
	}
	foreseen := make([]int, len(u.plans))
	for i, p := range u.plans {
		foreseen[i] = len(p.Left)
	}
	dir := u.of.archive.dataDir(session.ID)
	if err := tree.Undo(u.plans, dir); err != nil {
		session.log.file.Close()
		_, _ = os.Remove(session.log.file.Name()), os.RemoveAll(dir)
		return fmt.Errorf("nothing was changed, because the present files could not be saved first: %w", err)
	}
	s, done := newScreen(w, style), 0
	var failed, folders []row
	for i, p := range u.plans {
		done, failed = done+len(p.Steps), append(failed, u.leftRows(p, p.Left[foreseen[i]:])...)
		folders = append(folders, u.leftRows(p, p.LeftFolders)...)
	}
	redo := s.paint(cyan, "cplt undo "+session.ID)
	s.line(fmt.Sprintf("Put back %s. To take that back: %s", count(done, "file"), redo))
	if rows := (&outline{full: style.Full}).cut(slices.Concat(failed, folders), previewFiles, "paths"); len(rows) > 0 {
		s.sections([]section{{title: "Not put back", tone: urgent, rows: rows}})
	}
	if len(failed) > 0 {
		err = fmt.Errorf("%s could not be put back: clear the way, then run cplt undo %s",
			count(len(failed), "file"), u.of.ID)
	}
	return errors.Join(err, s.Flush(), session.End(min(len(failed), 1)))
}
