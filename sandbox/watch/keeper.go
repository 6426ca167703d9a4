package watch

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"cplt/policy"
	"cplt/policy/repo"
	"cplt/policy/safefile"
	"cplt/report/event"
)

// keeper puts the host in order, during a session and after it. It knows only what the
// journal holds, so the next launch can finish for a session that was killed.
type keeper struct {
	scope
	places
	hooks   map[string]*hookSet
	shadows []*shadow

	record   event.Recorder
	death    int64            // What changed after this is not the session's work, and is only reported.
	over     bool             // No process of the session is left.
	checked  map[string]stamp // Files that have been inspected, as they then stood.
	said     map[string]bool
	gitlinks []string
}

const alive = math.MaxInt64

func newKeeper(s scope, record event.Recorder, death int64) *keeper {
	return &keeper{
		scope: s, record: record, death: death,
		hooks: map[string]*hookSet{}, checked: map[string]stamp{}, said: map[string]bool{},
	}
}

// Recover finishes the housekeeping of sessions that were killed.
func Recover(state string, tell event.Recorder) {
	eachJournal(state, func(file *os.File, dead bool) {
		if !dead {
			return
		}
		switch versionOf(file) {
		case 1:
			if states := decodeAll[journalV1](file); len(states) > 0 {
				old := states[len(states)-1]
				finishJournal(file, old.records(), tell, old.clearFlags())
			}
		case journalVersion:
			finishJournal(file, decodeAll[record](file), tell, nil)
		}
	})
}

// finishJournal does what a dead session's records call for. failure is that of what has been done already.
func finishJournal(file *os.File, records []record, tell event.Recorder, failure error) {
	info, err := file.Stat()
	if err != nil || len(records) == 0 || records[0].Scope == nil {
		_ = os.Remove(file.Name())
		return
	}
	// The warden touches the private folder once every process is gone.
	s := *records[0].Scope
	death := max(info.ModTime().UnixNano(), stampOf(filepath.Join(s.Folder, PrivateDir)).Ctime)
	k := newKeeper(s, tell, death+int64(repo.Tick))
	for _, r := range records {
		switch {
		case r.Scope != nil:
			k.scope = *r.Scope // A grant has widened it.
		case r.Places != nil:
			k.places = *r.Places
		case r.Hooks != nil:
			k.hooks[r.Hooks.Path] = r.Hooks
		case r.Shadow != nil:
			k.shadows = slices.DeleteFunc(k.shadows, func(old *shadow) bool { return old.Path == r.Shadow.Path })
			k.shadows = append(k.shadows, &shadow{shadowState: *r.Shadow, in: unchanged, out: k.saver(r.Shadow.Format)})
		}
	}
	k.removeDrafts()
	if info.Mode().Perm() != disarmedMode {
		k.lastLook()
	}
	k.finish(file, failure)
}

// lastLook disarms what is left, once no process of the session is.
func (k *keeper) lastLook() found {
	k.over = true
	k.removeStubs()
	found := scan(k.Trees, k.State)
	k.disarm(found, false)
	k.noteChangedHooks()
	for path, before := range k.Configs {
		if k.Can.DenyWrites && k.death == alive {
			k.noteHostChanges(path, before)
		}
	}
	k.noteUnsearched(found)
	k.noteLinkedEdits(found.packages)
	k.restoreHeads()
	k.notePendingRebases()
	for _, t := range k.Trees {
		t.saveCache(k.State)
	}
	return found
}

// finish saves the copies, and removes the session's folders and then its journal.
// After a failure that can be mended it leaves those for the next launch.
func (k *keeper) finish(journal *os.File, failure error) {
	k.removeFolders(journal, k.saveCopies(journal, failure))
}

// saveCopies reports whether the copies are done with.
func (k *keeper) saveCopies(journal *os.File, failure error) (done bool) {
	for _, s := range k.shadows {
		_, err := s.save(true)
		failure = errors.Join(failure, err)
	}
	if isTemporary(failure) {
		k.complain(fmt.Errorf("%w. The next launch tries again", failure))
		// The failed write has dated the host's file, and must count as the session's.
		if now := time.Now(); k.death == alive {
			_ = os.Chtimes(journal.Name(), now, now)
		}
		_ = journal.Chmod(disarmedMode)
		return false
	}
	k.complain(failure)
	return true
}

// removeAllButCopies removes what is of no use once the agent is gone.
func (k *keeper) removeAllButCopies() {
	entries, _ := os.ReadDir(k.Folder)
	for _, entry := range entries {
		if entry.Name() != PrivateDir {
			_ = safefile.RemoveAll(filepath.Join(k.Folder, entry.Name()))
		}
	}
	_ = safefile.RemoveAll(k.Scratch)
}

func (k *keeper) removeFolders(journal *os.File, withCopies bool) {
	_ = safefile.RemoveAll(k.Scratch)
	if withCopies {
		_ = safefile.RemoveAll(k.Folder)
		_ = os.Remove(journal.Name())
	}
}

// ownName is what a session calls its drafts and locks, so that they can be found after a crash.
func (s *scope) ownName() string { return ".cplt-" + s.ID }

func (k *keeper) removeDrafts() {
	_ = safefile.RemoveAll(filepath.Join(k.State, k.ownName()))
	for _, s := range k.Stubs {
		_ = os.Remove(filepath.Join(filepath.Dir(s.Path), k.ownName()))
	}
	for _, s := range k.shadows {
		if holder, _ := os.Readlink(s.Path + ".lock"); holder == k.ownName() {
			_ = os.Remove(s.Path + ".lock")
		}
	}
}

// mention is attention for what has no fix.
func (k *keeper) mention(path, reason string) { k.attention(path, reason, "") }

// attention says a thing once.
func (k *keeper) attention(path, reason, fix string) {
	if k.said[path+reason+fix] {
		return
	}
	k.said[path+reason+fix] = true
	e := event.Event{Kind: event.Attention}
	e.Subject, e.Reason, e.Fix = path, reason, fix
	for _, root := range k.Roots {
		if policy.Within(path, root) && len(root) > len(e.Repo) {
			e.Repo = root
		}
	}
	k.record(e)
}

func (k *keeper) complain(err error) {
	if err != nil {
		k.mention(k.Project, "cplt could not finish its housekeeping: "+err.Error())
	}
}
