// Package snapshot carries the policy into the sandbox, as a read-only file in
// the session folder. Most commands never need it, so it is written on first use.
package snapshot

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"cplt/policy"
	"cplt/policy/safefile"
	"cplt/policy/snapshot/ipc"
)

const fileName = "cplt-policy.json"

// ErrNoSession means that this program was not started from a session folder.
var ErrNoSession = errors.New("no sandbox policy lies beside this program: run it from the PATH that cplt set up")

// Write stores the policy, less its secrets, in a session folder.
func Write(dir string, p *policy.Policy) error {
	public := *p
	public.Net.Upstream = withoutUser(p.Net.Upstream)
	data, err := json.Marshal(&public)
	if err != nil {
		return err
	}
	return safefile.Replace(filepath.Join(dir, fileName), data)
}

// Policy returns the policy of the session that this program runs in.
func Policy() (*policy.Policy, error) {
	session, ok := ipc.Locate()
	if !ok {
		return nil, ErrNoSession
	}
	return Read(session)
}

// Read returns a session's policy.
func Read(session ipc.Session) (*policy.Policy, error) {
	p := new(policy.Policy)
	path := session.Dir + "/" + fileName
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if problem, _ := session.Ask(ipc.Message{Op: ipc.Snapshot}); problem != "" {
			return nil, errors.New("cplt could not store the sandbox policy: " + problem)
		}
		data, err = os.ReadFile(path)
	}
	if err == nil {
		err = json.Unmarshal(data, p)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the sandbox policy: %w", err)
	}
	return p, nil
}

// withoutUser drops the login from a proxy's URL. It cuts at the last "@", so that it also holds for a URL that
// does not parse.
func withoutUser(url string) string {
	if at := strings.LastIndexByte(url, '@'); at >= 0 {
		return "http://" + url[at+1:]
	}
	return url
}
