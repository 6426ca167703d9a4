package home

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"cplt/classify/files"
	"cplt/policy/defaults"
	"cplt/policy/display"
	"cplt/policy/safefile"
	"cplt/policy/symlinks"
)

// Kind says what cplt places in a home.
type Kind string

// The kinds of Entry.
const (
	Dir        Kind = "dir"
	MountPoint Kind = "mount" // An empty file.
	Symlink    Kind = "link"
	copied     Kind = "copy"    // A settings file.
	carried    Kind = "carried" // A writable file, which the watch copies in and carries back.
)

// Entry is something that cplt places in a home, and removes once no session needs it.
type Entry struct {
	Kind   Kind   `json:"kind"`
	Target string `json:"target,omitempty"` // Of a symlink, or the checksum of a copy.
}

const maxSettings = 1 << 20

// populator brings what is placed in one home up to date.
type populator struct {
	*Home
	root     *os.Root
	wanted   map[string]Entry
	contents map[string][]byte
}

// Populate places entries at their paths, with the folders above them and the user's settings files.
// It comes before any mount, and is called once.
func (h *Home) Populate(entries map[string]Entry) error {
	if err := h.populate(entries); err != nil {
		return fmt.Errorf("furnishing the sandbox's home: %w", err)
	}
	return nil
}

func (h *Home) populate(entries map[string]Entry) error {
	if !h.policy.Can().Mounts { // Another launch may be at it too.
		storeLock, err := lockFolder(string(h.store), syscall.LOCK_EX)
		if err != nil {
			return err
		}
		defer storeLock.Close()
		h.state = h.slot.readState()
	}
	root, err := openFolder(h.Dir())
	if err != nil {
		return err
	}
	defer root.Close()
	f := populator{Home: h, root: root, wanted: map[string]Entry{}, contents: map[string][]byte{}}
	// Programs take this one for granted.
	cache := symlinks.Of(defaults.Expand(h.policy, "$USER_CACHE")).Path
	if h.policy.Files.InOwnHome(h.policy.Dirs.Home, cache) {
		f.want(h.place(cache), Entry{Kind: Dir})
	}
	for _, setting := range defaults.Settings(h.policy) {
		f.wantSetting(setting)
	}
	for path, entry := range entries {
		if entry.Kind == copied {
			f.wantSetting(defaults.Setting{Path: path, Source: path})
		} else {
			f.want(h.place(path), entry)
		}
	}
	if !h.policy.Can().Mounts {
		f.wantLoginFiles()
	}
	for _, path := range defaults.LooseFiles(h.policy) {
		f.want(h.place(path), Entry{Kind: carried})
	}
	before, indexes := h.state.Placed, maps.Clone(h.state.Indexes)
	h.state.Placed = maps.Clone(before)
	if h.alone {
		h.state.removePlaced(root, f.wanted)
	}
	for _, name := range slices.Sorted(maps.Keys(f.wanted)) {
		if err = f.put(name, f.wanted[name]); err != nil {
			break
		}
	}
	if err == nil {
		h.refreshIndexes(root)
	}
	if !maps.Equal(before, h.state.Placed) || !maps.Equal(indexes, h.state.Indexes) {
		err = errors.Join(err, h.slot.writeState(h.state))
	}
	return err
}

func (f *populator) want(name string, entry Entry) {
	for ; name != "."; name, entry = filepath.Dir(name), (Entry{Kind: Dir}) {
		f.wanted[name] = entry
	}
}

func (f *populator) wantSetting(setting defaults.Setting) {
	_, denied := files.Denied(f.policy.Files.Deny, setting.Path)
	_, sourceDenied := files.Denied(f.policy.Files.Deny, setting.Source)
	content, err := safefile.Read(setting.Source, maxSettings)
	if err != nil || denied || sourceDenied {
		return
	}
	if content = f.Conceal(setting.Path, content); content != nil {
		f.wantCopy(f.place(setting.Path), content)
	}
}

func (f *populator) wantCopy(name string, content []byte) {
	f.want(name, Entry{Kind: copied, Target: checksum(content)})
	f.contents[name] = content
}

// put makes one entry, whose folder is in place.
func (f *populator) put(name string, entry Entry) (err error) {
	info, missing := f.root.Lstat(name)
	switch old, placed := f.state.Placed[name]; {
	case missing != nil:
	case info.Mode()&fs.ModeCharDevice != 0 && f.root.Remove(name) == nil: // An overlay's mark of what was removed.
	case entry.Kind == Dir && info.IsDir():
		if !safefile.IsOpen(info) {
			return f.root.Chmod(name, 0o700)
		}
		return nil
	case entry.Kind == MountPoint && info.Mode().IsRegular() && (!placed || old == entry):
		// What it holds is covered, not lost.
		return nil
	case entry.Kind == carried && placed && old == entry && !f.alone:
		return nil
	case entry.Kind != carried && entry.isAt(f.root, name, info):
		f.state.Placed[name] = entry
		return nil
	case placed && old.isAt(f.root, name, info) && f.root.Remove(name) == nil:
	case info.IsDir() && f.root.Remove(name) == nil:
	default:
		if err := f.setAside(name); err != nil {
			return err
		}
	}
	f.state.Placed[name] = entry
	switch entry.Kind {
	case Dir:
		return f.root.Mkdir(name, 0o700)
	case Symlink:
		return f.root.Symlink(entry.Target, name)
	case carried:
		return nil
	}
	return f.root.WriteFile(name, f.contents[name], 0o600)
}

// isAt reports whether the entry stands at a name as it was placed.
func (e Entry) isAt(root *os.Root, name string, info fs.FileInfo) bool {
	switch e.Kind {
	case Dir:
		return info.IsDir()
	case Symlink:
		target, _ := root.Readlink(name)
		return target == e.Target
	case carried:
		return !info.IsDir()
	case MountPoint:
		return info.Mode().IsRegular() && info.Size() == 0
	}
	if !info.Mode().IsRegular() {
		return false
	}
	content, err := safefile.ReadWith(root.OpenFile, name, 2*maxSettings)
	return err == nil && checksum(content) == e.Target
}

// removePlaced takes out what cplt has placed but for the wanted. What a session has changed or filled stays.
func (st state) removePlaced(root *os.Root, wanted map[string]Entry) {
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(st.Placed))) {
		if _, stays := wanted[name]; stays {
			continue
		}
		if info, err := root.Lstat(name); err == nil && st.Placed[name].isAt(root, name, info) {
			_ = root.Remove(name)
		}
		delete(st.Placed, name)
	}
}

// setAside moves what a session has left out of the way, and says where to.
func (h *Home) setAside(name string) error {
	kept, err := h.keep(name)
	if err == nil {
		h.attention(h.pathOf(name), "What a session left here in the sandbox's home has made room for yours. It is in "+
			display.Tilde(h.policy.Dirs.Home, kept)+".")
	}
	return err
}

// keep moves something out of the home, to where only the user removes it.
func (h *Home) keep(name string) (kept string, err error) {
	root, err := os.OpenRoot(string(h.store))
	if err != nil {
		return "", err
	}
	defer root.Close()
	if err := os.MkdirAll(h.store.kept(), 0o700); err != nil {
		return "", err
	}
	kept = freeName(filepath.Join(h.store.kept(), filepath.Base(name)))
	within := func(path string) string { return path[len(h.store)+1:] }
	return kept, root.Rename(within(filepath.Join(h.Dir(), name)), within(kept))
}

// freeName numbers a path that is taken.
func freeName(path string) string {
	free := path
	for n := 2; safefile.Exists(free); n++ {
		free = fmt.Sprint(path, ".", n)
	}
	return free
}
