package report

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

const (
	keepFor       = 30 * 24 * time.Hour
	keepBytes     = 2 << 30 // For the sessions, and again for the shared copies.
	keepPlainLogs = 2000    // Sessions without a baseline.
	pruneEvery    = 10 * time.Minute
)

func (a Archive) pruneStamp() string { return filepath.Join(a.State, "pruned") }

func (a Archive) pruneIsDue() bool {
	info, err := os.Stat(a.pruneStamp())
	return err != nil || time.Since(info.ModTime()).Abs() > pruneEvery
}

// prune removes what is too old or past the size limit, oldest first. Nothing
// depends on it, so it ignores errors and leaves the rest to its next run.
func (a Archive) prune() {
	_ = os.WriteFile(a.pruneStamp(), []byte("\n"), 0o600)
	ids, hasFolder := a.ids()
	var total int64
	var plainLogs, folders int
	for _, id := range ids {
		total += diskUse(a.logPath(id))
		if hasFolder[id] {
			total, folders = total+diskUse(a.dataDir(id)), folders+1
		} else {
			plainLogs++
		}
		// The last session that can be undone stays, whatever its size.
		tooMuch := total > keepBytes && (!hasFolder[id] || folders > 1) || !hasFolder[id] && plainLogs > keepPlainLogs
		if (tooMuch || time.Since(a.lastAlive(id)) > keepFor) && !a.running(id) {
			_ = os.Remove(a.logPath(id))
		}
	}
	// The log goes first, so that a session is never seen with half its folder.
	for id := range hasFolder {
		if _, err := os.Stat(a.logPath(id)); os.IsNotExist(err) {
			_ = os.RemoveAll(a.dataDir(id))
		}
	}
	pruneFolder(a.cache())
	pruneFolder(filepath.Join(a.State, "quarantine"))
}

func pruneFolder(dir string) {
	entries, _ := os.ReadDir(dir)
	var infos []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			infos = append(infos, info)
		}
	}
	slices.SortFunc(infos, func(x, y fs.FileInfo) int { return y.ModTime().Compare(x.ModTime()) })
	var total int64
	for i, info := range infos {
		path := filepath.Join(dir, info.Name())
		total += diskUse(path)
		if total > keepBytes && i > 0 || time.Since(info.ModTime()) > keepFor {
			_ = os.RemoveAll(path)
		}
	}
}

func diskUse(path string) (total int64) {
	const block = 4096
	_ = filepath.WalkDir(path, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			if info, err := entry.Info(); err == nil {
				total += max(info.Size(), block)
			}
		}
		return nil
	})
	return total
}
