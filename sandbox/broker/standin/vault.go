// Package standin swaps secrets for random stand-ins, which are worth nothing outside their session.
package standin

import (
	"crypto/rand"
	"strings"
	"sync"

	"cplt/classify/host"
)

// A stand-in looks like a GitHub token, since Copilot takes no other.
const (
	prefix = "gho_cplt"
	length = 40
)

// New returns a stand-in for nothing in particular.
func New() string { return (prefix + rand.Text() + rand.Text())[:length] }

// In returns the first stand-in in a text, or "".
func In(text string) string {
	if i := strings.Index(text, prefix); i >= 0 && i+length <= len(text) {
		return text[i : i+length]
	}
	return ""
}

// Kind says what a secret replaces in a request.
type Kind int

// The kinds.
const (
	Token    Kind = iota // A token, however it is sent.
	UserInfo             // The "user:password" of a URL.
	Header               // A header's whole value.
)

// Secret is what a stand-in stands for.
type Secret struct {
	Kind  Kind
	Value string
	// Host is the forge that it belongs to. Empty means GitHub's own cloud for a
	// Token, and for a Header every forge, as in git.
	Host     string
	Name     string // Of a Header.
	Packages bool   // The user passed it in by name, so it may also be used on GitHub Packages.
}

// Vault holds a session's secrets. The zero Vault is ready.
type Vault struct {
	// Found, if set, hears of each server that a concealed secret is for.
	Found func(scheme string, t host.Target)

	mu       sync.Mutex
	secrets  map[string]Secret
	standIns map[Secret]string
	phrases  map[string]string // What Conceal wrote, to what it replaced.
}

// Add returns the stand-in of a secret, the same each time.
func (v *Vault) Add(s Secret) string {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.secrets == nil {
		v.secrets, v.standIns, v.phrases = map[string]Secret{}, map[Secret]string{}, map[string]string{}
	}
	if v.standIns[s] == "" {
		v.standIns[s] = New()
		v.secrets[v.standIns[s]] = s
	}
	return v.standIns[s]
}

// Lookup returns the secret behind a stand-in.
func (v *Vault) Lookup(standIn string) (Secret, bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	s, ok := v.secrets[standIn]
	return s, ok
}
