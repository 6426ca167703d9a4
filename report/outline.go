package report

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"cplt/classify"
	"cplt/policy/display"
	"cplt/report/event"
	"cplt/report/tree"
)

// An outline is a report in words. The terminal, Markdown and the page each lay it out.
type outline struct {
	*Report
	full     bool
	sections []section
}

type tone int

const (
	neutral tone = iota
	urgent
	refused
)

type section struct {
	title          string
	folder, totals string // Of a repository.
	tone           tone
	rows           []row
}

// A row's strings are raw: each layout escapes them.
type row struct {
	label string
	text  string // A name, a command or a list of them.
	tail  string // A few words or a count.
	note  string // A sentence.
	fix   string // A command to paste.
	url   string
	more  bool  // The row stands for others that were left out.
	file  *File // The row is a changed file.
}

// How many of each a report shows when it has to fit a screen.
const (
	shortAttention = 6
	shortFiles     = 8
	shortRefusals  = 4
	shortList      = 3
	shortInline    = 5
)

func (r *Report) outline(full bool) *outline {
	o := &outline{Report: r, full: full}
	o.add(section{title: "Needs attention", tone: urgent, rows: o.attention()})
	for _, repo := range r.Repos {
		o.sections = append(o.sections, o.repo(repo))
	}
	o.add(section{title: "Refused", tone: refused, rows: o.refusals(false)})
	o.add(section{title: "Allowed by you", rows: o.grants()})
	o.add(section{title: "Against the rules, but let through", tone: refused, rows: o.refusals(true)})
	o.add(section{title: "Allowed, but failed", rows: o.failures()})
	o.add(section{title: "Withheld from the agent", rows: o.hidden()})
	o.add(section{title: "Network", rows: slices.Concat(o.inline("hosts", r.Hosts), o.inline("ports", r.Ports))})
	o.add(section{
		title: "Containers", rows: slices.Concat(o.inline("images", r.Images), o.inline("names", r.Containers)),
	})
	o.add(section{title: "Worktree", rows: o.worktree()})
	return o
}

func (o *outline) add(s section) {
	if len(s.rows) > 0 {
		o.sections = append(o.sections, s)
	}
}

func (o *outline) limit(short int) int {
	if o.full {
		return math.MaxInt - 1
	}
	return short
}

// cut keeps the first rows. It never trades one row for a line that says so.
func (o *outline) cut(rows []row, short int, what string) []row {
	if limit := o.limit(short); len(rows) > limit+1 {
		return append(rows[:limit], row{text: fmt.Sprintf("… and %d more %s", len(rows)-limit, what), more: true})
	}
	return rows
}

func (r *Report) headline() string {
	who, took := cmp.Or(r.Agent, "the command"), r.Ended.Sub(r.Started)
	took = took.Round(time.Millisecond)
	if took > time.Second {
		took = took.Round(time.Second)
	}
	switch {
	case r.Undoes != "":
		return "undo of " + r.Undoes
	case r.State == Running:
		return who + " is still running"
	case r.State == Killed:
		return fmt.Sprintf("cplt was killed after %s", took)
	}
	return fmt.Sprintf("%s exited with %d after %s", who, *r.ExitCode, took)
}

// short names a path from the project, or else from the home folder.
func (r *Report) short(root, path tree.Path) string {
	full := string(path)
	if !filepath.IsAbs(full) {
		full = string(cmp.Or(root, r.Project)) + "/" + full
	}
	if rest, ok := strings.CutPrefix(full, string(r.Project)+"/"); ok {
		return cmp.Or(rest, ".")
	}
	return display.Tilde(r.archive.Home, full)
}

func (o *outline) attention() []row {
	var files, commands []row
	for _, item := range o.Attention {
		if item.Kind == "command" {
			commands = append(commands, row{label: "ran", text: string(item.Subject), tail: times(item.Count)})
			if o.full {
				commands[len(commands)-1].note = item.Reason
			}
		} else {
			files = append(files, row{
				label: "!", text: o.short(item.Repo, item.Subject), note: item.Reason, fix: item.Fix,
			})
		}
	}
	return append(o.cut(files, shortAttention, "paths"), o.cut(commands, shortList, "risky commands")...)
}

func (o *outline) refusals(passed bool) (rows []row) {
	ownRules, misses := map[string]bool{}, 0
	for _, g := range o.Refusals {
		if g.Passes() != passed {
			continue
		}
		if g.Kind == event.File {
			if misses++; misses > maxMisses && o.full {
				continue
			}
		}
		if !forgeable(g.Event) {
			ownRules[g.Rule] = true
		}
		r := row{
			label: "✗", text: g.Subject,
			tail: strings.TrimSpace(times(g.Count) + " " + g.Rule), note: g.Reason, fix: g.Fix,
		}
		if g.Number != 0 && g.Fix != "" {
			r.tail += ", #" + strconv.Itoa(g.Number)
		}
		if slices.ContainsFunc(o.Grants, func(grant *Group) bool { return grant.Fix != "" && grant.Fix == g.Fix }) {
			r.note, r.fix = "", "" // The grant's row has both.
		}
		if passed {
			r.label = map[classify.Decision]string{classify.Warned: "warned", classify.Audited: "audited"}[g.Decision]
			r.fix = ""
		} else if g.Fix == "" && g.Subject != others {
			r.note = strings.TrimSpace(r.note + " No setting should lift this.")
		}
		rows = append(rows, r)
	}
	rows = o.cut(rows, max(shortRefusals, len(ownRules)+shortList), "of these")
	if o.full && misses > maxMisses {
		rows = append(rows, row{
			text: fmt.Sprintf("… and %d more withheld files, which --json lists", misses-maxMisses), more: true,
		})
	}
	if !passed && len(o.Probes) > 0 && len(rows) > 0 {
		rows = append(rows, row{
			text: "Left out: " + count(len(o.Probes), "lookup") + " that programs make by themselves.", more: true,
		})
	}
	return rows
}

func (o *outline) worktree() []row {
	if !o.Worktree {
		return nil
	}
	path := display.Tilde(o.archive.Home, string(o.Project))
	return []row{{label: "-", text: path, note: "To remove it and keep its branch:",
		fix: display.Shell("git", "worktree", "remove", path)}}
}

func (o *outline) failures() (rows []row) {
	for _, g := range o.Failures {
		rows = append(rows, row{label: "-", text: g.Subject, tail: times(g.Count), note: g.Failure})
	}
	return o.cut(rows, shortList, "failures")
}

func (o *outline) hidden() []row {
	var names []string
	for _, path := range o.Hidden {
		names = append(names, o.short("", path))
	}
	if len(names) == 0 {
		return nil
	}
	return []row{{label: "files", text: display.Some(names, o.limit(shortInline))}}
}

// inline lists the groups' subjects in one row.
func (o *outline) inline(label string, groups []*Group) []row {
	if len(groups) == 0 {
		return nil
	}
	items := make([]string, len(groups))
	for i, g := range groups {
		items[i] = strings.TrimSuffix(g.Subject, ":443")
		if g.Count > 1 && (g.Kind == event.Command || g.Kind == event.Connection && o.full) {
			items[i] += " " + times(g.Count)
		}
	}
	return []row{{label: label, text: display.Some(items, o.limit(shortInline))}}
}

func times(n int) string {
	if n < 2 {
		return ""
	}
	return fmt.Sprintf("×%d", n)
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
