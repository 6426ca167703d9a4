package agenthome

import (
	"bytes"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cplt/policy/secret"
	"cplt/sandbox/broker/standin"
)

// maxSearched is the largest file that is searched for credentials.
const maxSearched = 1 << 20

const notSaved = "The agent's change was not saved, because the host would run or obey it."

// copySettings brings the copies of the user's instructions, skills and plugins up to date.
func (f *folder) copySettings() (err error) {
	sources := f.findSources()
	for _, name := range slices.Sorted(maps.Keys(f.ledger.Settings)) {
		if _, stays := sources[name]; stays {
			continue
		}
		if f.ownStamp(name) == f.ledger.Settings[name].Own {
			for gone := name; gone != "." && f.root.Remove(gone) == nil; {
				gone = filepath.Dir(gone)
			}
		}
		f.ledger.set(f.ledger.Settings, name, pair{})
	}
	for name, from := range sources {
		was, now := f.ledger.Settings[name], pair{from.stamp(), f.ownStamp(name)}
		if now == was || from.seed && now.Host == was.Host && now.Own != (stamp{}) {
			continue
		}
		if now.Own != was.Own && now.Own.Size > 0 && !from.seed && !f.sameAsHost(name) {
			if err := f.keep(name, notSaved); err != nil {
				return err
			}
		}
		switch failure := f.copySetting(name, from); {
		case errors.Is(failure, fs.ErrPermission) || errors.Is(failure, fs.ErrNotExist):
			f.warn("The agent does not see " + f.shown(filepath.Join(f.Host, name)) + ", since it could not be read.")
		case failure != nil:
			return failure
		default:
			f.ledger.set(f.ledger.Settings, name, pair{now.Host, f.ownStamp(name)})
		}
	}
	return nil
}

func (s source) stamp() (st stamp) {
	if s.info != nil {
		st = stampOf(s.info, nil)
		st.Added = uint32(s.info.Mode())
	}
	st.Added += crc32.ChecksumIEEE([]byte(s.target + s.added))
	return st
}

func (f *folder) sameAsHost(name string) bool {
	ours, _ := f.inside().read(name)
	theirs, err := f.outside().read(name)
	return err == nil && bytes.Equal(ours, theirs)
}

func (f *folder) copySetting(name string, from source) error {
	if from.target != "" {
		return f.link(name, from.target)
	} else if from.info == nil {
		return f.write(name, []byte(from.added))
	}
	file, err := os.OpenInRoot(from.top, from.name)
	if err != nil {
		return err
	}
	defer file.Close()
	var content io.Reader = file
	if from.info.Size() <= maxSearched && !strings.Contains(name, "node_modules/") {
		text, err := io.ReadAll(file)
		if err != nil {
			return err
		}
		hidden := conceal(name, text)
		if !from.seed && !bytes.Equal(hidden, text) {
			f.warnOfKey(filepath.Join(f.Host, name))
		}
		content = bytes.NewReader(f.relocate(name, hidden))
	}
	if from.added != "" {
		content = io.MultiReader(content, strings.NewReader(from.added))
	}
	return f.copy(name, content, from.info.Mode())
}

var settingsEndings = []string{".json", ".jsonc", ".toml", ".yaml", ".yml", ".env", ".npmrc", ".ini"}

func isSettings(name string) bool {
	return slices.Contains(settingsEndings, filepath.Ext(name)) || strings.HasPrefix(filepath.Base(name), ".env")
}

// relocate points settings at the session's folder, where no mount puts that in the place of the host's.
func (f *folder) relocate(name string, content []byte) []byte {
	if f.policy.Can().Mounts || !isSettings(name) {
		return content
	}
	return bytes.ReplaceAll(content, []byte(f.Host+"/"), []byte(f.Own+"/"))
}

// conceal hides the credentials that have no stand-in. In prose and code, only those with an issuer's prefix count.
func conceal(name string, content []byte) []byte {
	if bytes.IndexByte(content, 0) >= 0 {
		return content
	}
	text := string(content)
	spans := slices.DeleteFunc(secret.InSettings(text), func(span secret.Span) bool {
		byName := span.Form == secret.Named || span.Form == secret.Login
		return span.Stock || byName && !isSettings(name) || standin.In(text[span.Start:span.End]) != ""
	})
	return []byte(secret.Replace(text, spans, func(secret.Span, string) string { return secret.StandIn }))
}

func (f *folder) warnOfKey(path string) {
	f.warn(f.shown(path) + " holds a key, which the agent does not see. To let it be used, give it a row: " +
		"cplt config set credentials env=NAME hosts=HOST")
}

// reportSettings tells of the instructions, hooks and skills that a session has changed or added.
func (f *folder) reportSettings() {
	added := map[string]int64{}
	for _, top := range f.matches(f.inside(), slices.Concat(f.Settings, f.AgentFolder.Note)) {
		_ = fs.WalkDir(f.inside(), top, func(name string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
			case entry.IsDir() &&
				(entry.Name()[0] == '.' || entry.Name() == "node_modules" || entry.Name() == "__pycache__"):
				return fs.SkipDir // What the agent itself installs or leaves.
			case entry.Type().IsRegular() && entry.Name()[0] != '.':
				f.reportSetting(name, added)
			}
			return nil
		})
	}
	for _, name := range slices.Sorted(maps.Keys(added)) {
		if f.ledger.Reported[name] != added[name] {
			f.ledger.Reported[name], f.ledger.changed = added[name], true
			host, own := filepath.Join(f.Host, name), filepath.Join(f.Own, name)
			f.attention(host, "The agent added this, and it stays in the sandbox, "+
				"because the host would run or obey it. It is in "+
				f.shown(own)+".")
		}
	}
}

// reportSetting notes a new file under the name of its skill or the like, and sets a changed one aside.
func (f *folder) reportSetting(name string, added map[string]int64) {
	was, copied := f.ledger.Settings[name]
	switch now := f.ownStamp(name); {
	case now == was.Own || now.Size == 0:
	case !copied:
		parts := strings.SplitN(name, "/", 3)
		whole := filepath.Join(parts[:min(len(parts), 2)]...)
		added[whole] = max(added[whole], now.Time)
	case f.keep(name, notSaved) == nil:
		f.ledger.set(f.ledger.Settings, name, pair{Own: now}) // The next launch copies it anew.
	}
}
