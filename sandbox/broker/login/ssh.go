package login

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"

	"cplt/classify/git"
	"cplt/classify/ssh"
)

// SSH prepares the user's own ssh, as their git would run it, for one relayed call.
func (l *Logins) SSH(ctx context.Context, call ssh.Call, protocol string) (cmd *exec.Cmd, err error) {
	prepare := l.ssh
	if call.Host == ssh.FolderHost {
		prepare = l.serveFolder
	}
	if cmd, err = prepare(ctx, call); err == nil && protocol == "version=2" {
		cmd.Env = append(cmd.Env, "GIT_PROTOCOL="+protocol)
	}
	return cmd, err
}

func (l *Logins) ssh(ctx context.Context, call ssh.Call) (*exec.Cmd, error) {
	line := cmp.Or(
		os.Getenv("GIT_SSH_COMMAND"), l.GitConfig(l.checkoutOf(call.Identity())).Get("core.sshcommand"), "ssh",
	)
	if l.namesWritable(line) {
		return nil, fmt.Errorf("cplt will not run your ssh command, %q, "+
			"because the agent can change a file that it names", line)
	}
	if file := l.writableSSHConfig(l.sshConfig(line), 0); file != "" {
		return nil, fmt.Errorf("cplt will not run ssh, because the agent can change %s or a file that it names: "+
			"use an HTTPS remote in this project", file)
	}
	args := []string{"-c", line + ` "$@"`, "ssh", "-T", "-x", "-a"}
	for _, option := range []string{"BatchMode=yes", "ClearAllForwardings=yes",
		"PermitLocalCommand=no", "ConnectTimeout=30", "ServerAliveInterval=30", "SendEnv=GIT_PROTOCOL"} {
		args = append(args, "-o", option)
	}
	if call.Port != "" {
		args = append(args, "-p", call.Port)
	}
	if call.User != "" {
		args = append(args, "-l", call.User)
	}
	return l.command(ctx, "sh", append(args, "--", call.Host, call.Service+" '"+call.Path+"'")...), nil
}

// sshHome is where ssh looks, which $HOME does not move.
func (l *Logins) sshHome() string {
	if account, err := user.Current(); err == nil {
		return account.HomeDir
	}
	return l.policy.Dirs.Home
}

func (l *Logins) sshConfig(line string) string {
	expanded := strings.NewReplacer("$HOME", l.policy.Dirs.Home, "~/", l.policy.Dirs.Home+"/").Replace(line)
	words, _ := git.SplitWords(expanded)
	for i, word := range words {
		if word == "-F" && i+1 < len(words) {
			return words[i+1]
		}
	}
	return filepath.Join(l.sshHome(), ".ssh", "config")
}

// writableSSHConfig returns the first file, among a config and its includes,
// through which the agent could make ssh run a program.
func (l *Logins) writableSSHConfig(file string, depth int) string {
	const maxIncludes = 16
	if file != os.DevNull && l.writable(file) || depth > maxIncludes {
		return file
	}
	for line := range strings.Lines(string(l.read(file))) {
		words, _ := git.SplitWords(strings.Replace(line, "=", " ", 1))
		if len(words) < 2 {
			continue
		}
		switch strings.ToLower(words[0]) {
		case "proxycommand", "match", "knownhostscommand", "pkcs11provider", "securitykeyprovider":
			if l.namesWritable(line) {
				return file
			}
		case "include":
			for _, pattern := range words[1:] {
				if rest, ok := strings.CutPrefix(pattern, "~/"); ok {
					pattern = filepath.Join(l.sshHome(), rest)
				} else if !filepath.IsAbs(pattern) {
					pattern = filepath.Join(l.sshHome(), ".ssh", pattern)
				}
				included, _ := filepath.Glob(pattern)
				for _, next := range append(included, pattern) {
					if found := l.writableSSHConfig(next, depth+1); found != "" {
						return found
					}
				}
			}
		}
	}
	return ""
}
