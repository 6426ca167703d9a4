// Package trust decides how much of a repository's own word counts. An agent can
// edit and commit anything in a checkout, so what loosens a session needs the
// user's approval, and what tightened one is remembered out of the agent's reach.
package trust

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"cplt/policy"
	"cplt/policy/config"
)

// version is that of every stored record.
const version = 1

// Store is where approvals and remembered rules are kept.
type Store struct {
	ConfigDir string
	StateDir  string
}

// The Rust cplt keeps .toml files in the same trust folder. They are neither read nor touched.
func (s Store) approvalsPath(c policy.Checkout) string {
	return filepath.Join(s.ConfigDir, "trust", config.Hash(c.CommonDir)+".json")
}

func (s Store) rulesPath(c policy.Checkout) string {
	return filepath.Join(s.StateDir, "rules", config.Hash(MainRoot(c))+".json")
}

func (s Store) treePath(root string) string {
	return filepath.Join(s.StateDir, "trees", config.Hash(root)+".json")
}

func (s Store) headPath(root string) string {
	return filepath.Join(s.StateDir, "heads", config.Hash(root))
}

// MainRoot is the same for all worktrees of a repository, and for a folder before and after git init.
func MainRoot(c policy.Checkout) string {
	switch {
	case c.CommonDir == "":
		return c.Root
	case filepath.Base(c.CommonDir) == ".git":
		return filepath.Dir(c.CommonDir)
	}
	return c.CommonDir
}

type envelope[T any] struct {
	Version int `json:"version"`
	Record  T   `json:"record"`
}

// load reads a record. One that is not there is the zero record.
func load[T any](path string) (T, error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return *new(T), err
	}
	return decode[T](path, data)
}

func decode[T any](path string, data []byte) (T, error) {
	var stored envelope[T]
	if data == nil {
		return stored.Record, nil
	}
	if err := json.Unmarshal(data, &stored); err != nil {
		return stored.Record, fmt.Errorf("%s is damaged (%w). Remove it, then check `cplt trust show`", path, err)
	}
	if stored.Version != version {
		return stored.Record, fmt.Errorf("%s has version %d, which this cplt cannot read. Upgrade cplt",
			path, stored.Version)
	}
	return stored.Record, nil
}

// update changes a record under a lock.
func update[T any](path string, change func(*T)) error {
	return config.Update(path, policy.LayerGlobal, func(old []byte) ([]byte, error) {
		record, err := decode[T](path, old)
		if err != nil {
			return nil, err
		}
		change(&record)
		data, err := json.MarshalIndent(envelope[T]{version, record}, "", "  ")
		return append(data, '\n'), err
	})
}
