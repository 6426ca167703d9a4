package login

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"cplt/policy/agentfile"
	"cplt/policy/safefile"
	"cplt/sandbox/broker/standin"
)

// maxLoginFile is generous, since Claude Code keeps a key among its history.
const maxLoginFile = 64 << 20

// open returns no target for a login that is in the Keychain.
func (l *Logins) open(path string) (file *agentfile.File, target string, err error) {
	if content := l.InKeychain(path); content != nil {
		file, err = agentfile.ParseJSON(content)
		return file, "", err
	}
	if target, err = filepath.EvalSymlinks(path); err != nil {
		return nil, "", err
	} else if l.writable(path) && !l.writable(target) {
		return nil, "", fmt.Errorf("%s is a link that the agent could have made", path)
	}
	content, err := safefile.Read(target, maxLoginFile)
	if err == nil {
		file, err = agentfile.ParseJSON(content)
	}
	return file, target, err
}

// Stored returns the secret that a login file of the host's holds now, or "".
func (l *Logins) Stored(place standin.Place) string {
	// Parsing megabytes for each request would be felt.
	// A small file is always read, since its time may not show a quick change.
	const large = 64 << 10
	info, err := os.Stat(place.File)
	if err != nil || info.Size() < large {
		return l.readStored(place)
	}
	found, _ := l.stored.Load(place)
	last, _ := found.(storedValue)
	if !last.modified.Equal(info.ModTime()) {
		last = storedValue{info.ModTime(), l.readStored(place)}
		l.stored.Store(place, last)
	}
	return last.value
}

type storedValue struct {
	modified time.Time
	value    string
}

func (l *Logins) readStored(place standin.Place) string {
	file, _, err := l.open(place.File)
	if err != nil {
		return ""
	}
	if value := file.Text(place.Login.Object + "/" + place.Member); standin.In(value) == "" {
		return value
	}
	return ""
}

// Store changes a login file of the host's, and leaves the rest of it as it is.
func (l *Logins) Store(path string, change func(*agentfile.File)) error {
	file, target, err := l.open(path)
	if err != nil {
		return err
	}
	change(file)
	defer l.stored.Clear()
	if target == "" {
		return l.SaveInKeychain(path, file.Bytes())
	}
	return renameio.WriteFile(target, file.Bytes(), 0o600, renameio.WithTempDir(filepath.Dir(target)))
}

// LockRefresh waits until no other session is refreshing a row's login. A refresh token is often good only once.
func (l *Logins) LockRefresh(row string) (unlock func(), err error) {
	dir := filepath.Join(l.policy.Dirs.State, "refresh")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, filepath.Base(row)+".lock"))
	return func() { lock.Close() }, lock.Lock()
}
