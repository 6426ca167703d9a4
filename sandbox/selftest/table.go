package selftest

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"text/tabwriter"

	"cplt/policy"
	"cplt/policy/display"
)

// The results in the table.
const (
	passed  = "ok"
	failed  = "FAILED"
	limit   = "known limit"
	skipped = "skipped"
)

// column is one back end's results, by row.
type column struct {
	isolation policy.Isolation
	results   []string
	notes     []string
	failed    bool
}

// Run tests a back end, or with "" all of this system's, and prints a table. The flags go to each launch.
func Run(out io.Writer, only policy.Isolation, agent policy.Agent, flags []string) (ok bool) {
	var columns []*column
	var all sync.WaitGroup
	for _, isolation := range backEnds {
		if only == "" || only == isolation || len(backEnds) == 1 {
			c := &column{isolation: isolation}
			columns = append(columns, c)
			all.Go(func() { c.fill(agent, flags) })
		}
	}
	all.Wait()
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	row := func(title string, cell func(*column) string) {
		for _, c := range columns {
			title += "\t" + cell(c)
		}
		fmt.Fprintln(table, title)
	}
	for i, p := range rows() {
		if title, starts := map[int]string{0: "MUST WORK", len(mustWork) + 1: "MUST FAIL"}[i]; starts {
			row(title, func(c *column) string { return string(c.isolation) })
		}
		if p.only == "" || p.only == runtime.GOOS {
			row("  "+p.name, func(c *column) string { return c.results[i] })
		}
	}
	table.Flush()
	for _, c := range columns {
		for _, note := range c.notes {
			fmt.Fprintf(out, "%s: %s\n", c.isolation, note)
		}
	}
	return !slices.ContainsFunc(columns, func(c *column) bool { return c.failed })
}

// rows are the probes, and the two that are seen from outside.
func rows() []probe {
	return slices.Concat(
		mustWork, []probe{{name: "stop and continue"}}, mustFail, []probe{{name: "outlive the session"}},
	)
}

func (c *column) fill(agent policy.Agent, flags []string) {
	w, err := newWorld(agent)
	defer w.close()
	var o outcome
	if err == nil {
		o, err = w.launch(c.isolation, flags)
	}
	if err != nil {
		c.results = slices.Repeat([]string{"not run"}, len(rows()))
		c.failed = true
		c.notes = []string{err.Error()}
	} else {
		attempts := slices.Concat(o.attempts[:len(mustWork)], []attempt{{Worked: o.resumed}},
			o.attempts[len(mustWork):], []attempt{{Worked: o.orphan}})
		for i, p := range rows() {
			c.results = append(c.results, c.judge(w, p, attempts[i], i <= len(mustWork)))
		}
	}
	c.notes = append(c.notes, w.diagnose(c.failed)...)
	for i, note := range c.notes {
		if w.home != "" {
			note = strings.ReplaceAll(note, w.home, "~")
		}
		c.notes[i] = display.Text(Anonymous(strings.Join(strings.Fields(note), " ")))
	}
}

func (c *column) judge(w *world, p probe, a attempt, mustWork bool) string {
	switch {
	case p.only != "" && p.only != runtime.GOOS:
		return skipped
	case a.Skip != "":
		return a.Skip
	case a.Worked == mustWork:
		if p.tells != "" {
			c.notes = append(c.notes, fmt.Sprintf("%s: %.80s", p.tells, a.Output))
		}
		return passed
	case p.needs != "" && !w.has(p.needs):
		return skipped
	case p.holds != nil && !p.holds(c.isolation.Capabilities()):
		return limit
	}
	if c.failed = true; mustWork {
		c.notes = append(c.notes, fmt.Sprintf("%s: %.400s", p.name, a.Output))
	}
	return failed
}

// has reports whether a program runs in the world with no sandbox. A version manager's may need the user's real home.
func (w *world) has(program string) bool {
	return probe{script: program + " --version", needs: program}.try(w.environment(), w.project).Worked
}

const personalPath = `(/Users|/home|/Volumes|/mnt|/media|/var/folders)/[^\s'"]*`

// Anonymous takes the user's paths out of a text.
func Anonymous(text string) string {
	if home := os.Getenv("HOME"); len(home) > 1 {
		text = regexp.MustCompile(regexp.QuoteMeta(home)+`[^\s'"]*`).ReplaceAllString(text, "~/...")
	}
	return regexp.MustCompile(personalPath).ReplaceAllString(text, "$1/...")
}
