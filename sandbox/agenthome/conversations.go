package agenthome

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
	"unicode/utf16"

	"github.com/bmatcuk/doublestar/v4"

	"cplt/policy"
	"cplt/policy/agentfile"
	"cplt/policy/safefile"
)

// maxDashed is where Claude Code cuts a name, and adds a hash of its own.
const maxDashed = 200

var patternEscapes = strings.NewReplacer("*", `\*`, "?", `\?`, "[", `\[`, `\`, `\\`)

// spell puts a project's folder in a pattern.
func spell(pattern, dir string) string {
	dashed := utf16.Encode([]rune(dir))
	for i, c := range dashed {
		if (c < '0' || c > '9') && (c|0x20 < 'a' || c|0x20 > 'z') {
			dashed[i] = '-'
		}
	}
	if len(dashed) > maxDashed {
		dashed = append(dashed[:maxDashed], '*')
	}
	flat := patternEscapes.Replace(strings.NewReplacer("/", "-", `\`, "-", ":", "-").Replace(dir))
	return strings.NewReplacer("{dashed}", string(utf16.Decode(dashed)), "{flat}", flat).Replace(pattern)
}

// candidates lists the conversations that may be of the project, or of a folder in it.
func (f *folder) candidates(in tree) []string {
	if f.Conversations.Path == "" {
		return nil
	}
	names, _ := fs.Glob(in, spell(strings.ReplaceAll(f.Conversations.Path, "}", "}*"), f.policy.Dirs.Project))
	return names
}

// head is the file of a conversation that names its project.
func (f *folder) head(conversation string) string {
	if len(f.Conversations.Files) == 0 {
		return conversation
	}
	return filepath.Join(conversation, f.Conversations.Files[0])
}

// belongs reports whether a conversation is the project's, and lies where the agent would put it.
func (f *folder) belongs(in tree, conversation string) bool {
	dir := f.projectOf(in, f.head(conversation))
	if dir == "" && strings.Contains(f.Conversations.Path, "{") {
		dir = f.policy.Dirs.Work // It has not got that far, so its place decides.
	}
	inPlace, _ := filepath.Match(spell(f.Conversations.Path, dir), conversation)
	return inPlace && filepath.Clean(dir) == dir && policy.Within(dir, f.policy.Dirs.Project)
}

// projectOf returns the folder that a file names, or "".
func (f *folder) projectOf(in tree, name string) string {
	file, _, err := in.regular(name, maxFile)
	if err != nil {
		return ""
	}
	defer file.Close()
	lines, key := bufio.NewReader(io.LimitReader(file, maxSettings)), f.Conversations.Key
	_, last := agentfile.Split(key)
	// Most are other projects', which the first bytes tell.
	start, _ := lines.Peek(lines.Size())
	if _, rest, named := bytes.Cut(start, []byte(`"`+last+`":"`)); named {
		dir, _, whole := bytes.Cut(rest, []byte(`"`))
		if whole && !bytes.ContainsRune(dir, '\\') && !policy.Within(string(dir), f.policy.Dirs.Project) {
			return string(dir)
		}
	}
	for err == nil {
		var line string
		line, err = lines.ReadString('\n')
		if value, isYAML := strings.CutPrefix(line, last+": "); isYAML || key == "" {
			return strings.Trim(value, "\"' \r\n")
		} else if !strings.Contains(line, `"`+last+`"`) {
			continue
		}
		if entry, err := parse(".json", []byte(line)); err == nil && entry.Text(key) != "" {
			return entry.Text(key)
		}
	}
	return ""
}

// filesOf lists the regular files of a conversation. The head comes first.
func (f *folder) filesOf(in tree, lstat func(string) (fs.FileInfo, error), conversation string) (names []string) {
	head, dir := f.head(conversation), conversation
	if head == conversation {
		dir = strings.TrimSuffix(conversation, filepath.Ext(conversation))
	}
	if info, err := lstat(head); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	names = append(names, head)
	if info, err := lstat(dir); err != nil || !info.IsDir() || head == conversation && !isID(filepath.Base(dir)) {
		return names
	}
	_ = fs.WalkDir(in, dir, func(name string, entry fs.DirEntry, err error) error {
		listed := func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, name[len(dir)+1:]) }
		if err == nil && entry.Type().IsRegular() && name != head &&
			(head == conversation || slices.ContainsFunc(f.Conversations.Files, listed)) {
			names = append(names, name)
		}
		return nil
	})
	return names
}

// isID tells a conversation's name from that of a folder beside them, such as "memory".
func isID(name string) bool { return strings.ContainsAny(name, "0123456789") }

func (f *folder) hostLstat(name string) (fs.FileInfo, error) {
	return os.Lstat(filepath.Join(f.Host, name))
}

// copyConversations brings the project's conversations in, and drops those that the host has dropped.
func (f *folder) copyConversations() error {
	known, found := f.ledger.Conversations, map[string]bool{}
	for _, conversation := range f.candidates(f.outside()) {
		if f.denied(filepath.Join(f.Host, conversation)) || !f.belongs(f.outside(), conversation) {
			continue
		}
		for _, name := range f.filesOf(f.outside(), f.hostLstat, conversation) {
			found[name] = true
			now := pair{stampOf(f.hostLstat(name)), f.ownStamp(name)}
			if now.Own != (stamp{}) && (now.Host == known[name].Host || now.Own != known[name].Own) {
				continue // It is in step, or a session that runs is writing it.
			} else if err := f.copyIn(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	for name, was := range known {
		if found[name] {
			continue
		} else if _, err := f.hostLstat(name); errors.Is(err, fs.ErrNotExist) && f.ownStamp(name) == was.Own {
			_ = f.root.Remove(name)
			_ = f.root.Remove(filepath.Dir(name))
			f.ledger.set(known, name, pair{})
		}
	}
	return nil
}

func (f *folder) copyIn(name string) error {
	file, info, err := f.outside().regular(name, maxFile)
	if err != nil {
		f.warn("The agent does not see " + f.shown(filepath.Join(f.Host, name)) + ", since it could not be read.")
		return nil
	}
	defer file.Close()
	if f.Conversations.Index != "" {
		_ = f.write(policy.Unindexed, nil) // The next copy says what is wrong.
	}
	if err := f.copy(name, io.LimitReader(file, info.Size()), 0o600); err != nil {
		return err
	}
	err = f.root.Chtimes(name, time.Time{}, info.ModTime()) // The agent continues the latest.
	f.ledger.set(f.ledger.Conversations, name, pair{stampOf(info, nil), f.ownStamp(name)})
	return err
}

// saveConversations gives the host what sessions have written.
// Until they are over, it leaves what both sides have changed.
func (f *folder) saveConversations(over bool) {
	for _, conversation := range f.candidates(f.inside()) {
		changed := slices.DeleteFunc(f.filesOf(f.inside(), f.root.Lstat, conversation), func(name string) bool {
			return f.ownStamp(name) == f.ledger.Conversations[name].Own
		})
		if len(changed) == 0 || !f.belongs(f.inside(), conversation) || f.denied(filepath.Join(f.Host, conversation)) {
			continue
		}
		var err error
		if f.isTaken(conversation) {
			err = errors.New("another project has that name there")
		}
		for _, name := range changed {
			if err == nil {
				err = f.saveOut(name, over)
			}
		}
		if err != nil && over && f.ledger.Reported[conversation] != f.ownStamp(changed[0]).Time {
			f.ledger.Reported[conversation], f.ledger.changed = f.ownStamp(changed[0]).Time, true
			f.attention(filepath.Join(f.Host, conversation),
				"This conversation was not saved on the host: "+err.Error()+". It is in "+
					f.shown(filepath.Join(f.Own, conversation))+".")
		}
	}
}

// isTaken reports whether saving a conversation would put it among another project's.
func (f *folder) isTaken(conversation string) bool {
	others := []string{conversation}
	if own, _ := filepath.Match(spell(f.Conversations.Path, f.policy.Dirs.Project), conversation); !own {
		// The folders a/b and a-b are spelt alike.
		others, _ = fs.Glob(f.outside(),
			patternEscapes.Replace(filepath.Dir(conversation))+"/"+filepath.Base(f.Conversations.Path))
	}
	return slices.ContainsFunc(others, func(other string) bool {
		_, err := f.hostLstat(f.head(other))
		return err == nil && !f.belongs(f.outside(), other)
	})
}

// saveOut saves one file. Lines that were added to a log are appended, so both sides keep theirs.
func (f *folder) saveOut(name string, over bool) error {
	file, info, err := f.inside().regular(name, maxFile)
	if err != nil {
		return err
	}
	defer file.Close()
	path := filepath.Join(f.Host, name)
	was := f.ledger.Conversations[name]
	host := stampOf(f.hostLstat(name))
	hostChanged := host != was.Host && host != stamp{}
	shared := was.Own.Size
	var words []string
	if strings.HasPrefix(filepath.Ext(name), ".json") {
		words = f.Conversations.Masked
	}
	content := func() io.Reader { return masked(io.NewSectionReader(file, 0, info.Size()), words) }
	grown := filepath.Ext(name) == ".jsonl" && shared > 0 &&
		shared <= info.Size() && startAlike(content(), path, words, shared)
	switch {
	case hostChanged && host.Size == info.Size() && startAlike(content(), path, words, host.Size):
		hostChanged = false
	case hostChanged && !over:
		return nil
	case grown:
		err = appendTo(path, content(), shared)
	case hostChanged:
		err = f.keep(name, "This conversation was changed both inside and outside the session, "+
			"and yours was left as it is.")
	default:
		err = saveAs(path, content())
	}
	if err != nil {
		return err
	}
	f.unindexed = true
	now := pair{Own: stampOf(info, nil)} // With no host's stamp, the next launch copies it in.
	if !hostChanged {
		if info.ModTime().Before(time.Now()) {
			_ = os.Chtimes(path, time.Time{}, info.ModTime())
		}
		now.Host = stampOf(f.hostLstat(name))
	}
	f.ledger.set(f.ledger.Conversations, name, now)
	return nil
}

// startAlike reports whether a masked file and the host's agree in their first size bytes.
func startAlike(ours io.Reader, path string, words []string, size int64) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return safefile.SameStart(ours, masked(io.LimitReader(file, size), words), size)
}

// appendTo adds a log's lines from an offset on.
func appendTo(path string, lines io.Reader, offset int64) error {
	if _, err := io.CopyN(io.Discard, lines, offset); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, lines)
	return errors.Join(err, file.Close())
}
