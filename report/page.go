package report

import (
	"bufio"
	_ "embed"
	"fmt"
	"html"
	"io"
	"strings"
	"time"

	"cplt/policy/display"
	"cplt/report/redact"
	"cplt/report/tree"
)

//go:embed page.css
var pageStyle string

// What a page holds, so that a browser opens it at once.
const (
	pagePatch     = 200 << 10
	pagePatches   = 2 << 20 // For each repository.
	pageRows      = 5000    // For each section.
	pageEvents    = 5000    // The routine ones, and again the others.
	pageOpenDiffs = 5       // With no more files than this, the diffs start unfolded.
)

// page writes HTML. It stands in for html/template, whose start-up every launch would pay for.
type page struct{ *bufio.Writer }

// put escapes every argument.
func (p page) put(format string, texts ...string) {
	args := make([]any, len(texts))
	for i, text := range texts {
		args[i] = html.EscapeString(display.Text(text))
	}
	fmt.Fprintf(p, format, args...)
}

// putIf is put for an element that is left out when it would be empty.
func (p page) putIf(format, text string) {
	if text != "" {
		p.put(format, text)
	}
}

// HTML writes the report as one page that loads nothing and runs no script.
func (r *Report) HTML(w io.Writer) error {
	events, err := r.events()
	if err != nil {
		return err
	}
	p := page{bufio.NewWriter(w)}
	p.put(
		`<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">`+
			`<title>cplt session %s</title>`,
		r.ID)
	fmt.Fprintf(p, "<style>%s</style>\n", pageStyle)
	p.put(`<header><p>cplt session %s · %s</p><h1>%s</h1><code>%s</code></header><main>`,
		r.ID, r.Started.Local().Format("2 Jan 2006 15:04 MST"), r.headline(), clip(r.commandLine(), 300))
	patches := map[*tree.Change]string{}
	for _, changes := range r.changes {
		byPath := changes.Patches(pagePatch, pagePatches)
		for _, f := range changes.Files {
			patches[f] = byPath[f.Path]
		}
	}
	for _, s := range r.outline(true).sections {
		p.section(s, patches)
	}
	p.timeline(events)
	p.put("</main><footer>")
	for _, note := range r.Notes {
		p.put("<p>%s</p>", note)
	}
	p.put("</footer></html>\n")
	return p.Flush()
}

func (p page) section(s section, patches map[*tree.Change]string) {
	p.put("\n"+`<section class="%s"><h2>%s`,
		[...]string{neutral: "", urgent: "urgent", refused: "refused"}[s.tone], s.title)
	if s.folder != "" {
		p.put(" <small>%s: %s</small>", s.folder, s.totals)
	}
	p.put("</h2>")
	files := 0
	for _, r := range s.rows {
		if r.file != nil {
			files++
		}
	}
	shown := 0
	for _, r := range s.rows {
		if r.file == nil {
			p.row(r)
		} else if shown++; shown <= pageRows {
			p.file(r, patches[r.file.change], files <= pageOpenDiffs)
		} else if shown == files {
			p.row(row{text: fmt.Sprintf("… and %d more files", files-pageRows)})
		}
	}
	p.put("</section>")
}

func (p page) row(r row) {
	p.put("\n"+`<div class="row"><b data-label="%s">%s</b><div><code>%s</code>`, r.label, r.label, r.text)
	if isWebURL(r.url) {
		p.put(` <a href="%s" rel="noreferrer">%s</a>`, r.url, r.url)
	} else {
		p.putIf(" <code>%s</code>", r.url)
	}
	p.putIf("<p>%s</p>", r.note)
	p.putIf("<kbd>%s</kbd>", r.fix)
	p.put("</div><span>%s</span></div>", r.tail)
}

func (p page) file(r row, patch string, open bool) {
	switch lines := r.file.Lines; {
	case r.file.change.Withheld:
		r.note = "A secret or denied file: its content is not shown."
	case patch == "" && lines.Added+lines.Removed > 0:
		r.note = "The page has no room for more diffs."
	}
	if patch == "" {
		p.row(r)
		return
	}
	p.put("<details%s><summary>", map[bool]string{true: " open"}[open])
	p.row(r)
	p.put("</summary><pre>")
	for line := range strings.Lines(redact.Text(patch)) {
		class := map[byte]string{'+': "add", '-': "del", '@': "hunk"}[line[0]]
		p.put(`<span class="%s">%s</span>`, class, strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    "))
	}
	p.put("</pre></details>")
}

func (p page) timeline(events []Group) {
	events = notable(events)
	if len(events) == 0 {
		return
	}
	p.put("\n" + `<section class="timeline"><h2>Timeline</h2>`)
	shown, left := map[[2]bool]int{}, 0
	for _, e := range events {
		class := [2]bool{forgeable(e.Event), objected(e.Event)}
		shown[class]++
		if shown[class] > pageEvents {
			left++
			continue
		}
		p.put("\n"+`<div class="row"><time>%s</time><b data-label="%s">%s</b><code>%s</code></div>`,
			e.Time.Local().Format(time.TimeOnly), e.label(), e.label(), e.describe())
	}
	if left > 0 {
		p.row(row{text: fmt.Sprintf("… and %d more: see cplt report --json", left)})
	}
	p.put("</section>")
}
