package home

import (
	"os"
	"path/filepath"
)

// Expect notes an entry that is about to be made in a running session's home, so that a later
// launch removes it. It returns the topmost path on the way that the home lacks, or "".
func (h *Home) Expect(path string, entry Entry) (missing string, err error) {
	root, err := os.OpenRoot(h.Dir())
	if err != nil {
		return "", err
	}
	defer root.Close()
	for name := h.place(path); name != "."; name = filepath.Dir(name) {
		if _, err := root.Lstat(name); err == nil {
			break
		}
		h.state.Placed[name], missing = entry, path
		path, entry = filepath.Dir(path), Entry{Kind: Dir}
	}
	return missing, h.slot.writeState(h.state)
}
