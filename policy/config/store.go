package config

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"cplt/policy"
)

// Edit changes a config file, or creates it. Other edits wait their turn, and a
// reader sees the old file or the new. Nothing is written if change fails or changes nothing.
func Edit(path string, layer policy.Layer, change func(*Editor) error) error {
	return Update(path, layer, func(old []byte) ([]byte, error) {
		editor, err := NewEditor(path, layer, old)
		if err != nil {
			return nil, err
		}
		before := editor.Bytes()
		if err := change(editor); err != nil || bytes.Equal(editor.Bytes(), before) {
			return old, err
		}
		return editor.Bytes(), nil
	})
}

// Update is Edit for a file's whole content. A file that does not exist is nil.
func Update(path string, layer policy.Layer, change func(old []byte) ([]byte, error)) error {
	mode := fs.FileMode(0o644)
	if layer != policy.LayerRepo {
		path, mode = followLinks(path), 0o600
	}
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	// The file is replaced by each write, so the lock is on its folder. That leaves no lock file behind.
	lock := flock.New(dir, flock.SetFlag(os.O_RDONLY))
	if err := lock.Lock(); err != nil {
		return fmt.Errorf("locking %s: %w", dir, err)
	}
	defer lock.Close()
	old, err := readBytes(path, layer)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	text, err := change(old)
	switch {
	case err != nil || bytes.Equal(text, old):
		return err
	case len(text) > MaxSize:
		return fmt.Errorf("%s would pass the limit of %d KiB", path, MaxSize>>10)
	}
	removeDrafts(path)
	if err := renameio.WriteFile(path, text, mode, renameio.WithTempDir(dir)); err != nil {
		return fmt.Errorf("%s is unchanged: %w", path, err)
	}
	return nil
}

// removeDrafts removes what a killed edit left: renameio names a draft after its file and a long random number.
func removeDrafts(path string) {
	dir, name := filepath.Split(path)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		number, ok := strings.CutPrefix(entry.Name(), "."+name)
		if ok && len(number) > 14 && strings.Trim(number, "0123456789") == "" {
			_ = os.Remove(dir + entry.Name())
		}
	}
}

// LocalPath returns the local config file of a checkout.
func LocalPath(configDir, root string) string {
	return filepath.Join(configDir, "local", Hash(root)+".toml")
}

// StampLocal records in a local file which checkout it was written for.
func (e *Editor) StampLocal(root, remote string) error {
	return errors.Join(
		e.stamp("local.path", root),
		e.stamp("local.remote", remote),
		e.stamp("local.written_at", time.Now().UTC().Format(time.RFC3339)),
	)
}
