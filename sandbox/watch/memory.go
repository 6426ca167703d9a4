package watch

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"cplt/policy"
	"cplt/policy/config"
	"cplt/policy/safefile"
)

// memory is what one session tells the others about the secret and denied files of a tree.
// Losing it hides more of git's files, and none of the user's less, unless one lies in a dependency folder.
type memory struct {
	file, root string
	text       []byte           // The file, as this session last read or wrote it.
	held       map[string]stamp // Files that git wrote, as it left them.
	hidden     map[string]place // Secret files, which can move with their folders.
	sought     map[string]bool  // Those that this session has searched the whole tree for, in vain.
	usable     map[string]bool  // Env files that a session has written, which are judged by their content from then on.
	encrypted  map[string]bool  // Files of git-crypt's, which stay so whatever .gitattributes comes to say.
}

// place tells a file and its folder from others that come to have their names.
type place struct{ file, folder uint64 }

func placeOf(path string) place { return place{stampOf(path).Inode, stampOf(filepath.Dir(path)).Inode} }

func newMemory(state, root string) *memory {
	file := filepath.Join(state, "hidden", config.Hash(root)[:32])
	m := blankMemory()
	m.file, m.root = file, root
	return m
}

func blankMemory() *memory {
	return &memory{
		held: map[string]stamp{}, hidden: map[string]place{},
		sought: map[string]bool{}, usable: map[string]bool{}, encrypted: map[string]bool{},
	}
}

const heldLine, hiddenLine = "held %q %d %d %d\n", "hidden %q %d %d\n"
const usableLine, encryptedLine = "usable %q\n", "encrypted %q\n"

// load adds what other sessions have learnt.
func (m *memory) load() {
	text, _ := os.ReadFile(m.file)
	if bytes.Equal(text, m.text) {
		return
	}
	m.text = text
	for line := range strings.Lines(string(m.text)) {
		var path string
		var s stamp
		var p place
		if _, err := fmt.Sscanf(line, heldLine, &path, &s.Inode, &s.Ctime, &s.Size); err == nil {
			if s.Ctime >= m.held[path].Ctime {
				m.held[path] = s
			}
		} else if _, err := fmt.Sscanf(line, hiddenLine, &path, &p.file, &p.folder); err == nil {
			m.hidden[path] = p
		} else if _, err := fmt.Sscanf(line, usableLine, &path); err == nil {
			m.usable[path] = true
		} else if _, err := fmt.Sscanf(line, encryptedLine, &path); err == nil {
			m.encrypted[path] = true
		}
	}
}

// save writes what has changed. Sessions take turns, or one could drop what another has just added.
func (m *memory) save() error {
	if m.load(); bytes.Equal(m.encode(), m.text) {
		return nil
	}
	dir := filepath.Dir(m.file)
	turn := flock.New(dir, flock.SetFlag(os.O_RDONLY))
	if err := cmp.Or(os.MkdirAll(dir, 0o700), turn.Lock()); err != nil {
		return fmt.Errorf("noting the hidden files: %w", err)
	}
	defer turn.Close()
	m.load()
	text := m.encode()
	if err := replaceBelow(dir, filepath.Base(m.file), text); err != nil {
		return fmt.Errorf("noting the hidden files: %w", err)
	}
	m.text = text
	return nil
}

func (m *memory) encode() (text []byte) {
	for _, path := range slices.Sorted(maps.Keys(m.held)) {
		s := m.held[path]
		text = fmt.Appendf(text, heldLine, path, s.Inode, s.Ctime, s.Size)
	}
	for _, path := range slices.Sorted(maps.Keys(m.hidden)) {
		text = fmt.Appendf(text, hiddenLine, path, m.hidden[path].file, m.hidden[path].folder)
	}
	return appendExisting(appendExisting(text, usableLine, m.usable), encryptedLine, m.encrypted)
}

func appendExisting(text []byte, format string, paths map[string]bool) []byte {
	for _, path := range slices.Sorted(maps.Keys(paths)) {
		if safefile.Exists(path) {
			text = fmt.Appendf(text, format, path)
		}
	}
	return text
}

// whereabouts returns where the hidden files are now. hits are what the scan saw, which is not all: a folder
// can be moved to where no scan goes. Only a launch gives a file up for lost, since nothing is moving it then.
func (m *memory) whereabouts(hits []string, launch bool) (paths []string) {
	type file struct {
		name  string
		inode uint64
	}
	moved, names := map[file]string{}, map[string]bool{}
	for path, was := range m.hidden {
		now := placeOf(path)
		if now.file != 0 {
			paths = append(paths, path)
		}
		switch {
		case now.folder != was.folder && now.file != was.file:
			moved[file{filepath.Base(path), was.file}], names[filepath.Base(path)] = path, true
		case now.file == 0 && launch:
			delete(m.hidden, path)
		}
	}
	claim := func(path string) {
		if !names[filepath.Base(path)] {
			return
		}
		now := placeOf(path)
		found := file{filepath.Base(path), now.file}
		if was, ok := moved[found]; ok {
			delete(m.hidden, was)
			delete(moved, found)
			m.hidden[path], paths = now, append(paths, path)
		}
	}
	for i := 0; i < len(hits) && len(moved) > 0; i++ {
		claim(hits[i])
	}
	if !slices.ContainsFunc(slices.Collect(maps.Values(moved)), func(was string) bool { return !m.sought[was] }) {
		return paths
	}
	whole := true
	_ = filepath.WalkDir(m.root, func(path string, _ fs.DirEntry, err error) error {
		whole = whole && err == nil
		claim(path)
		return nil
	})
	for _, was := range moved {
		if m.sought[was] = true; launch && whole {
			delete(m.hidden, was)
		}
	}
	return paths
}

// memories are those of a session's trees.
type memories []*memory

// of returns the memory of the innermost tree around a path, or one that is never saved.
func (all memories) of(path string) *memory {
	for _, m := range slices.Backward(all) {
		if policy.Within(path, m.root) {
			return m
		}
	}
	return blankMemory()
}
