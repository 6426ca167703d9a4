package watch

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"cplt/policy/display"
	"cplt/policy/safefile"
)

// Shadow shows a copy in the place of a host's file. Both filters are mandatory.
type Shadow struct {
	Path string
	In   func(host []byte) []byte // Makes the copy.
	Out  Saver

	// Kind is how the copy takes the file's place: Substitute, Redirect, or None where the caller sees to that.
	// Then it lies at Name in Dir, and the agent may write all below Dir.
	Kind      Kind
	Dir, Name string
	// IfChanged leaves the host's file in place for as long as In changes nothing in it.
	IfChanged bool
	// InPlace rewrites the copy rather than replacing it.
	// Dir may be an overlay's layer, where a new file would not show.
	InPlace bool
}

// Saver gives the host what it may have of an edit, and reports whether that was all of it.
type Saver func(e Edit) (all bool, err error)

// Edit is a change to a shadow's copy.
type Edit struct {
	Path            string
	Base, Last, Now []byte // The copy as it was made, as it was last saved, and as it is.
	HostChanged     bool   // The host's file has changed too.
	Final           bool   // The session is over.
}

// Discard is the Saver of a copy that cannot be written.
func Discard(Edit) (bool, error) { return true, nil }

func unchanged(content []byte) []byte { return content }

// errHalfWritten has an edit tried again, at the next change or at the end.
var errHalfWritten = errors.New("the file is half written")

// format names a Saver that needs nothing but the journal.
type format uint8

const (
	unjournaled format = iota
	gitConfig
	gitExcludes
	wholeFile
)

func (k *keeper) saver(f format) Saver {
	switch f {
	case gitConfig:
		return k.saveConfig
	case gitExcludes:
		return func(e Edit) (bool, error) {
			e.Now = withoutHidden(e.Now)
			return k.saveWhole(e)
		}
	case wholeFile:
		return k.saveWhole
	}
	return Discard
}

// shadowState is the journal's record of a shadow.
type shadowState struct {
	Path, Dir, Name string
	Format          format
	Base, Last      []byte // Journaled only for git's config.
	Host, Copy      stamp  // As last seen.
}

type shadow struct {
	shadowState
	in  func([]byte) []byte
	out Saver

	kind      Kind
	ifChanged bool
	inPlace   bool
	shown     bool
	hidden    bool // The host's file cannot be read, so it cannot be filtered.
	unsaved   bool // The copy has edits that the host has not got.
	stale     bool // The host's file, or what In makes of it, has changed since the copy was made.
}

const (
	maxCopy     = 256 << 20
	maxFiltered = 16 << 20
)

// AddShadows keeps more files in step. It comes before Start.
func (w *Watch) AddShadows(shadows []Shadow) error {
	for _, s := range shadows {
		if err := w.addShadow(s, unjournaled); err != nil {
			return err
		}
	}
	return nil
}

// addShadow starts a shadow, unless the path has one.
func (w *Watch) addShadow(s Shadow, f format) error {
	for _, other := range w.shadows {
		if other.Path == s.Path {
			return nil
		}
	}
	if s.Kind != None {
		s.Dir, s.Name = w.Folder, "copy-"+strconv.Itoa(len(w.shadows))
	}
	if s.Kind == Redirect {
		s.Dir = filepath.Join(w.Folder, PrivateDir)
	}
	added := &shadow{
		shadowState: shadowState{Path: s.Path, Dir: s.Dir, Name: s.Name, Format: f},
		in:          s.In, out: s.Out, kind: s.Kind, ifChanged: s.IfChanged, inPlace: s.InPlace, stale: true,
	}
	if f == unjournaled { // A copy that an earlier session has left is no edit.
		added.Copy = stampOf(filepath.Join(s.Dir, s.Name))
	}
	w.shadows = append(w.shadows, added)
	return w.sync(added)
}

// sync carries the changes of each side to the other.
func (w *Watch) sync(s *shadow) error {
	saved, err := s.save(false)
	if err != nil {
		return err
	}
	s.stale = s.stale || stampOf(s.Path) != s.Host
	shown := s.stale && !s.unsaved
	if shown {
		err = w.show(s)
	}
	if s.Format == unjournaled || !saved && !shown {
		return err
	}
	state := s.shadowState
	if s.Format != gitConfig {
		state.Base, state.Last = nil, nil
	}
	return errors.Join(err, w.journal.append(record{Shadow: &state}))
}

// show makes the copy anew.
func (w *Watch) show(s *shadow) error {
	limit := int64(maxCopy)
	if s.Format != wholeFile {
		limit = maxFiltered
	}
	before := s.Host
	s.Host, s.stale = stampOf(s.Path), false
	host, err := safefile.Read(s.Path, limit)
	if s.hidden = err != nil && !errors.Is(err, fs.ErrNotExist); s.hidden && s.kind != None {
		w.warn(display.Tilde(w.policy.Dirs.Home, s.Path) +
			" is hidden, since it cannot be searched for credentials: " + err.Error())
		return nil
	} else if err != nil {
		return nil
	}
	content := s.in(host)
	if s.ifChanged && !s.shown && bytes.Equal(content, host) {
		return nil
	}
	if s.Format == gitConfig && s.shown && safefile.Exists(filepath.Join(s.Dir, s.Name)) {
		alone, err := s.renewConfig(content)
		if !alone {
			s.Host, s.stale = before, true
		}
		return err
	}
	s.Base, s.Last = content, content
	switch {
	case s.kind != None && !w.Can.Mounts:
		s.Base, s.Last, s.Name = host, host, ""
		if bytes.Equal(content, host) {
			return nil
		}
		return w.refuseExposed(s.Path)
	case s.kind == Substitute: // Its mount is on the file.
		err = overwrite(filepath.Join(s.Dir, s.Name), content)
	case s.inPlace:
		err = overwriteBelow(s.Dir, s.Name, content)
	default:
		err = replaceBelow(s.Dir, s.Name, content)
	}
	s.shown, s.Copy = true, stampOf(filepath.Join(s.Dir, s.Name))
	return err
}

// refuseExposed stops a launch that would show a credential, which only a mount could conceal. Later it can only warn.
func (w *Watch) refuseExposed(path string) error {
	grant := w.policy.Files.GrantAt(path)
	if grant.Access == 0 || grant.Path == path && grant.Chosen() {
		return nil
	}
	message := display.Text(display.Tilde(w.policy.Dirs.Home, path)) +
		" holds a credential that this sandbox cannot hide. " +
		"Take it out, and keep it in gh or a credential helper. To let the agent read it: " +
		display.SetLocal("allow.read", path)
	if !w.launched {
		return errors.New(message)
	}
	w.warn(message)
	return nil
}

// save hands a changed copy to its Saver, which also hears of the end if it has held something back.
func (s *shadow) save(final bool) (saved bool, err error) {
	if !final && s.gitHasLock() {
		return false, nil
	}
	now := stampOf(filepath.Join(s.Dir, s.Name))
	// What the agent has removed stays on the host.
	if s.Name == "" || now == (stamp{}) || now == s.Copy && (!final || !s.unsaved && s.Format != gitConfig) {
		return false, nil
	}
	content, err := readBelow(s.Dir, s.Name)
	if err != nil {
		return false, nil
	}
	e := Edit{
		Path: s.Path, Base: s.Base, Last: s.Last, Now: content, HostChanged: stampOf(s.Path) != s.Host, Final: final,
	}
	all, err := s.out(e)
	if s.unsaved = !all || err != nil; errors.Is(err, errHalfWritten) {
		return false, nil
	} else if err != nil {
		if !e.HostChanged {
			s.Host = stampOf(s.Path) // A write that failed has dated the file, which is no change of the user's.
		}
		return false, err
	}
	s.Last = content
	s.Copy = now
	s.Host = stampOf(s.Path)
	s.stale = s.stale || e.HostChanged
	return true, nil
}

// finding says how the copy is shown, if it is.
func (s *shadow) finding(folder string) (f finding, ok bool) {
	name, _ := filepath.Rel(folder, filepath.Join(s.Dir, s.Name))
	switch {
	case s.kind != None && s.hidden:
		return finding{path: s.Path, reason: denied}, true
	case s.kind == Redirect:
		return finding{path: s.Path, reason: redirected, copy: name}, s.shown
	case s.kind == Substitute:
		return finding{path: s.Path, reason: concealed, copy: name}, s.shown
	}
	return finding{}, false
}

// saveWhole is the Saver of a file that the agent may write as it likes.
func (k *keeper) saveWhole(e Edit) (bool, error) {
	theirs, err := safefile.Read(e.Path, maxCopy)
	switch {
	case err == nil && bytes.Equal(theirs, e.Now):
		return true, nil
	case stampOf(e.Path).Ctime > k.death:
		k.keep(e.Path, e.Now, "This file was changed after the session, so the session's version of it was not saved.")
		return true, nil
	case e.HostChanged && k.death == alive:
		k.keep(e.Path, theirs, "This file was changed both inside and outside the session. "+
			"The version from inside was saved.")
	}
	return true, overwrite(e.Path, e.Now)
}

// keep stores content that would otherwise be lost, and says where.
func (k *keeper) keep(path string, content []byte, reason string) {
	kept := filepath.Join(k.State, "quarantine", k.ID, filepath.Base(path))
	if err := errors.Join(os.MkdirAll(filepath.Dir(kept), 0o700), os.WriteFile(kept, content, 0o600)); err != nil {
		_ = os.Remove(kept) // It is not whole.
		k.complain(err)
		return
	}
	k.attention(path, reason, display.Shell("cp", kept, path))
}
