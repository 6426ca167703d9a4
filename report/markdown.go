package report

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"cplt/policy/display"
)

// markdownRows bounds each section, since GitHub takes 65,536 characters in a comment.
const markdownRows = 100

// Markdown writes the report for a pull request. Names and commands go in code
// spans, where they can neither mention anyone nor become links.
func (r *Report) Markdown(w io.Writer) error {
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, "## cplt session %s\n\n%s.\n", codeSpan(r.ID), prose(r.headline()))
	for _, s := range r.outline(true).sections {
		fmt.Fprintf(out, "\n### %s\n\n", prose(s.title))
		if s.totals != "" {
			fmt.Fprintf(out, "%s\n\n", s.totals)
		}
		files := 0
		for _, row := range s.rows {
			if row.file != nil || row.label == "commit" || s.tone != neutral {
				files++
				if files > markdownRows {
					continue
				}
			}
			markdownRow(out, row)
		}
		if files > markdownRows {
			fmt.Fprintf(out, "- … and %d more\n", files-markdownRows)
		}
	}
	for _, note := range r.Notes {
		fmt.Fprintf(out, "\n_%s_\n", prose(note))
	}
	return out.Flush()
}

func markdownRow(out io.Writer, r row) {
	parts := []string{"-", prose(r.label), codeSpan(r.text)}
	if r.tail != "" {
		parts = append(parts, "("+prose(r.tail)+")")
	}
	if isWebURL(r.url) {
		parts = append(parts, "<"+r.url+">")
	} else if r.url != "" {
		parts = append(parts, codeSpan(r.url))
	}
	if r.note != "" {
		parts = append(parts, prose(r.note))
	}
	if r.fix != "" {
		parts = append(parts, codeSpan(r.fix))
	}
	fmt.Fprintln(out, strings.Join(parts, " "))
}

func isWebURL(url string) bool {
	return strings.HasPrefix(url, "https://") && display.Text(url) == url && !strings.ContainsAny(url, " <>")
}

func codeSpan(text string) string {
	text, fence := display.Text(text), "`"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	if len(fence) > 1 || text == "" {
		text = " " + text + " "
	}
	return fence + text + fence
}

// prose puts each word that Markdown or GitHub would act on in a code span.
func prose(text string) string {
	words := strings.Fields(display.Text(text))
	for i, word := range words {
		if strings.ContainsAny(word, "\\`*_[]<>&|~@#$") ||
			strings.Contains(word, "://") || strings.Contains(word, "www.") {
			words[i] = codeSpan(word)
		}
	}
	return strings.Join(words, " ")
}
