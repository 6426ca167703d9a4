package broker

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"

	"cplt/classify/git"
	"cplt/policy"
	"cplt/policy/defaults"
	"cplt/policy/display"
	"cplt/policy/repo"
	"cplt/policy/snapshot/ipc"
	"cplt/report/event"
)

const maxSigned = 16 << 20

// signer takes the place of ssh-keygen for git. Verifying needs no secret, so that stays inside.
const signer = `#!/bin/sh
test "$2" = sign || exec ssh-keygen "$@"
exec %s %s "$@"
`

// configureSigning has git send what it would sign with an SSH key to the broker.
func (s *setup) configureSigning(config repo.Config) error {
	if !s.policy.Allow.GPGSigning {
		return nil
	}
	s.env = defaults.WithGitConfig(s.env, "gpg.ssh.program", s.inside(relayDir+"/sign"))
	if config.Get("gpg.format") == "ssh" && config.Get("user.signingkey") == "" {
		// gpg.ssh.defaultKeyCommand runs there.
		s.env = defaults.WithGitConfig(s.env, "user.signingkey", "chosen-outside")
	}
	script := fmt.Appendf(nil, signer, display.Shell(s.inside(relayDir+"/ssh")), ipc.SignHost)
	return errors.Join(s.linkRelay(), os.WriteFile(filepath.Join(s.hostDir, relayDir, "sign"), script, 0o755))
}

// serveSign signs a git object with the user's SSH key.
func (b *Broker) serveSign(w http.ResponseWriter, r *http.Request) {
	payload, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxSigned))
	if err != nil || !b.policy.Allow.GPGSigning {
		http.Error(w, "cplt signs objects of up to 16 MiB, and only with sandbox.allow_gpg_signing.",
			http.StatusForbidden)
		return
	}
	checkout := b.policy.LaunchCheckout()
	if found := policy.RepoAt(b.policy.Repos, r.URL.Query().Get("dir")); found != nil {
		checkout = found.Checkout
	}
	if verdict := git.Sign(payload); !verdict.Passes() {
		b.record(event.Event{Kind: event.Request, Verdict: verdict, Repo: checkout.Root})
		http.Error(w, verdict.Message(), http.StatusForbidden)
		return
	}
	signature, err := b.logins.Sign(r.Context(), checkout, payload)
	if err != nil {
		http.Error(w, "cplt: "+display.Text(err.Error()), http.StatusBadGateway)
		return
	}
	_, _ = w.Write(signature) // The client may have left.
}
