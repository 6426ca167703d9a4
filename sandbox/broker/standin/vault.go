// Package standin swaps secrets for stand-ins of the same shape, which are worth nothing outside the sandbox.
package standin

import (
	"strconv"
	"sync"

	"cplt/classify/host"
	"cplt/policy"
)

// Use is a set of the things that requests are for.
type Use uint8

// The uses.
const (
	API      Use = 1 << iota // GitHub's and Copilot's, behind the gh guard.
	Git                      // Behind the git guard.
	Download                 // Of a package.
	Publish                  // Behind the npm guard.
	Other                    // What no guard knows.

	AnyUse = API | Git | Download | Publish | Other
)

// Secret is what a stand-in stands for, and where it may go.
type Secret struct {
	Value string
	User  string // Goes with it in Basic auth, where the stand-in took the place of both.
	Place Place  // Where its current value is, if a file of the host's holds it.

	// Slot names a secret, such as by its variable. Its stand-in is then the same in every
	// session, so that what an agent has stored or approved still holds in the next.
	Slot string

	Row    string // The credential row that says where it goes.
	Host   string // Without a row, the server that it was written for. Empty means any forge, as in git.
	Header string // Set if it is this header's whole value.
	Uses   Use
}

// Place is a member of a login in a JSON file.
type Place struct {
	File   string
	Login  policy.Login
	Member string
}

// Entry is a secret and its stand-in.
type Entry struct {
	Secret
	StandIn string
}

// Vault holds a session's secrets. The zero Vault is ready.
type Vault struct {
	// Found, if set, hears of each server that a concealed secret is for.
	Found func(scheme string, t host.Target)

	mu       sync.Mutex
	entries  map[string]Entry // By id.
	standIns map[Secret]string
	phrases  map[string]string // What Conceal wrote, to what it replaced.
}

// Add returns the stand-in of a secret, the same each time.
func (v *Vault) Add(s Secret) string {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.entries == nil {
		v.entries = map[string]Entry{}
		v.standIns = map[Secret]string{}
		v.phrases = map[string]string{}
	}
	if v.standIns[s] == "" {
		before, after := shape(s.Value)
		id := randomID()
		if s.Slot != "" {
			id = namedID(s.Row, s.Host, strconv.Itoa(int(s.Uses)), s.Slot, before, after)
		}
		v.standIns[s] = before + id + after
		v.entries[id] = Entry{s, v.standIns[s]}
	}
	return v.standIns[s]
}

// Lookup returns the entry of the first stand-in in a text.
func (v *Vault) Lookup(text string) (Entry, bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	e, ok := v.entries[In(text)]
	return e, ok
}
