package login

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"cplt/policy"
	"cplt/policy/repo"
)

// Sign signs as the user's git would in a checkout, with the key and the program that its config names.
func (l *Logins) Sign(ctx context.Context, checkout policy.Checkout, payload []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	config := l.GitConfig(checkout)
	program := cmp.Or(config.Get("gpg.ssh.program"), "ssh-keygen")
	chooser := config.Get("gpg.ssh.defaultkeycommand")
	if l.writable(program) || l.namesWritable(chooser) {
		return nil, errors.New("cplt will not run your signing program, because the agent can change it")
	}
	key := config.Get("user.signingkey")
	if key == "" && chooser != "" {
		keys, _ := l.command(ctx, "sh", "-c", chooser).Output() // With no key, the next check explains.
		key, _, _ = strings.Cut(string(keys), "\n")
	}
	if key == "" {
		return nil, errors.New("your git config outside the sandbox has no user.signingkey")
	}
	// The temp folder may be the agent's too, and it could swap the payload there.
	dir, err := os.MkdirTemp(l.policy.Dirs.State, "sign-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	args, err := keyArguments(key, dir, checkout.Root)
	file := filepath.Join(dir, "object")
	if err = errors.Join(err, os.WriteFile(file, payload, 0o600)); err != nil {
		return nil, err
	}
	args = append([]string{"-c", `exec "$0" "$@"`, program, "-Y", "sign", "-n", "git"}, append(args, file)...)
	if out, err := l.command(ctx, "sh", args...).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%s failed outside the sandbox, where it cannot ask for a passphrase, "+
			"so the key must be in your ssh agent: %.300s", program, strings.TrimSpace(string(out)))
	}
	return os.ReadFile(file + ".sig")
}

// keyArguments names a key as git does: a file, or a public key whose other half the ssh agent holds.
func keyArguments(key, dir, root string) ([]string, error) {
	public, literal := strings.CutPrefix(key, "key::")
	if !literal && !strings.HasPrefix(key, "ssh-") {
		return []string{"-f", repo.Entry{Value: key}.Path(root)}, nil
	}
	file := filepath.Join(dir, "key.pub")
	return []string{"-f", file, "-U"}, os.WriteFile(file, []byte(public+"\n"), 0o600)
}
