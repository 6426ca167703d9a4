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

// cacheVersion changes with the rules of read.
const cacheVersion = "3"

func (t *tree) cachePath(state string) string {
	inputs := strings.Join(append([]string{cacheVersion, t.Root}, t.Globs...), "\x00")
	return filepath.Join(state, "scans", config.Hash(inputs)[:32])
}

func (t *tree) loadCache(state string) {
	if data, err := os.ReadFile(t.cachePath(state)); err != nil || gob.NewDecoder(bytes.NewReader(data)).Decode(&t.top) != nil {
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
		if gob.NewEncoder(file).Encode(t.top) == nil {
			_ = file.CloseAtomicallyReplace()
		}
		_ = file.Cleanup()
	}
}
