package broker

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"

	"cplt/policy"
	"cplt/policy/agentfile"
	"cplt/sandbox/broker/standin"
)

// ConcealFile is Conceal for one of the agent's files, which may also hold the secrets of credential
// rows. Their stand-ins follow the host's file at path, and a refresh is saved there.
func (b *Broker) ConcealFile(path string, content []byte) []byte {
	content = b.editLogins(content, func(row policy.Credential, l policy.Login, member, value string) string {
		if standin.In(value) != "" || agentfile.IsReference(value) {
			return value
		}
		return b.addStored(row, standin.Place{File: path, Login: l, Member: member}, value)
	})
	return b.Conceal([]byte(b.concealAssignments(path, b.concealKnown(string(content)))))
}

// RevealFile undoes ConcealFile, and fills in a login that was made inside. A stand-in that has
// been moved to another row's place, or to none, stays as it is: the host would send it elsewhere.
func (b *Broker) RevealFile(content []byte) []byte {
	return b.Reveal(b.editLogins(content, func(row policy.Credential, _ policy.Login, _, value string) string {
		entry, _ := b.vault.Lookup(value)
		if entry.StandIn != value || entry.Row != row.Name {
			return value
		}
		return b.current(entry.Secret)
	}))
}

// InKeychain returns the content that a Mac's Keychain holds in the place of one of the agent's files, or nil.
func (b *Broker) InKeychain(path string) []byte { return b.logins.InKeychain(path) }

// SaveInKeychain replaces that content.
func (b *Broker) SaveInKeychain(path string, content []byte) error {
	return b.logins.SaveInKeychain(path, content)
}

// addStored returns the stand-in of a secret in a login file.
func (b *Broker) addStored(row policy.Credential, place standin.Place, value string) string {
	secret := secretOf(row, value)
	secret.Place, secret.Slot = place, place.File+"#"+place.Login.Object+"/"+place.Member
	return b.vault.Add(secret)
}

// editLogins changes the secrets that a JSON file holds for the rows.
func (b *Broker) editLogins(
	content []byte, change func(row policy.Credential, l policy.Login, member, value string) string,
) []byte {
	var file *agentfile.File // Parsed only if it may hold one, since it can be large.
	for _, row := range b.policy.Credentials {
		for _, l := range row.Logins {
			for _, member := range l.Secrets() {
				if !bytes.Contains(content, []byte(`"`+member+`"`)) {
					continue
				}
				if file == nil {
					var err error
					if file, err = agentfile.ParseJSON(content); err != nil {
						return content
					}
				}
				if value := file.Text(l.Object + "/" + member); value != "" {
					file.SetText(l.Object+"/"+member, change(row, l, member, value))
				}
			}
		}
	}
	if file == nil {
		return content
	}
	return file.Bytes()
}

// concealAssignments swaps what a file gives the rows' variables, in JSON, TOML or a .env file.
func (b *Broker) concealAssignments(path, text string) string {
	count := 0
	for _, row := range b.policy.Credentials {
		for _, name := range row.Env {
			if row.GitHub || !strings.Contains(text, name) {
				continue
			}
			assignment := regexp.MustCompile(
				`\b(` + regexp.QuoteMeta(name) + `["']?[ \t]*(?::\s*"|=[ \t]*["']?))([^\s"']+)`)
			text = assignment.ReplaceAllStringFunc(text, func(match string) string {
				parts := assignment.FindStringSubmatch(match)
				if standin.In(parts[2]) != "" || agentfile.IsReference(parts[2]) {
					return match
				}
				count++
				secret := secretOf(row, parts[2])
				secret.Slot = fmt.Sprint(path, "#", name, "#", count)
				return parts[1] + b.vault.Add(secret)
			})
		}
	}
	return text
}
