package snapshot

import (
	"encoding/json"
	"os"
	"path/filepath"
)

const clonesFile = "cplt-clones.json"

// Clone is a cache of the host's that a session's home gets a copy of, when one of its tools first runs.
type Clone struct {
	Tools    []string
	From, To string
}

// WriteClones stores the list in a session folder.
func WriteClones(dir string, clones []Clone) error {
	data, err := json.Marshal(clones)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, clonesFile), data, 0o400)
}

// ReadClones returns a session's list. Most sessions have none.
func ReadClones(dir string) (clones []Clone) {
	if data, err := os.ReadFile(filepath.Join(dir, clonesFile)); err == nil {
		_ = json.Unmarshal(data, &clones) // Without it, the caches are only cold.
	}
	return clones
}
