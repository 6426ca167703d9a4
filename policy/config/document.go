package config

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The time that the TOML decoder takes grows with the square of these.
const (
	maxEntries = 2000
	maxName    = 200
)

// span is a range of bytes in a document.
type span struct{ start, end int }

func spanOf(node *unstable.Node) span {
	return span{int(node.Raw.Offset), int(node.Raw.Offset + node.Raw.Length)}
}

// item is a value, or an element of an array. A table's text is its pairs, as "name=value name=value".
type item struct {
	span
	text  string
	table bool
}

// entryKind is the TOML construct that an entry stands for.
type entryKind uint8

const (
	scalarEntry entryKind = iota
	arrayEntry
	headerEntry // [name]
	inlineEntry // name = { ... }, followed by an entry for each of its pairs.
	recordEntry // [[name]] with its pairs, as one item.
)

// entry is a table or a pair, with its place in the document.
type entry struct {
	span
	kind   entryKind
	name   string // Dotted, from the top, in lower case.
	within string // The name of the header or inline table that it stands under.
	inline bool   // It stands in an inline table.
	value  int    // Where the value starts.
	items  []item
}

// decode returns a file's text as UTF-8 without a byte order mark.
func decode(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	return text, err
}

// scan lists the entries of a TOML document. Its errors name the file and the line.
func scan(file string, text []byte) ([]entry, error) {
	var (
		parser  unstable.Parser
		entries []entry
		header  entry
	)
	for parser.Reset(text); parser.NextExpression(); {
		node := parser.Expression()
		switch name, keys := keyOf(node); {
		case node.Kind != unstable.KeyValue:
			header = entry{kind: headerEntry, name: name, span: span{lineStart(text, keys.start), keys.end}}
			if node.Kind == unstable.ArrayTable {
				header.kind, header.items = recordEntry, []item{{table: true}}
				header.end += bytes.Index(text[header.end:], []byte("]]")) + 2
			}
			entries = append(entries, header)
		case header.kind == recordEntry:
			record := &entries[len(entries)-1]
			record.end = spanOf(node).end
			record.items[0].text = strings.TrimSpace(record.items[0].text + " " + pairText(node))
		default:
			entries = appendPair(entries, text, node, header.name, false)
		}
		if last := entries[len(entries)-1]; len(entries) > maxEntries || len(last.name) > maxName {
			return nil, fmt.Errorf("%s is past the limit of %d keys and tables, or of %d bytes in a key",
				file, maxEntries, maxName)
		}
	}
	// The parser alone does not notice a key or table that is defined twice.
	if err := toml.Unmarshal(text, new(map[string]any)); err != nil {
		if located, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := located.Position()
			file += ":" + strconv.Itoa(line)
		}
		return nil, fmt.Errorf("%s: not valid TOML: %s", file, strings.TrimPrefix(err.Error(), "toml: "))
	}
	return entries, parser.Error()
}

func appendPair(entries []entry, text []byte, pair *unstable.Node, within string, inline bool) []entry {
	name, keys := keyOf(pair)
	e := entry{span: spanOf(pair), name: strings.TrimPrefix(within+"."+name, "."), within: within, inline: inline}
	e.value = e.end - len(bytes.TrimLeft(text[keys.end:e.end], " \t="))
	switch value := pair.Value(); value.Kind {
	case unstable.InlineTable:
		e.kind = inlineEntry
		entries = append(entries, e)
		for pairs := value.Children(); pairs.Next(); {
			entries = appendPair(entries, text, pairs.Node(), e.name, true)
		}
		return entries
	case unstable.Array:
		e.kind = arrayEntry
		for elements := value.Children(); elements.Next(); {
			e.items = append(e.items, itemOf(text, elements.Node()))
		}
	default:
		e.items = []item{itemOf(text, value)}
	}
	return append(entries, e)
}

func itemOf(text []byte, node *unstable.Node) item {
	it := item{span: spanOf(node), text: textOf(node), table: node.Kind == unstable.InlineTable}
	if it.table {
		for pairs := node.Children(); pairs.Next(); {
			it.end = spanOf(pairs.Node()).end
		}
		it.end += bytes.IndexByte(text[it.end:], '}') + 1
	}
	return it
}

// textOf flattens a value. An array within an array is empty, which no key accepts.
func textOf(node *unstable.Node) string {
	switch node.Kind {
	case unstable.InlineTable:
		var words []string
		for pairs := node.Children(); pairs.Next(); {
			words = append(words, pairText(pairs.Node()))
		}
		return strings.Join(words, " ")
	case unstable.Integer:
		n, _ := strconv.ParseInt(string(node.Data), 0, 64)
		return strconv.FormatInt(n, 10)
	}
	return string(node.Data)
}

func pairText(pair *unstable.Node) string {
	name, _ := keyOf(pair)
	if pair.Value().Kind != unstable.Array {
		return formatPair(name, textOf(pair.Value()))
	}
	var words []string
	for elements := pair.Value().Children(); elements.Next(); {
		words = append(words, formatPair(name, textOf(elements.Node())))
	}
	return strings.Join(words, " ")
}

func keyOf(node *unstable.Node) (name string, at span) {
	var parts []string
	for keys := node.Key(); keys.Next(); {
		if parts == nil {
			at = spanOf(keys.Node())
		}
		at.end = spanOf(keys.Node()).end
		parts = append(parts, string(keys.Node().Data))
	}
	return strings.ToLower(strings.Join(parts, ".")), at
}

// commentsIn returns the comments in a piece of TOML, each as a line.
func commentsIn(text []byte) string {
	var lines strings.Builder
	var collect func(node *unstable.Node)
	collect = func(node *unstable.Node) {
		for ; node != nil; node = node.Next() {
			if node.Kind == unstable.Comment {
				lines.WriteString(strings.TrimSpace(string(node.Data)) + "\n")
			}
			collect(node.Child())
		}
	}
	parser := unstable.Parser{KeepComments: true}
	for parser.Reset(text); parser.NextExpression(); {
		collect(parser.Expression())
	}
	return lines.String()
}

func lineStart(text []byte, at int) int { return bytes.LastIndexByte(text[:at], '\n') + 1 }

// lineEnd returns the start of the line after the one that holds at.
func lineEnd(text []byte, at int) int {
	if i := bytes.IndexByte(text[at:], '\n'); i >= 0 {
		return at + i + 1
	}
	return len(text)
}
