package watch

import (
	"bytes"
	"encoding/gob"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"cplt/policy/config"
)

// cacheVersion changes with the rules of read and of readIndex, and with flatListings.
const cacheVersion = "7"

func (t *tree) cachePath(state string) string {
	inputs := strings.Join(append([]string{cacheVersion, t.Root}, t.Globs...), "\x00")
	return filepath.Join(state, "scans", config.Hash(inputs)[:32])
}

// flatListings is a tree's listings, breadth first, in columns that gob decodes several times faster.
type flatListings struct {
	Names   string  // For each folder its name and then its hits, each ended by NUL.
	Numbers []int64 // For each folder, a row of rowSize.
}

const rowSize = 6

func flatten(top *listing) flatListings {
	var names strings.Builder
	var numbers []int64
	for queue := []*listing{top}; len(queue) > 0; queue = append(queue[1:], queue[0].Dirs...) {
		l, isGit := queue[0], int64(0)
		if l.IsGit {
			isGit = 1
		}
		numbers = append(numbers, int64(l.Stamp.Inode), l.Stamp.Ctime,
			l.Stamp.Size, isGit, int64(len(l.Hits)), int64(len(l.Dirs)))
		for _, name := range append([]string{l.Name}, l.Hits...) {
			names.WriteString(name + "\x00")
		}
	}
	return flatListings{names.String(), numbers}
}

// top returns nil if the columns do not add up.
func (f flatListings) top() *listing {
	all := make([]listing, len(f.Numbers)/rowSize)
	unplaced := make([]*listing, len(all))
	for i := range all {
		unplaced[i] = &all[i]
	}
	if len(all) == 0 {
		return nil
	}
	names, unplaced := strings.Split(f.Names, "\x00"), unplaced[1:]
	for i := range all {
		row := f.Numbers[i*rowSize:]
		hits, dirs := uint64(row[4]), uint64(row[5])
		if hits >= uint64(len(names)) || dirs > uint64(len(unplaced)) {
			return nil
		}
		all[i] = listing{
			Name: names[0], Stamp: stamp{uint64(row[0]), row[1], row[2]}, IsGit: row[3] == 1,
			Hits: names[1 : 1+hits : 1+hits], Dirs: unplaced[:dirs:dirs],
		}
		names, unplaced = names[1+hits:], unplaced[dirs:]
	}
	return &all[0]
}

func (t *tree) loadCache(state string) {
	var flat flatListings
	data, err := os.ReadFile(t.cachePath(state))
	if err == nil && gob.NewDecoder(bytes.NewReader(data)).Decode(&flat) == nil {
		t.top = flat.top()
	}
	if t.top == nil {
		t.top = &listing{Name: t.Root}
	}
}

// saveCache is worth its cost only after many folders were read. A failure costs only time.
func (t *tree) saveCache(state string) {
	if t.reread.Load() < 32 {
		return
	}
	path := t.cachePath(state)
	_ = os.MkdirAll(filepath.Dir(path), 0o700)
	if file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path))); err == nil {
		if gob.NewEncoder(file).Encode(flatten(t.top)) == nil {
			_ = file.CloseAtomicallyReplace()
		}
		_ = file.Cleanup()
	}
}
