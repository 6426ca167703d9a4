package home

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"time"

	"cplt/policy/safefile"
)

// state is what cplt remembers of a slot. No session can reach it.
type state struct {
	Placed map[string]Entry `json:"placed"` // By their place in the home.
	// The size and time of a cache's index on the host, as last seen.
	Indexes map[string]string `json:"indexes,omitempty"`
	// The work that the user has heard of, and when it had last changed.
	Reported map[string]int64 `json:"reported,omitempty"`
}

func (s slot) stateFile() string { return string(s) + "/state.json" }

// readState returns a slot's state, or an empty one without the file. What cplt had placed then stays, as if a
// tool had written it.
func (s slot) readState() state {
	st := state{Placed: map[string]Entry{}, Indexes: map[string]string{}, Reported: map[string]int64{}}
	content, _ := os.ReadFile(s.stateFile())
	_ = json.Unmarshal(content, &st)
	return st
}

func (s slot) writeState(st state) error {
	content, err := json.Marshal(st)
	if err != nil {
		return err
	}
	return safefile.Replace(s.stateFile(), content)
}

// markUsed dates the owner file, by which homes are pruned.
func (s store) markUsed(owner string) error {
	now := time.Now()
	err := os.Chtimes(s.ownerFile(), now, now)
	if errors.Is(err, fs.ErrNotExist) {
		return os.WriteFile(s.ownerFile(), []byte(owner), 0o600)
	}
	return err
}

func checksum(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:12])
}
