// Package snapshot carries the policy into the sandbox, as read-only files in
// the session folder.
package snapshot

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"cplt/policy"
	"cplt/policy/snapshot/channel"
)

const fileName = "cplt-policy.json"

// ErrNoSession means that this program was not started from a session folder.
var ErrNoSession = errors.New("no sandbox policy lies beside this program: run it from the PATH that cplt set up")

// Write stores the policy, less its secrets, in a session folder.
func Write(dir string, p *policy.Policy, settings channel.Settings) error {
	public := *p
	public.Net.Upstream = withoutUser(p.Net.Upstream)
	data, err := json.Marshal(&public)
	if err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(filepath.Join(dir, fileName), data, 0o400),
		os.WriteFile(filepath.Join(dir, channel.SettingsFile), settings.Encode(), 0o400),
	)
}

// Policy returns the policy of the session that this program runs in.
func Policy() (*policy.Policy, error) {
	session, ok := channel.Locate()
	if !ok {
		return nil, ErrNoSession
	}
	return Read(session.Dir)
}

// Read returns the policy in a session folder.
func Read(dir string) (*policy.Policy, error) {
	p := new(policy.Policy)
	data, err := os.ReadFile(filepath.Join(dir, fileName))
	if err == nil {
		err = json.Unmarshal(data, p)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the sandbox policy: %w", err)
	}
	return p, nil
}

// withoutUser cuts at the last "@", so that it also holds for a URL that does not parse.
func withoutUser(url string) string {
	if at := strings.LastIndexByte(url, '@'); at >= 0 {
		return "http://" + url[at+1:]
	}
	return url
}
