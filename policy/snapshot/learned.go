package snapshot

import (
	"encoding/json"
	"os"
	"path/filepath"

	"cplt/policy"
	"cplt/policy/safefile"
	"cplt/policy/snapshot/ipc"
)

const learnedName = "cplt-learned.json"

// WriteLearned stores what the broker has learned in a session folder.
func WriteLearned(dir string, learned policy.Learned) error {
	data, err := json.Marshal(learned)
	if err != nil {
		return err
	}
	return safefile.Replace(filepath.Join(dir, learnedName), data)
}

// Learned returns what the broker of this program's session has learned. Outside a session that is nothing.
func Learned() (learned policy.Learned) {
	if session, ok := ipc.Locate(); ok {
		data, _ := os.ReadFile(filepath.Join(session.Dir, learnedName))
		_ = json.Unmarshal(data, &learned)
	}
	return learned
}
