package agenthome

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/google/renameio/v2"

	"cplt/policy"
	"cplt/policy/agentfile"
	"cplt/policy/safefile"
	"cplt/policy/secret"
	"cplt/policy/snapshot/ipc"
	"cplt/policy/symlinks"
	"cplt/sandbox/broker/standin"
	"cplt/sandbox/watch"
)

// shadow is a file in which an agent keeps settings, state and credentials.
type shadow struct {
	policy.AgentFile
	*folder
	host string // As the user names it.
	path string // With its symlinks resolved.
	base string // Holds what the host's file last gave the copy.

	left []byte // The copy at launch, if the host has no such file.
	item []byte // What the Keychain holds in the place of the file.
}

// shadowFiles lists the shadows, and mends the copy of each file that the host lacks.
func (f *folder) shadowFiles() error {
	for _, file := range f.Files {
		host := f.HostFile(f.policy, file)
		way := symlinks.Of(host)
		s := &shadow{
			AgentFile: file, folder: f, host: host, path: way.Path, base: f.Books + ".base" + filepath.Base(file.Name),
		}
		if f.granted(s.path) && policy.Within(s.path, f.At) && f.policy.Can().Mounts {
			continue
		}
		allowed := f.mayRead(host, way)
		content, err := safefile.Read(s.path, maxSettings)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%w. Mend or remove that file", err)
		}
		if file.Keychain != "" {
			s.item = f.Secrets.InKeychain(host)
		}
		switch {
		case s.item != nil:
			s.left = s.in(nil)
			err = f.write(file.Name, s.left)
		case err != nil || !allowed:
			err = s.forgetHost()
			s.left, _ = f.inside().read(file.Name)
		default:
			s.warnOfNewKeys(content)
			err = safefile.MakeFolders(f.root, filepath.Dir(file.Name))
		}
		if err != nil {
			return err
		} else if allowed {
			f.Shadows = append(f.Shadows, watch.Shadow{
				Path: s.path, In: s.in, Out: s.save, Dir: f.Own, Name: file.Name,
			})
		}
	}
	return nil
}

// forgetHost takes out of the copy what came from a file that is gone, as after a logout.
func (s *shadow) forgetHost() error {
	if _, err := os.Lstat(s.base); err != nil && s.Shell == "" {
		return nil
	}
	content := s.in(nil)
	_ = os.Remove(s.base)
	if rest, err := parse(s.Name, content); err == nil && len(rest.Members("")) > 0 {
		return s.write(s.Name, content)
	}
	_ = s.root.Remove(s.Name) // The session may have removed it.
	return nil
}

func (s *shadow) warnOfNewKeys(host []byte) {
	base, _ := os.ReadFile(s.base)
	mark := []byte(secret.StandIn)
	if !bytes.Contains(base, mark) && bytes.Contains(s.filter(host), mark) {
		s.warnOfKey(s.host)
	}
}

// in makes the copy: the host's file as a session may see it, with what earlier sessions have added.
func (s *shadow) in(host []byte) []byte {
	if s.item != nil {
		host = s.item
	}
	shown := s.filter(host)
	base, _ := os.ReadFile(s.base)
	last, _ := s.inside().read(s.Name)
	if !bytes.Equal(base, shown) {
		_ = os.WriteFile(s.base, shown, 0o600) // Without it, the host's keys win.
	}
	if len(last) == 0 || bytes.Equal(last, base) || filepath.Ext(s.Name) == ".env" {
		return shown
	}
	then, thenErr := parse(s.Name, base)
	ours, oursErr := parse(s.Name, last)
	if thenErr != nil || oursErr != nil {
		return shown
	}
	return s.edit(shown, func(theirs *agentfile.File) {
		s.carry("", then, ours, theirs)
		s.adapt(theirs)
	})
}

// filter returns the host's file without its credentials and other projects' data.
func (s *shadow) filter(host []byte) []byte {
	if _, err := parse(s.Name, host); err != nil && s.Login {
		return []byte("{}\n") // It is broken, so its logins cannot be found.
	}
	shown := s.edit(host, func(file *agentfile.File) {
		for _, pointer := range s.Withheld {
			file.Remove(pointer)
		}
		for _, pointer := range s.ByProject {
			for _, dir := range file.Members(pointer) {
				// Trust in a folder holds for all below it.
				if !s.inRepository(dir) && !policy.Within(s.policy.Dirs.Work, dir) && dir != s.mainCheckout() {
					file.Remove(agentfile.Pointer(pointer, dir))
				}
			}
		}
		s.adapt(file)
	})
	if shown = s.Secrets.ConcealFile(s.host, s.relocate(s.Name, shown)); s.granted(s.path) {
		return shown
	}
	return conceal(s.Name, shown)
}

func (s *shadow) mainCheckout() string { return filepath.Dir(s.policy.LaunchCheckout().CommonDir) }

// adapt sets what must differ inside. The shim's path is the same in every session only with mounts.
func (s *shadow) adapt(file *agentfile.File) {
	if s.Shell != "" && s.policy.Can().Mounts && file.Raw(s.Shell) == "" {
		file.Set(s.Shell, strconv.Quote(ipc.MountedDir+"/bin/bash"))
	} else if s.Shell != "" && !s.policy.Can().Mounts && strings.HasPrefix(file.Text(s.Shell), ipc.MountedDir) {
		file.Remove(s.Shell)
	}
	for _, pointer := range s.Off {
		if file.Raw(pointer) != "" {
			file.Set(pointer, "false")
		}
	}
}

// carry gives the host's side what a session has added or changed, where the host has not changed it too.
// What a session has removed comes back, so that no rule of the user's stays switched off.
func (s *shadow) carry(pointer string, then, ours, theirs *agentfile.File) {
	was := then.Raw(pointer)
	now := ours.Raw(pointer)
	host := theirs.Raw(pointer)
	switch {
	case now == was, slices.Contains(s.Saved, pointer) && now[0] != '{':
	case now[0] == '{' && host != "" && host[0] == '{':
		for _, member := range ours.Members(pointer) {
			s.carry(agentfile.Pointer(pointer, member), then, ours, theirs)
		}
	case now[0] == '[' && host != "" && host[0] == '[':
		all, before := elements(host), elements(was)
		for _, element := range elements(now) {
			same := func(other json.RawMessage) bool { return bytes.Equal(element, other) }
			if !slices.ContainsFunc(all, same) && !slices.ContainsFunc(before, same) {
				all = append(all, element)
			}
		}
		joined, _ := json.Marshal(all)
		theirs.Set(pointer, string(joined))
	case host == was && (standin.In(now) == "" || !s.HoldsLogin()): // A login's stand-in ends with its session.
		theirs.Set(pointer, now)
	}
}

// elements returns those of a JSON array, each spelt in one way.
func elements(array string) (list []json.RawMessage) {
	_ = json.Unmarshal([]byte(array), &list)
	for i := range list {
		list[i] = json.RawMessage(canonical(string(list[i])))
	}
	return list
}

// edit changes a file. One that is broken, or that the change leaves alone, stays as it is written.
func (s *shadow) edit(content []byte, change func(*agentfile.File)) []byte {
	file, err := parse(s.Name, content)
	if err != nil {
		return content
	}
	before := file.Raw("")
	if change(file); file.Raw("") == before {
		return content
	}
	if edited, err := file.Encode(s.Name); err == nil {
		return edited
	}
	return nil
}

// parse takes an empty file for an empty object, and refuses anything but an object.
func parse(name string, content []byte) (*agentfile.File, error) {
	if len(bytes.TrimSpace(content)) == 0 {
		return agentfile.ParseJSON([]byte("{}\n"))
	}
	// The parsers recurse, and too deep a document would end the process.
	const maxBrackets = 200_000
	if bytes.Count(content, []byte("["))+bytes.Count(content, []byte("{")) > maxBrackets {
		return nil, errors.New("it holds too many values")
	}
	if !bytes.HasSuffix(content, []byte("\n")) { // Or a comment on the last line has no end.
		content = slices.Concat(content, []byte("\n"))
	}
	file, err := agentfile.Parse(name, content)
	if err != nil || !file.IsObject() {
		return nil, errors.New("it is not valid")
	}
	return file, nil
}

func (s *shadow) readHost() ([]byte, error) {
	if s.item == nil {
		return safefile.Read(s.path, maxSettings)
	} else if item := s.Secrets.InKeychain(s.host); item != nil {
		return item, nil
	}
	return nil, errors.New("the Keychain's item cannot be read")
}

// writeHost replaces the host's file, and keeps its mode.
func (s *shadow) writeHost(content []byte) error {
	if s.item != nil {
		return s.Secrets.SaveInKeychain(s.host, content)
	}
	if err := os.MkdirAll(filepath.Dir(s.path), 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(s.path, content, 0o600, renameio.WithTempDir(filepath.Dir(s.path)))
}
