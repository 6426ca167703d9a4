package tree

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/google/renameio/v2"

	"cplt/policy/config"
)

// distrustConverted finds the unchanged files whose bytes are not those of
// their blob, because of a filter or line endings. Those need a copy.
func (b *baseline) distrustConverted() {
	if b.GitDir == "" {
		return
	}
	attributes := b.outerRules("core.attributesfile", "attributes", "attributes")
	for i := range b.entries {
		if path := b.entries[i].path; strings.HasSuffix(path, ".gitattributes") {
			attributes += ruleFile(b.abs(path))
		}
	}
	mentions := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(attributes, word) })
	}
	if mentions("filter", "ident", "encoding") {
		b.distrustFiltered()
	}
	autocrlf := b.config().Get("core.autocrlf")
	if mentions("text", "eol", "crlf") || autocrlf != "" && autocrlf != "false" {
		b.distrustResized()
	}
}

func (b *baseline) distrustFiltered() {
	cmd := b.git().Command("ls-files", "-z", "--", ".", ":(exclude,attr:!filter !ident !working-tree-encoding)")
	cmd.Env = append(cmd.Env, "GIT_LITERAL_PATHSPECS=0")
	out, err := output(cmd)
	filtered := strings.Split(string(out), "\x00")
	slices.Sort(filtered)
	for i := range b.entries {
		if _, ok := slices.BinarySearch(filtered, b.entries[i].path); ok || err != nil {
			b.entries[i].source = nowhere
		}
	}
}

// distrustResized relies on a conversion of line endings changing the size.
// Asking git for every size is slow, so the blobs that matched are remembered.
func (b *baseline) distrustResized() {
	memo := filepath.Join(b.store.Cache, config.Hash(string(b.Root))[:24]+".sizes")
	data, _ := os.ReadFile(memo)
	known := make(map[uint64]struct{}, len(data)/8)
	for key := range slices.Chunk(data[:len(data)&^7], 8) {
		known[binary.BigEndian.Uint64(key)] = struct{}{}
	}
	var matched, question []byte
	var asked []*entry
	for i := range b.entries {
		if e := &b.entries[i]; e.source == inGit {
			if _, ok := known[e.sizeKey()]; ok {
				matched = binary.BigEndian.AppendUint64(matched, e.sizeKey())
				continue
			}
			e.source, asked = nowhere, append(asked, e)
			question = append(hex.AppendEncode(question, []byte(e.blob)), '\n')
		}
	}
	if len(asked) == 0 {
		return
	}
	cmd := b.git().Command("cat-file", "--buffer", "--batch-check=%(objectsize)")
	cmd.Stdin = bytes.NewReader(question)
	out, _ := output(cmd)
	for i, size := range strings.Split(string(out), "\n") {
		if i < len(asked) && size == strconv.FormatInt(asked[i].Size, 10) {
			asked[i].source, matched = inGit, binary.BigEndian.AppendUint64(matched, asked[i].sizeKey())
		}
	}
	if !bytes.Equal(matched, data) && os.MkdirAll(b.store.Cache, 0o700) == nil {
		_ = renameio.WriteFile(memo, matched, 0o600, renameio.WithTempDir(b.store.Cache))
	}
}

func (e *entry) sizeKey() uint64 { return binary.BigEndian.Uint64([]byte(e.blob[:8])) ^ uint64(e.Size) }
