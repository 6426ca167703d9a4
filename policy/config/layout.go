package config

import (
	"bytes"
	"strings"

	"cplt/policy/display"
)

// insert adds a pair after the last one of its table, or under a new header.
func (e *Editor) insert(name, value, comment string) error {
	parent := table(name)
	var last *entry
	for i := range e.entries {
		switch candidate := &e.entries[i]; {
		case candidate.kind == inlineEntry && below(name, candidate.name):
			last = candidate
		case candidate.inline || candidate.kind == recordEntry:
		case candidate.kind == headerEntry:
			if candidate.name == parent {
				last = candidate
			}
		case below(candidate.name, parent) && (candidate.within == "" || below(name, candidate.within)):
			last = candidate
		}
	}
	if last == nil {
		return e.appendBlock("[" + parent + "]\n" + commentLines(comment) + leaf(name) + " = " + value + "\n")
	}
	if last.kind == inlineEntry && below(name, last.name) {
		pair := " " + name[len(last.name)+1:] + " = " + value
		if len(bytes.TrimSpace(e.text[last.value+1:last.end-1])) > 0 {
			pair += ","
		}
		return e.splice(span{last.value + 1, last.value + 1}, pair)
	}
	within := last.within
	if last.kind == headerEntry {
		within = last.name
	}
	return e.insertLines(last.end,
		commentLines(comment)+e.indent(last.start)+strings.TrimPrefix(name, within+".")+" = "+value+"\n")
}

func below(name, table string) bool { return strings.HasPrefix(name, table+".") }

// extend adds an element to a list, on a line of its own if the last one has that.
func (e *Editor) extend(list entry, value string) error {
	if list.kind == scalarEntry {
		return e.splice(span{list.value, list.end}, "["+string(e.text[list.value:list.end])+", "+value+"]")
	}
	if len(list.items) == 0 {
		return e.splice(span{list.value + 1, list.value + 1}, value)
	}
	last := list.items[len(list.items)-1]
	if !e.startsLine(last.start) || lineEnd(e.text, last.end) >= list.end {
		return e.splice(span{last.end, last.end}, ", "+value)
	}
	if !bytes.HasPrefix(bytes.TrimSpace(e.text[last.end:]), []byte(",")) {
		if err := e.splice(span{last.end, last.end}, ","); err != nil {
			return err
		}
	}
	return e.insertLines(last.end, e.indent(last.start)+value+",\n")
}

// remove cuts out a pair or an element with its comma, and its line if nothing else is left there.
// Comments inside it move above it.
func (e *Editor) remove(at span) error {
	comments := commentsIn(e.text[at.start:at.end])
	before := bytes.TrimRight(e.text[:at.start], " \t")
	if after, ok := bytes.CutPrefix(bytes.TrimLeft(e.text[at.end:], " \t\r\n"), []byte(",")); ok {
		at.end = len(e.text) - len(bytes.TrimLeft(after, " \t"))
	} else if bytes.HasSuffix(before, []byte(",")) {
		at.start = len(before) - 1
	} else if e.startsLine(at.start) {
		at.end = len(e.text) - len(bytes.TrimLeft(e.text[at.end:], " \t"))
	}
	if end := lineEnd(e.text, at.end); e.startsLine(at.start) && len(bytes.TrimSpace(e.text[at.end:end])) == 0 {
		at = span{lineStart(e.text, at.start), end}
	}
	start := lineStart(e.text, at.start)
	return e.splice(span{start, at.end}, comments+string(e.text[start:at.start]))
}

// insertLines adds whole lines below the line that holds the offset.
func (e *Editor) insertLines(offset int, lines string) error {
	end := lineEnd(e.text, offset)
	if end > 0 && e.text[end-1] != '\n' {
		lines = "\n" + lines
	}
	return e.splice(span{end, end}, lines)
}

// appendBlock adds lines at the end, after a blank one.
func (e *Editor) appendBlock(lines string) error {
	if len(e.text) > 0 && !bytes.HasSuffix(e.text, []byte(e.newline+e.newline)) {
		lines = "\n" + lines
	}
	return e.insertLines(len(e.text), lines)
}

func (e *Editor) indent(offset int) string {
	line := e.text[lineStart(e.text, offset):]
	return string(line[:len(line)-len(bytes.TrimLeft(line, " \t"))])
}

func (e *Editor) startsLine(offset int) bool {
	return lineStart(e.text, offset)+len(e.indent(offset)) >= offset
}

func commentLines(comment string) string {
	var b strings.Builder
	for line := range strings.Lines(comment) {
		b.WriteString(strings.TrimSpace("# "+display.Text(strings.TrimSuffix(line, "\n"))) + "\n")
	}
	return b.String()
}
