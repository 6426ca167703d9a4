package toolsetup

import (
	"errors"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"cplt/policy"
	"cplt/policy/repo"
	"cplt/sandbox/gate"
)

var publicKeyring = []string{
	"pubring.kbx", "pubring.gpg", "public-keys.d/pubring.db", "trustdb.gpg", "gpg.conf", "common.conf",
}

// gpg gives the session a copy of the public keyring, and a way to the user's agent.
func (t *Folders) gpg() error {
	if !t.policy.Allow.GPGSigning {
		return nil
	}
	dir, err := t.scratchHome("GNUPGHOME", ".gnupg")
	if err != nil {
		return err
	}
	for _, name := range publicKeyring {
		content, err := os.ReadFile(t.expand("$GNUPGHOME/" + name))
		if own := filepath.Join(dir, name); err == nil {
			if err = os.MkdirAll(filepath.Dir(own), 0o700); err == nil {
				err = os.WriteFile(own, content, 0o600)
			}
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	const socket = "S.gpg-agent"
	if t.gpgAgent, err = net.Listen("unix", filepath.Join(t.folder.Host, socket)); err != nil {
		return err
	}
	go gate.Accept(t.gpgAgent, t.serveGPG)
	return linkInto(dir, filepath.Join(t.folder.Inside, socket))
}

func (t *Folders) serveGPG(conn net.Conn) {
	if agent, err := t.dialGPG(); err == nil {
		gate.Relay(conn, agent)
	} else {
		conn.Close()
	}
}

// dialGPG starts the user's agent if need be. Its extra socket signs and decrypts, but exports no key.
func (t *Folders) dialGPG() (net.Conn, error) {
	var writable []string
	for _, grant := range t.policy.Files.Grants {
		if grant.Access.Has(policy.Write) {
			writable = append(writable, grant.Path)
		}
	}
	gpgconf, err := repo.HostTool("gpgconf", writable...)
	if err != nil {
		return nil, err
	}
	if err := exec.Command(gpgconf, "--launch", "gpg-agent").Run(); err != nil {
		return nil, err
	}
	out, err := exec.Command(gpgconf, "--list-dirs", "agent-extra-socket").Output()
	if err != nil {
		return nil, err
	}
	return net.Dial("unix", strings.TrimSpace(string(out)))
}
