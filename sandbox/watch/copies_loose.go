package watch

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cplt/policy"
	"cplt/policy/repo"
)

// LooseFiles lists, by folder, the writable files in the home whose folder is not granted. Programs save
// such a file by renaming a sibling over it, so the sandbox gets a folder of its own there, LooseDir.
func LooseFiles(p *policy.Policy) map[string][]string {
	loose := map[string][]string{}
	for _, grant := range p.Files.Grants {
		dir := filepath.Dir(grant.Path)
		if !grant.Dir && grant.Access.Has(policy.Write) && policy.Within(dir, p.Dirs.Home) && p.Files.GrantAt(dir).Path == "" {
			if info, err := os.Lstat(grant.Path); err != nil || info.Mode().IsRegular() && info.Size() < maxCopy {
				loose[dir] = append(loose[dir], filepath.Base(grant.Path))
			}
		}
	}
	return loose
}

// LooseDir is the stand-in for dir, relative to the session's folder.
func LooseDir(dir string) string {
	return filepath.Join(PrivateDir, "loose"+strings.NewReplacer("%", "%25", "/", "%2F").Replace(dir))
}

func (w *Watch) copyLooseFile(dir, name string) error {
	c := &privateCopy{Path: filepath.Join(dir, name), Copy: filepath.Join(LooseDir(dir), name)}
	c.host, w.Copies = stampOf(c.Path), append(w.Copies, c)
	if err := os.MkdirAll(filepath.Join(w.Folder, LooseDir(dir)), 0o700); err != nil {
		return err
	}
	content, err := repo.ReadFile(c.Path, maxCopy)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err == nil {
		err = os.WriteFile(filepath.Join(w.Folder, c.Copy), content, 0o600)
	}
	c.copy = stampOf(filepath.Join(w.Folder, c.Copy))
	return err
}

// noteStrays owns up to files that were written beside a loose file, and so never reached the host.
func (w *Watch) noteStrays() {
	for dir, names := range w.loose {
		entries, _ := os.ReadDir(filepath.Join(w.Folder, LooseDir(dir)))
		for _, entry := range entries {
			content, _ := repo.ReadFile(filepath.Join(w.Folder, LooseDir(dir), entry.Name()), maxCopy)
			if len(content) > 0 && !slices.Contains(names, entry.Name()) {
				w.keep(filepath.Join(dir, entry.Name()), content, "The agent wrote this file outside its grants, and it was not saved there.")
			}
		}
	}
}
