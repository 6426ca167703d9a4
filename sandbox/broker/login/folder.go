package login

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"cplt/classify/files"
	"cplt/classify/ssh"
)

// CanServe reports whether git may run outside on a local remote: not if it is denied, or if
// the agent can change its hooks and config. Git tries the path with these endings too.
func (l *Logins) CanServe(folder string) bool {
	return !slices.ContainsFunc([]string{folder, folder + "/.git", folder + ".git", folder + ".git/.git"},
		func(path string) bool {
			target, err := filepath.EvalSymlinks(path)
			_, denied := files.Denied(l.policy.Files.Deny, target)
			return err == nil && denied || l.writable(path) || l.writable(path+"/hooks") || l.writable(path+"/config")
		})
}

// serveFolder prepares the server's side of git for a local remote.
func (l *Logins) serveFolder(ctx context.Context, call ssh.Call) (*exec.Cmd, error) {
	if !l.CanServe(call.Path) {
		return nil, fmt.Errorf("cplt will not run git in %s, because it is denied or the agent can change it",
			call.Path)
	}
	// A push never rewrites the files of another checkout.
	return l.command(ctx, "git", "-c", "receive.denyCurrentBranch=refuse",
		strings.TrimPrefix(call.Service, "git-"), call.Path), nil
}
