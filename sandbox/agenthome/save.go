package agenthome

import (
	"encoding/json"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"cplt/classify/agentstate"
	"cplt/policy"
	"cplt/policy/agentfile"
	"cplt/sandbox/broker/standin"
	"cplt/sandbox/watch"
)

// saving is one edit of a shadow on its way to the host.
type saving struct {
	*shadow
	last, now *agentfile.File
	revealed  *agentfile.File // now, with the real value of each stand-in that is in its own place.
	theirs    *agentfile.File
	keys      []string // The pointers that have been set in theirs.
}

// save is the shadow's Saver. The agent keeps its copy, and is not shown the host's later changes.
func (s *shadow) save(e watch.Edit) (all bool, err error) {
	if e.Base == nil {
		e.Base = s.left
	}
	if e.Last == nil {
		e.Last = s.left
	}
	now, err := parse(s.Name, e.Now)
	if err != nil {
		if e.Final && len(s.Saved) > 0 {
			s.attention(s.host, "The agent's changes to this file were not saved: "+err.Error()+".")
		}
		return false, nil
	}
	if e.Final {
		s.reportKeys(e.Base, now)
	}
	host, err := s.readHost()
	if err != nil && !errors.Is(err, fs.ErrNotExist) || s.inRepository(s.path) {
		return false, nil
	}
	v := saving{shadow: s, now: now}
	if v.theirs, err = parse(s.Name, host); err != nil {
		return false, nil // The user is mending it, or the agent says what is wrong.
	}
	if v.last, err = parse(s.Name, e.Last); err != nil {
		v.last, _ = parse(s.Name, s.filter(host))
	}
	if v.revealed, err = parse(s.Name, s.Secrets.RevealFile(e.Now)); err != nil || v.last == nil {
		return false, nil
	}
	if v.saveKeys(); len(v.keys) == 0 {
		return false, nil
	}
	if filepath.Ext(s.Name) != ".toml" {
		host = v.theirs.Bytes()
	} else {
		for _, pointer := range v.keys {
			if parent, key := agentfile.Split(pointer); parent == "" {
				host = agentfile.SetInTOML(host, key, v.theirs.Raw(pointer))
			}
		}
	}
	if _, err := parse(s.Name, host); err != nil {
		return false, nil
	}
	if err := s.writeHost(host); err != nil && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, syscall.EROFS) {
		return false, err
	}
	return false, nil
}

func (v *saving) changed(pointer string) bool {
	now := canonical(v.now.Raw(pointer))
	return now != "" && now != canonical(v.last.Raw(pointer))
}

func (v *saving) set(pointer, raw string) {
	if canonical(v.theirs.Raw(pointer)) != raw {
		v.theirs.Set(pointer, raw)
		v.keys = append(v.keys, pointer)
	}
}

func (v *saving) saveKeys() {
	forges := v.policy.Guards.GH.Hosts
	plainly := func(pointers []string, harmless func(raw string) bool) {
		for _, pointer := range pointers {
			if raw := canonical(v.now.Raw(pointer)); v.changed(pointer) && harmless(raw) && standin.In(raw) == "" {
				v.set(pointer, raw)
			}
		}
	}
	plainly(v.Saved, agentstate.Choice)
	plainly(v.Identity, func(raw string) bool { return agentstate.Identity(raw, forges) })
	for _, pointer := range v.Tokens {
		for _, account := range v.now.Members(pointer) {
			v.saveToken(agentfile.Pointer(pointer, account), agentstate.Account(account, forges))
		}
	}
	for _, row := range v.policy.Credentials {
		for _, login := range row.Logins {
			if v.Login {
				v.saveLogin(login)
			}
		}
	}
}

// saveToken saves a GitHub token that a login inside has brought, if it is filed under its own forge.
func (v *saving) saveToken(pointer string, onForge bool) {
	if v.now.Raw(pointer+"/token") != "" {
		pointer += "/token"
	}
	token := v.revealed.Text(pointer)
	switch {
	case !v.changed(pointer):
	case onForge && token != v.now.Text(pointer) && standin.In(token) == "":
		v.set(pointer, canonical(v.revealed.Raw(pointer)))
	default:
		v.attention(v.host, "A token was not saved, because cplt did not see a host in gh_guard.hosts hand it out.")
	}
}

// saveLogin saves a login that was made inside. The broker saves a refresh itself, and a logout stays inside.
func (v *saving) saveLogin(login policy.Login) {
	at := func(member string) string { return agentfile.Pointer(login.Object, member) }
	var fresh []string
	typed, replaces := false, false
	for _, member := range login.Secrets() {
		value := v.revealed.Text(at(member))
		replaces = replaces || v.theirs.Text(at(member)) != ""
		if !v.changed(at(member)) || value == "" || value == v.theirs.Text(at(member)) {
			continue
		} else if standin.In(value) != "" { // Another session's, or out of its place.
			return
		}
		fresh, typed = append(fresh, member), typed || value == v.now.Text(at(member))
	}
	details := map[string]string{}
	for _, member := range slices.Concat(fresh, agentstate.LoginDetails) {
		details[member] = canonical(v.revealed.Raw(at(member)))
	}
	switch {
	case len(fresh) == 0:
		return
	case !agentstate.Login(details, v.policy.Guards.GH.Hosts):
		v.attention(v.host, "A login was not saved, because it names a command or a server of its own.")
		return
	case typed && replaces:
		v.attention(v.host, "A key that was entered inside stays in the sandbox, because it would replace your login.")
		return
	case typed:
		v.attention(v.host, "A key that was entered inside was saved as your login. Log out if it is not yours.")
	}
	for _, member := range slices.Concat(fresh, agentstate.LoginDetails) {
		if details[member] != "" {
			v.set(at(member), details[member])
		} else if login.Object != "" {
			v.theirs.Remove(at(member))
		}
	}
}

// reportKeys names the hooks, servers and the like that a session has changed in its copy.
func (s *shadow) reportKeys(base []byte, now *agentfile.File) {
	then, err := parse(s.Name, base)
	if err != nil {
		return
	}
	var keys []string
	for _, pattern := range s.Noted {
		pointers := []string{pattern}
		if parent, rest, each := strings.Cut(pattern, "/*"); each {
			pointers = nil
			for _, member := range now.Members(parent) {
				pointers = append(pointers, agentfile.Pointer(parent, member)+rest)
			}
		}
		for _, pointer := range pointers {
			raw := canonical(now.Raw(pointer))
			if raw != canonical(then.Raw(pointer)) && !slices.Contains([]string{"", "{}", "[]", "null", "false"}, raw) {
				_, key := agentfile.Split(pointer)
				keys = append(keys, key)
			}
		}
	}
	if keys = slices.Compact(keys); len(keys) > 0 {
		s.attention(s.host, "The agent's change to "+strings.Join(keys[:min(len(keys), 5)], ", ")+
			" was not saved, because the host would run or trust it. It lasts in the sandbox. "+
			"Make it outside if you want it there too.")
	}
}

// canonical spells JSON in one way, with each member once. It is "" for anything else.
func canonical(raw string) string {
	var value any
	decoder := json.NewDecoder(strings.NewReader(raw))
	decoder.UseNumber()
	if decoder.Decode(&value) != nil {
		return ""
	}
	text, _ := json.Marshal(value)
	return string(text)
}
