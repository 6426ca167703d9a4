package agenthome

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
)

// masked reads JSON with underscores in the place of each string that is one of some words, however it is escaped.
// The length stays, so offsets into a log hold on both sides.
func masked(text io.Reader, words []string) io.Reader {
	if len(words) == 0 {
		return text
	}
	return &masker{text: bufio.NewReaderSize(text, 64<<10), words: words}
}

type masker struct {
	text   *bufio.Reader
	words  []string
	unread []byte
	err    error
}

func (m *masker) Read(into []byte) (n int, _ error) {
	for n < len(into) {
		if len(m.unread) == 0 {
			if m.err != nil && !errors.Is(m.err, bufio.ErrBufferFull) {
				return n, m.err
			}
			m.unread, m.err = m.text.ReadSlice('"')
			if between, whole := bytes.CutSuffix(m.unread, []byte(`"`)); whole && m.isWord(between) {
				copy(between, bytes.Repeat([]byte("_"), len(between)))
			}
		}
		copied := copy(into[n:], m.unread)
		n, m.unread = n+copied, m.unread[copied:]
	}
	return n, nil
}

func (m *masker) isWord(text []byte) bool {
	if !bytes.Contains(text, []byte(`\u00`)) {
		return slices.Contains(m.words, string(text))
	}
	var word string
	return json.Unmarshal([]byte(`"`+string(text)+`"`), &word) == nil && slices.Contains(m.words, word)
}
