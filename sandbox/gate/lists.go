package gate

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"cplt/classify/host"
	"cplt/policy/safefile"
)

const (
	rereadAfter = 5 * time.Second
	maxListSize = 64 << 20
)

// listFile follows a host list as the user edits it, and keeps the last good copy.
type listFile struct {
	path    string
	parse   func(text string) (host.List, error)
	mu      sync.Mutex
	checked time.Time
	read    os.FileInfo
	list    host.List
}

func openList(key, path string) (*listFile, error) {
	if path == "" {
		return nil, nil
	}
	target, err := filepath.EvalSymlinks(path)
	file := &listFile{path: target, parse: host.ParseList}
	if err == nil {
		err = file.reread()
	}
	if err != nil {
		return nil, fmt.Errorf("%s: cannot use %s: %w: repair the file, or run: cplt config set %s --unset",
			key, path, err, key)
	}
	return file, nil
}

// openAliases follows the names that /etc/hosts gives to loopback. It reads nothing until it is asked.
func openAliases() *listFile {
	path, _ := filepath.EvalSymlinks("/etc/hosts")
	return &listFile{path: path, parse: func(text string) (host.List, error) {
		own, _ := os.Hostname()
		return host.ParseAliases("127.0.0.1 " + own + "\n" + text), nil
	}}
}

func (g *Gate) lists() host.Lists {
	return host.Lists{Allowed: g.allowed.current(), Blocked: g.blocked.current(), Aliases: g.aliases.current()}
}

func (f *listFile) current() host.List {
	if f == nil {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if time.Since(f.checked) > rereadAfter {
		_ = f.reread() // The last good copy stays.
	}
	return f.list
}

func (f *listFile) reread() error {
	f.checked = time.Now()
	info, err := os.Stat(f.path)
	if err != nil || f.read != nil && info.ModTime().Equal(f.read.ModTime()) && info.Size() == f.read.Size() {
		return err
	}
	data, err := safefile.Read(f.path, maxListSize)
	if err != nil {
		return err
	}
	list, err := f.parse(string(data))
	if err == nil {
		f.list, f.read = list, info
	}
	return err
}
