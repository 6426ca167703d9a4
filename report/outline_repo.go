package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"cplt/policy/display"
	"cplt/report/tree"
)

func (o *outline) repo(repo *Repo) section {
	s := section{title: repo.Name, folder: display.Tilde(o.archive.Home, string(repo.Root)), totals: o.totals(repo)}
	// Many repositories share the screen.
	s.rows = o.cut(fileRows(repo, o.full), max(2, 2*shortFiles/(len(o.Repos)+1)), "files")
	if len(repo.Removed) > 0 {
		s.rows = append(s.rows, row{
			label: "removed", text: display.Some(names(repo.Removed), o.limit(shortInline)), tail: "ignored by git",
		})
	}
	s.rows = append(s.rows, o.history(repo.History)...)
	var pushes, created []row
	for _, g := range repo.Pushes {
		pushes = append(pushes, pushRow(g))
	}
	for _, g := range repo.Created {
		created = append(created, row{label: "opened", text: g.Subject, url: g.URL})
	}
	slices.SortStableFunc(repo.Commands, mostFirst)
	s.rows = slices.Concat(s.rows, o.cut(pushes, shortList, "pushes"), o.cut(created, shortInline, "opened"),
		o.inline("packages", repo.Packages), o.inline("commands", repo.Commands))
	return s
}

func pushRow(g *Group) row {
	return row{
		label: "pushed", text: cmp.Or(strings.TrimPrefix(g.Detail, "refs/heads/"), g.Subject),
		tail: times(g.Count), url: g.URL,
	}
}

func names(paths []tree.Path) []string {
	list := make([]string, len(paths))
	for i, path := range paths {
		list[i] = string(path)
	}
	return list
}

func (o *outline) totals(repo *Repo) string {
	switch {
	case !repo.Examined && o.State == Running:
		return "files not examined yet"
	case !repo.Examined && !o.Baseline:
		return "files not examined (exec needs --report)"
	case !repo.Examined:
		return "writable, but not examined"
	case len(repo.Files) == 0 && len(repo.changes.Unread) > 0:
		return "partly examined"
	case len(repo.Files) == 0 && !repo.changes.Empty():
		return "files as at launch"
	case len(repo.Files) == 0:
		return "no files changed"
	}
	var sum tree.Lines
	for _, f := range repo.Files {
		sum.Added, sum.Removed = sum.Added+f.Lines.Added, sum.Removed+f.Lines.Removed
	}
	return fmt.Sprintf("%s changed, +%d -%d", count(len(repo.Files), "file"), sum.Added, sum.Removed)
}

// fileRows folds a newly ignored folder of many files, such as node_modules, into one row.
func fileRows(repo *Repo, full bool) (rows []row) {
	hidden := map[tree.Path]int{}
	for _, f := range repo.Files {
		hidden[f.HiddenBy]++
	}
	folded := map[tree.Path]bool{}
	for i := range repo.Files {
		switch f := &repo.Files[i]; {
		case f.HiddenBy == "" || hidden[f.HiddenBy] <= tree.BulkHidden || f.Lines.Counted:
			rows = append(rows, fileRow(f))
		case !folded[f.HiddenBy]:
			folded[f.HiddenBy] = true
			rows = append(rows, row{
				label: "A", text: string(f.HiddenBy), tail: count(hidden[f.HiddenBy], "file") + ", now ignored",
			})
		}
	}
	if !full && len(rows) > shortFiles {
		size := func(r row) int {
			if r.file == nil {
				return 1 << 30
			}
			return r.file.Lines.Added + r.file.Lines.Removed
		}
		slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(size(b), size(a)) })
	}
	return rows
}

func fileRow(f *File) row {
	r := row{label: strings.ToUpper(string(f.Status[:1])), text: string(f.Path), file: f}
	if f.From != "" {
		r.text = string(f.From) + " → " + r.text
	}
	var tail []string
	switch was, is := f.change.Before, f.change.After; {
	case is.IsLink():
		tail = append(tail, "symlink")
	case was.Exists() && is.Exists() && !was.IsLink() && was.Perm() != is.Perm():
		tail = append(tail, fmt.Sprintf("mode %o → %o", was.Perm(), is.Perm()))
	}
	switch {
	case f.change.Later:
		tail = append(tail, "after the kill")
	case f.Ignored:
		tail = append(tail, "ignored")
	case f.HiddenBy != "":
		tail = append(tail, "now ignored")
	}
	switch {
	case f.Lines.Binary:
		tail = append(tail, "binary")
	case !f.Lines.Counted:
		tail = append(tail, "lines not counted")
	case f.Lines.Added+f.Lines.Removed > 0 || len(tail) == 0:
		tail = append(tail, fmt.Sprintf("+%d -%d", f.Lines.Added, f.Lines.Removed))
	}
	r.tail = strings.Join(tail, ", ")
	return r
}

func (o *outline) history(h tree.History) []row {
	var commits, refs []row
	fetched := 0
	for _, c := range h.Commits {
		if c.Fetched {
			fetched++
			continue
		}
		r := row{label: "commit", text: fmt.Sprintf("%.7s %s", c.ID, c.Subject), tail: count(len(c.Files), "file")}
		if o.full {
			r.note = display.Some(names(c.Files), 20)
		}
		commits = append(commits, r)
	}
	commits = o.cut(commits, shortList, "commits")
	if fetched > 0 {
		commits = append(commits, row{label: "pulled", text: count(fetched, "commit")})
	}
	if len(h.Commits) == tree.CommitLimit {
		commits = append(commits, row{text: "… and older commits, which were not examined", more: true})
	}
	if h.Before.Branch != h.After.Branch || h.After.Branch == "" && h.Before.Commit != h.After.Commit {
		refs = append(refs, row{label: "branch", text: headName(h.Before) + " → " + headName(h.After)})
	}
	for _, move := range h.Refs {
		name, isBranch := strings.CutPrefix(move.Name, "refs/heads/")
		r := row{label: "branch", text: strings.TrimPrefix(name, "refs/")}
		if !isBranch {
			r.label = "ref"
		}
		switch {
		case move.To == "":
			r.tail = fmt.Sprintf("deleted, was %.7s", move.From)
		case move.Rewritten:
			r.tail = fmt.Sprintf("rewritten, was %.7s", move.From)
		case isBranch && name == h.After.Branch && (len(h.Commits) > 0 || move.From == ""):
			continue // Told by its commits.
		case move.From == "":
			r.tail = "new"
		default:
			r.tail = fmt.Sprintf("moved, was %.7s", move.From)
		}
		if move.To == "" || move.Rewritten {
			refs = slices.Insert(refs, 0, r)
		} else {
			refs = append(refs, r)
		}
	}
	return append(commits, o.cut(refs, shortList, "refs")...)
}

func headName(h tree.Head) string {
	return cmp.Or(h.Branch, h.Commit[:min(7, len(h.Commit))], "no commit")
}
