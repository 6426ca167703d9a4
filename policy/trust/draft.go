package trust

import (
	"os"
	"path/filepath"

	"cplt/policy"
	"cplt/policy/config"
	"cplt/policy/safefile"
)

func (s Store) draftPath(c policy.Checkout) string {
	return filepath.Join(s.StateDir, "drafts", config.Hash(c.Root))
}

func workingCopyHash(c policy.Checkout) []byte {
	text, _ := safefile.Read(filepath.Join(c.Root, config.RepoFile), 1<<20)
	return []byte(config.Hash(string(text)))
}

// NoteDraft remembers that cplt itself has just written .cplt.toml. A failure costs only an exit status.
func (s Store) NoteDraft(c policy.Checkout) {
	if path := s.draftPath(c); os.MkdirAll(filepath.Dir(path), 0o700) == nil {
		_ = os.WriteFile(path, workingCopyHash(c), 0o600)
	}
}

// IsDraft reports whether .cplt.toml is as cplt last wrote it, when it told the user to approve and commit.
func (r *Repo) IsDraft() bool {
	noted, _ := os.ReadFile(r.store.draftPath(r.Checkout))
	return string(noted) == string(workingCopyHash(r.Checkout))
}
