package repo

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"time"

	"cplt/policy"
	"cplt/policy/safefile"
)

// Index is git's index, read in place: a launch cannot afford go-git's
// decoder, which allocates for every entry and refuses sparse and split indexes.
type Index struct {
	data     []byte
	hashSize int
}

// IndexEntry is one staged path. Its slices are valid until the next entry.
type IndexEntry struct {
	Path, Hash   []byte
	Mode         uint32
	Stage        int
	SkipWorktree bool
	AssumeValid  bool
	IntentToAdd  bool
	stat         []byte
}

// The modes of entries that are not regular files.
const (
	ModeSymlink = 0o120000
	ModeGitlink = 0o160000
)

const maxIndex = 256 << 20 // Some two million files.

// ReadIndex reads a checkout's index. A missing one is empty.
func ReadIndex(checkout policy.Checkout) (Index, error) { return SelectIndex(checkout, nil) }

// SelectIndex keeps only some entries, and then reads the file piece by piece,
// which for a large one is several times faster. A nil keep keeps all.
func SelectIndex(checkout policy.Checkout, keep func(path []byte, mode uint32) bool) (Index, error) {
	path := filepath.Join(checkout.GitDir, "index")
	file, info, err := safefile.OpenWith(safefile.NoFollow, path, maxIndex)
	if errors.Is(err, os.ErrNotExist) {
		return Index{hashSize: sha1.Size}, nil
	} else if err != nil {
		return Index{}, err
	}
	defer file.Close()
	size := info.Size()
	git := Open(checkout)
	config, err := git.Config()
	if err != nil {
		return Index{}, err
	}
	index := Index{hashSize: sha1.Size}
	if config.Get("extensions.objectformat") == "sha256" {
		index.hashSize = sha256.Size
	}
	extensions, ok := index.load(file, size, keep)
	if ok && index.isSplit(extensions) {
		joined, err := git.joinIndex(path)
		if err != nil {
			return Index{}, err
		}
		_, ok = index.load(bytes.NewReader(joined), int64(len(joined)), keep)
	}
	if !ok {
		return Index{}, fmt.Errorf("%s is damaged: remove it and run git reset", path)
	}
	return index, nil
}

// window holds many entries, each of which is shorter than longestEntry.
const window, longestEntry = 128 << 10, 16 << 10

func (x *Index) load(file io.Reader, size int64, keep func([]byte, uint32) bool) (extensions []byte, ok bool) {
	if keep != nil {
		size = min(size, window)
	}
	buffer, ended := make([]byte, size), false
	refill := func(rest []byte) []byte {
		if ended || keep == nil && rest != nil {
			return rest
		}
		kept := copy(buffer, rest)
		n, err := io.ReadFull(file, buffer[kept:])
		ended = err != nil
		return buffer[:kept+n]
	}
	x.data = refill(nil)
	// What is kept becomes a small index of its own.
	selected, count := []byte("DIRC\x00\x00\x00\x03...."), uint32(0)
	extensions, ok = x.walk(refill, func(head, path []byte) bool {
		if keep != nil && keep(path, modeOf(head)) {
			padding := make([]byte, 8-(len(head)+len(path))%8)
			selected, count = append(append(append(selected, head...), path...), padding...), count+1
		}
		return true
	})
	if keep != nil {
		binary.BigEndian.PutUint32(selected[8:], count)
		x.data = selected
	}
	return extensions, ok
}

// All yields the entries in git's order.
func (x Index) All() iter.Seq[IndexEntry] {
	return func(yield func(IndexEntry) bool) {
		x.walk(func(rest []byte) []byte { return rest }, func(head, path []byte) bool {
			return yield(x.entry(head, path))
		})
	}
}

// An entry's head is its stat data, its hash, and one or two words of flags.
const statSize, extendedFlag = 40, 0x4000

func modeOf(head []byte) uint32 { return binary.BigEndian.Uint32(head[24:]) }

func (x Index) entry(head, path []byte) IndexEntry {
	flags := head[statSize+x.hashSize:]
	e := IndexEntry{
		Path: path, Hash: head[statSize : statSize+x.hashSize], Mode: modeOf(head), stat: head[:statSize],
		Stage: int(flags[0] >> 4 & 3), AssumeValid: flags[0]&0x80 != 0,
	}
	if len(flags) > 2 {
		e.SkipWorktree, e.IntentToAdd = flags[2]&0x40 != 0, flags[2]&0x20 != 0
	}
	return e
}

// BlobHash is the name that git gives to content in this repository.
func (x Index) BlobHash(content []byte) []byte {
	h := ObjectHash("blob", int64(len(content)), x.hashSize)
	h.Write(content)
	return h.Sum(nil)
}

// Stat returns what git recorded of the file. Inode and size are cut to 32 bits.
func (e IndexEntry) Stat() (ctime, mtime time.Time, inode, size uint32) {
	field := func(i int) uint32 { return binary.BigEndian.Uint32(e.stat[4*i:]) }
	return time.Unix(int64(field(0)), int64(field(1))), time.Unix(int64(field(2)), int64(field(3))), field(5), field(9)
}

// walk follows gitformat-index(5), and returns the extensions after the last entry.
func (x Index) walk(refill func(rest []byte) []byte, yield func(head, path []byte) bool) (extensions []byte, ok bool) {
	if len(x.data) < 12 || string(x.data[:4]) != "DIRC" {
		return nil, false
	}
	version := binary.BigEndian.Uint32(x.data[4:])
	count := binary.BigEndian.Uint32(x.data[8:])
	rest := x.data[12:]
	var previous []byte
	for range count {
		if len(rest) < longestEntry {
			rest = refill(rest)
		}
		at := statSize + x.hashSize + 2
		if len(rest) < at+2 {
			return nil, false
		}
		if binary.BigEndian.Uint16(rest[at-2:])&extendedFlag != 0 {
			at += 2
		}
		head, dropped := rest[:at], -1
		for more := version == 4; more && at < len(rest) && dropped < len(previous); at++ {
			dropped, more = (dropped+1)<<7|int(rest[at]&0x7f), rest[at]&0x80 != 0
		}
		length := bytes.IndexByte(rest[at:], 0)
		if length < 0 || dropped > len(previous) {
			return nil, false
		}
		path := rest[at : at+length]
		size := (at + length + 8) &^ 7
		if version == 4 {
			previous = append(previous[:len(previous)-dropped], path...)
			path, size = previous, at+length+1
		}
		if size > len(rest) || !yield(head, path) {
			return nil, false
		}
		rest = rest[size:]
	}
	return refill(rest), true
}

func (x Index) isSplit(extensions []byte) bool {
	for len(extensions) >= 8+x.hashSize {
		if string(extensions[:4]) == "link" {
			return true
		}
		extensions = extensions[min(len(extensions), 8+int(binary.BigEndian.Uint32(extensions[4:]))):]
	}
	return false
}

// joinIndex has git rewrite a copy of a split index as one file.
func (g *Git) joinIndex(original string) ([]byte, error) {
	data, err := safefile.Read(original, maxIndex)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "cplt-index-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "index")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		return nil, err
	}
	cmd := g.Command("update-index", "--no-split-index")
	cmd.Env = append(cmd.Env, "GIT_INDEX_FILE="+path)
	if _, err := Output(cmd); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}
