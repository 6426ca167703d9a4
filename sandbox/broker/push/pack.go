package push

import (
	"bufio"
	"compress/zlib"
	"encoding/binary"
	"encoding/hex"
	"io"
)

// maxPackedCommits bounds the bytes of a pack that are held, packed and unpacked, to find its commits.
const maxPackedCommits = 8 << 20

// packedCommits reads the commits that a pack starts with, and returns their parents by id.
// It stops at the first other object, so the rest of the pack still streams.
func packedCommits(source *bufio.Reader, digits int) map[string][]string {
	const typeCommit, typeOffsetDelta, typeRefDelta = 1, 6, 7
	parents := map[string][]string{}
	byOffset := map[int][]byte{}
	byID := map[string][]byte{}
	pack := &packReader{source: source}
	var header [12]byte
	if _, err := io.ReadFull(pack, header[:]); err != nil {
		return parents
	}
	for count, room := binary.BigEndian.Uint32(header[8:]), maxPackedCommits; count > 0 && room > 0; count-- {
		start := pack.offset
		first := pack.next()
		for b := first; b&0x80 != 0; {
			b = pack.next()
		}
		var base []byte
		kind := first >> 4 & 7
		switch kind {
		case typeOffsetDelta:
			base = byOffset[start-pack.distance()]
		case typeRefDelta:
			id := make([]byte, digits/2)
			_, _ = io.ReadFull(pack, id) // A short one names no base.
			base = byID[hex.EncodeToString(id)]
		}
		if kind != typeCommit && base == nil {
			break
		}
		inflated, err := zlib.NewReader(pack)
		if err != nil {
			break
		}
		commit, err := io.ReadAll(io.LimitReader(inflated, maxCommitSize))
		if err != nil || len(commit) == maxCommitSize {
			break
		}
		if base != nil {
			commit = patch(base, commit)
		}
		id := commitID(commit, digits)
		parents[id] = parentsOf(commit)
		byOffset[start] = commit
		byID[id] = commit
		room -= len(commit) + 256
	}
	return parents
}

// packReader counts its offset. As an io.ByteReader it keeps zlib from reading past an object.
type packReader struct {
	source *bufio.Reader
	offset int
}

func (p *packReader) Read(b []byte) (int, error) {
	n, err := p.source.Read(b[:max(0, min(len(b), maxPackedCommits-p.offset))])
	p.offset += n
	if n == 0 && err == nil {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

func (p *packReader) ReadByte() (byte, error) {
	p.offset++
	if p.offset > maxPackedCommits {
		return 0, io.ErrUnexpectedEOF
	}
	return p.source.ReadByte()
}

// next gives zero at the end, which ends every loop and is no object type.
func (p *packReader) next() byte {
	b, _ := p.ReadByte()
	return b
}

func (p *packReader) distance() int {
	b := p.next()
	distance := int(b & 0x7f)
	for b&0x80 != 0 {
		b = p.next()
		distance = (distance+1)<<7 | int(b&0x7f)
	}
	return distance
}

// patch applies a git delta. A faulty one gives bytes that hash to no commit of the push.
func patch(base, delta []byte) (result []byte) {
	take := func(n int) []byte {
		taken := delta[:min(n, len(delta))]
		delta = delta[len(taken):]
		return taken
	}
	for range 2 { // The sizes of the base and the result.
		_, n := binary.Uvarint(delta)
		take(max(n, 1))
	}
	for len(delta) > 0 && len(result) < maxCommitSize {
		op := take(1)[0]
		if op&0x80 == 0 {
			result = append(result, take(int(op))...)
			continue
		}
		var fields [8]byte // Four bytes of offset and three of size, each present if its bit is set.
		for bit := range 7 {
			if op&(1<<bit) != 0 {
				copy(fields[bit:], take(1))
			}
		}
		offset := int(binary.LittleEndian.Uint32(fields[:]))
		size := int(binary.LittleEndian.Uint32(fields[4:]))
		if size == 0 {
			size = 1 << 16
		}
		result = append(result, base[min(offset, len(base)):min(offset+size, len(base))]...)
	}
	return result
}
