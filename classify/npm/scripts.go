package npm

import (
	"bytes"
	"encoding/json"
	"path/filepath"
)

// Scripts returns the scripts of the nearest package.json. A broken one has none.
func Scripts(dir string, read func(path string) ([]byte, error)) map[string]string {
	data, err := read(filepath.Join(dir, "package.json"))
	if err != nil && dir != filepath.Dir(dir) {
		return Scripts(filepath.Dir(dir), read)
	}
	var manifest struct{ Scripts map[string]string }
	_ = json.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), &manifest)
	return manifest.Scripts
}
