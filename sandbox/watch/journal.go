package watch

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"cplt/policy"
)

const journalVersion = 2

// record is one entry of a journal, and has one field besides Version. It is on disk before
// the host is changed, and holds all that is needed to put that right without a Policy.
type record struct {
	Version int
	Scope   *scope
	Places  *places
	Hooks   *hookSet
	Shadow  *shadowState
}

// scope is a session, and the part of its policy that the clearing up obeys.
type scope struct {
	ID                     string
	Started                time.Time
	State, Folder, Scratch string
	Project                string
	Roots                  []string // Of the repositories in scope.
	Can                    policy.Capabilities
	Files                  policy.Files
	Trees                  []*tree
	PushRemotes            []string // The names of the remotes that a push rule names.
	AnyRemote              bool     // A rule may name any.
}

// journaled keeps what clearing up needs to know of the grants.
func journaled(all policy.Files) (kept policy.Files) {
	for _, g := range all.Grants {
		kept.Grants = append(kept.Grants, policy.Grant{Path: g.Path, Access: g.Access, GitWrites: g.GitWrites})
	}
	return kept
}

// journal is a file of records, locked for as long as its session lives.
type journal struct {
	file    *os.File
	encoder *gob.Encoder
	pending bytes.Buffer // Gob would write each type by itself.
}

func journalDir(state string) string { return filepath.Join(state, "running") }

// startJournal tries again if another launch takes the new file for a dead session's.
func startJournal(state, id string) (*journal, error) {
	if err := os.MkdirAll(journalDir(state), 0o700); err != nil {
		return nil, err
	}
	for {
		file, err := os.OpenFile(filepath.Join(journalDir(state), id), os.O_WRONLY|os.O_CREATE, 0o600)
		if err != nil {
			return nil, err
		}
		if err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX); err == nil && stillNamed(file) {
			j := &journal{file: file}
			j.encoder = gob.NewEncoder(&j.pending)
			return j, nil
		}
		file.Close()
		if err != nil {
			return nil, err
		}
	}
}

// append leaves the earlier records whole on a full disk.
func (j *journal) append(r record) error {
	r.Version = journalVersion
	err := j.encoder.Encode(r)
	if err == nil {
		_, err = j.pending.WriteTo(j.file)
	}
	if err != nil {
		return fmt.Errorf("writing the session's journal: %w", err)
	}
	return nil
}

// touch notes that the session is alive.
func (j *journal) touch() { _ = os.Chtimes(j.file.Name(), time.Time{}, time.Now()) }

func stillNamed(file *os.File) bool {
	held, err := file.Stat()
	named, nameErr := os.Lstat(file.Name())
	return err == nil && nameErr == nil && os.SameFile(held, named)
}

// decodeAll reads a journal from its start, as far as it is whole.
func decodeAll[T record | journalV1 | versioned](file *os.File) (all []T) {
	for decoder := gob.NewDecoder(io.NewSectionReader(file, 0, 1<<62)); ; {
		var next T
		if decoder.Decode(&next) != nil {
			return all
		}
		all = append(all, next)
	}
}

type versioned struct{ Version int }

func versionOf(file *os.File) int {
	if all := decodeAll[versioned](file); len(all) > 0 {
		return all[0].Version
	}
	return journalVersion
}

// disarmedMode marks the journal of a session that has been disarmed, and has only copies left to save.
// A mode can be set on a full disk, and by another process than the one that wrote the journal.
const disarmedMode = 0o400

// laterError marks a failure that the user can mend, and whose work must not be given up.
type laterError struct{ error }

// isTemporary reports whether a failure is one of those, or a full disk.
func isTemporary(err error) bool {
	return errors.As(err, new(laterError)) || errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

// eachJournal calls visit with each journal, and whether its session is dead. A dead one's is locked meanwhile.
func eachJournal(state string, visit func(file *os.File, dead bool)) {
	entries, _ := os.ReadDir(journalDir(state))
	for _, entry := range entries {
		if file, err := os.Open(filepath.Join(journalDir(state), entry.Name())); err == nil {
			visit(file, syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil && stillNamed(file))
			file.Close()
		}
	}
}
