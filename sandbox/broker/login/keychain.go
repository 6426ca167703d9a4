package login

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"cplt/policy/defaults"
)

// keychainTimeout leaves the user time to answer the Keychain's dialog.
const keychainTimeout = time.Minute

// keychain returns the secret of an item in a Mac's Keychain, or nil. Other systems have no security program.
func (l *Logins) keychain(service string) []byte {
	ctx, cancel := context.WithTimeout(context.Background(), keychainTimeout)
	defer cancel()
	out, err := l.command(ctx, "security", "find-generic-password", "-s", service, "-w").Output()
	if out = bytes.TrimSpace(out); err != nil || len(out) == 0 {
		return nil
	}
	// A secret that is not plain ASCII is printed in hex.
	if decoded, err := hex.DecodeString(string(out)); err == nil && bytes.HasPrefix(decoded, []byte("{")) {
		return decoded
	}
	return out
}

// KeychainToken returns the token that the agent keeps in the Keychain for a variable,
// unless it would use one of gh's variables.
func (l *Logins) KeychainToken(variable string) string {
	service := l.policy.Agent.Row.KeychainToken[variable]
	isSet := func(name string) bool { return l.Getenv(name) != "" }
	if service == "" || slices.Contains(l.policy.Env.Deny, variable) || slices.ContainsFunc(TokenVariables(""), isSet) {
		return ""
	}
	return string(l.keychain(service))
}

// itemFor names the Keychain item that an agent keeps in the place of a file, or is "".
func (l *Logins) itemFor(path string) string {
	for _, place := range l.agentPlaces() {
		for _, f := range place.Files {
			if f.Keychain == "" || place.HostFile(l.policy, f) != path {
				continue
			}
			if moved := os.Getenv(place.Variable); moved != "" { // Each folder has a login of its own.
				return fmt.Sprintf("%s-%.4x", f.Keychain, sha256.Sum256([]byte(moved)))
			}
			return f.Keychain
		}
	}
	return ""
}

func (l *Logins) agentPlaces() []defaults.AgentPlace {
	l.placesOnce.Do(func() { l.places = defaults.AgentPlaces(l.policy) })
	return l.places
}

// InKeychain returns the content that the Keychain holds in the place of a login file, or nil.
func (l *Logins) InKeychain(path string) []byte {
	if service := l.itemFor(path); service != "" {
		return l.keychain(service)
	}
	return nil
}

const accountLine = `"acct"<blob>="([^"\\\n]*)"`

// SaveInKeychain replaces what InKeychain returns.
func (l *Logins) SaveInKeychain(path string, content []byte) error {
	ctx, cancel := context.WithTimeout(context.Background(), keychainTimeout)
	defer cancel()
	service := l.itemFor(path)
	attributes, _ := l.command(ctx, "security", "find-generic-password", "-s", service).Output()
	account := regexp.MustCompile(accountLine).FindSubmatch(attributes)
	if account == nil {
		return errors.New("the Keychain no longer has the item " + service)
	}
	data := hex.EncodeToString(bytes.TrimSpace(content))
	// Arguments can be seen by other processes, but security reads no longer line than this.
	const maxLine = 4000
	line := fmt.Sprintf("add-generic-password -U -a \"%s\" -s \"%s\" -X %s\n", account[1], service, data)
	cmd := l.command(ctx, "security", "-i")
	if cmd.Stdin = strings.NewReader(line); len(line) > maxLine {
		cmd = l.command(ctx, "security", "add-generic-password",
			"-U", "-a", string(account[1]), "-s", service, "-X", data)
	}
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("saving %s in the Keychain: %w", service, err)
	}
	return nil
}
