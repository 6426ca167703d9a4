package tree

import (
	"bytes"
	"encoding/gob"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"cplt/policy/config"
	"cplt/policy/repo"
)

// names are a folder's entries in git's order. Each ends with NUL, and a folder's has a slash before that.
type names string

func (n names) has(name string) bool {
	return strings.HasPrefix(string(n), name+"\x00") || strings.Contains(string(n), "\x00"+name+"\x00")
}

// listing holds for as long as its folder's change time does, which no agent can set.
type listing struct {
	Inode uint64
	Ctime int64
	Names names
}

// listings spare a scan the reading of each folder that an earlier scan has read, in this session or another.
type listings struct {
	mu     sync.Mutex
	known  map[string]listing // By path, with a final slash.
	seen   map[string]listing // In this scan.
	began  time.Time
	reread int
}

func (b *baseline) listingsFile() string {
	return filepath.Join(b.store.Cache, config.Hash(string(b.Root))[:24]+".listings")
}

func (l *listings) load(file string) {
	data, _ := os.ReadFile(file)
	if len(data) > 0 && gob.NewDecoder(bytes.NewReader(data)).Decode(&l.seen) != nil {
		l.seen = nil
	}
}

// save is worth its cost only after many folders were read. A failure costs only time.
func (l *listings) save(file string) {
	var data bytes.Buffer
	if l.reread >= 32 && gob.NewEncoder(&data).Encode(l.seen) == nil && os.MkdirAll(filepath.Dir(file), 0o700) == nil {
		_ = renameio.WriteFile(file, data.Bytes(), 0o600, renameio.WithTempDir(filepath.Dir(file)))
	}
}

// beginScan forgets the folders that the last scan did not see.
func (l *listings) beginScan() {
	l.known, l.seen = l.seen, make(map[string]listing, len(l.seen))
	l.began = time.Now()
}

// of returns the names in an open folder.
func (l *listings) of(prefix string, dir int, now Stat) (_ names, err error) {
	list := l.known[prefix]
	stale := list.Inode != now.Inode || list.Ctime != now.Ctime
	if stale {
		list = listing{Inode: now.Inode, Ctime: now.Ctime}
		list.Names, err = readNames(dir)
	}
	if err == nil && repo.Settled(time.Unix(0, now.Ctime), l.began) {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.seen[prefix] = list; stale {
			l.reread++
		}
	}
	return list.Names, err
}

func readNames(dir int) (names, error) {
	fd, err := unix.FcntlInt(uintptr(dir), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return "", err
	}
	file := os.NewFile(uintptr(fd), "")
	defer file.Close()
	entries, err := file.ReadDir(-1)
	all := make([]string, len(entries))
	for i, entry := range entries {
		if all[i] = entry.Name() + "\x00"; entry.IsDir() {
			all[i] = entry.Name() + "/\x00"
		}
	}
	slices.Sort(all)
	return names(strings.Join(all, "")), err
}
