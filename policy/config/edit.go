package config

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"cplt/policy"
)

// Editor changes the text of a config file in place, so that comments, order and layout stay.
type Editor struct {
	path    string
	layer   policy.Layer
	text    []byte
	newline string
	entries []entry
}

// NewEditor starts from a file's content, which may be empty. The path is only for errors.
func NewEditor(path string, layer policy.Layer, data []byte) (*Editor, error) {
	text, err := decode(data)
	if err != nil || bytes.ContainsRune(text, utf8.RuneError) && !utf8.Valid(data) {
		return nil, fmt.Errorf("%s is not UTF-8, and an edit would damage it. Save it as UTF-8 first", path)
	}
	e := &Editor{path: path, layer: layer, text: text, newline: "\n"}
	if bytes.Contains(text, []byte("\r\n")) {
		e.newline = "\r\n"
	}
	e.entries, err = scan(path, text)
	return e, err
}

// Bytes returns the text as it now stands.
func (e *Editor) Bytes() []byte { return e.text }

// Has reports whether the text sets a key, if only to an empty list.
func (e *Editor) Has(key *Key) bool { return len(e.find(key)) > 0 }

// Values returns what the text gives a key, valid or not.
func (e *Editor) Values(key *Key) []string {
	var values []string
	for _, found := range e.find(key) {
		for _, it := range found.items {
			values = append(values, standard(key, it.text))
		}
	}
	return values
}

// standard returns a value's standard spelling, if it has one.
func standard(key *Key, text string) string {
	if value, err := key.Parse(text); err == nil {
		return value
	}
	return text
}

// Set gives a key a value, or adds values to a list that lacks them.
// The comment, if any, goes above a key that is new to the file.
func (e *Editor) Set(key *Key, comment string, values ...string) error {
	name := key.NameIn(e.layer)
	if name == "" {
		return fmt.Errorf("%s is not valid in %s config", key.Name, e.layer)
	}
	for _, text := range values {
		value, err := key.ParseIn(e.layer, text)
		switch found := e.find(key); {
		case err != nil:
		case key.IsList() && slices.Contains(e.Values(key), value):
		case key.Kind == Credentials && len(e.rowsLike(key, value)) > 0:
			if err = e.Unset(key, e.rowsLike(key, value)...); err == nil {
				err = e.Set(key, comment, value)
			}
		case key.IsTables() && e.takesRecord(name, found):
			err = e.appendBlock("[[" + name + "]]\n" + strings.Join(tablePairs(key, value), "\n") + "\n")
		case len(found) == 0 && key.IsList():
			err = e.insert(name, "["+literal(key, value)+"]", comment)
		case len(found) == 0:
			err = e.insert(name, literal(key, value), comment)
		case key.IsList():
			err = e.extend(found[0], literal(key, value))
		default:
			last := found[len(found)-1]
			err = e.splice(span{last.value, last.end}, literal(key, value))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// rowsLike returns the credential rows for the variable of another, which replaces them.
func (e *Editor) rowsLike(key *Key, row string) []string {
	return slices.DeleteFunc(e.Values(key), func(stored string) bool { return !SameVariable(stored, row) })
}

// Unset removes elements from a list or, given none, the whole key. Comments stay.
func (e *Editor) Unset(key *Key, values ...string) error {
	for {
		at, ok := e.nextRemoval(key, values)
		if !ok {
			return nil
		}
		if err := e.remove(at); err != nil {
			return err
		}
	}
}

func (e *Editor) nextRemoval(key *Key, values []string) (span, bool) {
	for _, found := range e.find(key) {
		i := slices.IndexFunc(found.items, func(it item) bool {
			return slices.Contains(values, standard(key, it.text))
		})
		switch {
		case i >= 0 && len(found.items) > 1:
			return found.items[i].span, true
		case i >= 0 || len(values) == 0:
			return found.span, true
		}
	}
	return span{}, false
}

// Comment adds a comment at the end of the file, unless the file has it already.
func (e *Editor) Comment(comment string) error {
	block := commentLines(comment)
	if bytes.Contains(e.text, []byte(strings.ReplaceAll(block, "\n", e.newline))) {
		return nil
	}
	return e.appendBlock(block)
}

// stamp sets a string that is no key of the registry.
func (e *Editor) stamp(name, value string) error {
	for _, found := range e.entries {
		if found.name == name && found.kind == scalarEntry {
			return e.splice(span{found.value, found.end}, quote(value))
		}
	}
	return e.insert(name, quote(value), "")
}

func (e *Editor) find(key *Key) []entry {
	var found []entry
	for _, candidate := range e.entries {
		// The key's own name counts in every layer, so that a misplaced key can be removed.
		misplaced := candidate.name == key.Name && key.NameIn(e.layer) == ""
		if candidate.kind != headerEntry && (misplaced || lookupIn(e.layer, candidate.name) == key) {
			found = append(found, candidate)
		}
	}
	return found
}

// takesRecord reports whether a new element is written as [[name]], given the key's entries so far.
func (e *Editor) takesRecord(name string, found []entry) bool {
	if len(found) > 0 {
		return found[0].kind == recordEntry
	}
	return !e.isInline(table(name))
}

func (e *Editor) isInline(name string) bool {
	return slices.ContainsFunc(e.entries, func(found entry) bool {
		return found.kind == inlineEntry && found.name == name
	})
}

// splice replaces a part of the text, and refuses an edit that would break it.
func (e *Editor) splice(at span, with string) error {
	text := slices.Concat(e.text[:at.start], []byte(strings.ReplaceAll(with, "\n", e.newline)), e.text[at.end:])
	entries, err := scan(e.path, text)
	if err != nil {
		return errors.Join(
			fmt.Errorf("the layout of %s does not allow this change. Edit the file by hand", e.path), err,
		)
	}
	e.text, e.entries = text, entries
	return nil
}

func literal(key *Key, value string) string {
	switch key.Kind {
	case Switch, Number, Ports:
		return value
	case Rules, Credentials:
		return "{ " + strings.Join(tablePairs(key, value), ", ") + " }"
	}
	return quote(value)
}

func tablePairs(key *Key, value string) []string {
	if key.Kind == Credentials {
		return credentialPairs(value)
	}
	return rulePairs(value)
}

// quote writes a TOML string. Go's escapes are TOML's for all but control characters, which no value holds.
func quote(text string) string { return strconv.Quote(text) }
