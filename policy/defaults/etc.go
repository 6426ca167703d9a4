package defaults

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"cplt/policy"
	"cplt/policy/safefile"
	"cplt/policy/secret"
)

// etcEntry is a file or folder in /etc, as it stood when it was last read.
type etcEntry struct {
	path    string
	changed int64 // Its ctime, which moves with its content, its mode and, for a folder, its names.
	kind    etcKind
}

type etcKind byte

const (
	etcPlain      etcKind = 'p'
	etcClosed     etcKind = 'x' // Others may not read it.
	etcClosedDir  etcKind = 'X'
	etcCredential etcKind = 'c'
)

// MaxEtcFile is the size past which a file in /etc is taken for data, and not searched for credentials.
const MaxEtcFile = 1 << 20

// openEtc withholds what is private in /etc, which is granted whole.
func (b *builder) openEtc(entries []etcEntry) {
	for _, entry := range entries {
		if entry.kind == etcPlain {
			continue
		}
		if outer := b.GrantAt(entry.path); outer.Path == entry.path || outer.Writable() {
			continue
		}
		grant := policy.Grant{Path: entry.path, Rule: policy.RuleSystem, Dir: entry.kind == etcClosedDir}
		if entry.kind == etcCredential && b.p.Can().Mounts {
			grant.Access, grant.Concealed = read, true
		}
		b.put(grant)
	}
}

// surveyEtc lists the files and folders below root. While none has changed since the survey in the cache
// file, that costs one stat each.
func surveyEtc(root, cache string) []etcEntry {
	// Another cplt may know other forms of credentials.
	heading := fmt.Sprint("etc ", changeTime(executable()))
	known := readSurvey(cache, heading)
	if len(known) > 0 && !slices.ContainsFunc(known, func(e etcEntry) bool { return changeTime(e.path) != e.changed }) {
		return known
	}
	before := map[string]etcEntry{}
	for _, entry := range known {
		before[entry.path] = entry
	}
	// A change within the same tick of the clock would leave the same time.
	settled := time.Now().Add(-50 * time.Millisecond).UnixNano()
	var entries []etcEntry
	_ = filepath.WalkDir(root, func(path string, file fs.DirEntry, err error) error {
		if err != nil || !file.IsDir() && !file.Type().IsRegular() {
			return nil
		}
		entry := etcEntry{path: path, changed: changeTime(path)}
		if old := before[path]; old.changed == entry.changed {
			entry.kind = old.kind
		} else {
			entry.kind = judgeEtc(path)
		}
		if entry.changed > settled {
			entry.changed = 1
		}
		if entries = append(entries, entry); entry.kind == etcClosedDir {
			return fs.SkipDir
		}
		return nil
	})
	writeSurvey(cache, heading, entries)
	return entries
}

func judgeEtc(path string) etcKind {
	info, err := os.Lstat(path)
	switch {
	case err != nil:
		return etcPlain
	case info.IsDir() && info.Mode()&0o005 != 0o005:
		return etcClosedDir
	case info.IsDir():
		return etcPlain
	case info.Mode()&0o004 == 0, slices.Contains([]string{".p12", ".pfx", ".keytab"}, filepath.Ext(path)):
		return etcClosed
	}
	content, _ := safefile.Read(path, MaxEtcFile)
	if bytes.Contains(content, []byte{0}) {
		return etcPlain
	}
	// Packages ship their settings with examples such as "password = proxypass", and date them in whole seconds.
	shipped := info.ModTime().Nanosecond() == 0
	for _, span := range secret.InSettings(string(content)) {
		example := shipped && span.Form == secret.Named && secret.Plain(string(content[span.Start:span.End]))
		if !span.Stock && !example {
			return etcCredential
		}
	}
	return etcPlain
}

func changeTime(path string) int64 { return safefile.ChangeTime(path).UnixNano() }

// readSurvey returns nothing unless the file is whole, and has the same heading.
func readSurvey(path, heading string) (entries []etcEntry) {
	content, _ := os.ReadFile(path)
	records := strings.Split(string(content), "\x00")
	if len(records) < 2 || records[0] != heading || records[len(records)-1] != heading {
		return nil
	}
	entries = make([]etcEntry, 0, len(records))
	for _, record := range records[1 : len(records)-1] {
		stamp, name, _ := strings.Cut(record, " ")
		changed, err := strconv.ParseInt(stamp[min(1, len(stamp)):], 10, 64)
		if err != nil {
			return nil
		}
		entries = append(entries, etcEntry{path: name, changed: changed, kind: etcKind(stamp[0])})
	}
	return entries
}

// writeSurvey ignores errors, since the next launch can survey again.
func writeSurvey(path, heading string, entries []etcEntry) {
	content := []byte(heading + "\x00")
	for _, entry := range entries {
		content = fmt.Appendf(content, "%c%d %s\x00", entry.kind, entry.changed, entry.path)
	}
	_ = os.MkdirAll(filepath.Dir(path), 0o700)
	_ = os.WriteFile(path, append(content, heading...), 0o600)
}
