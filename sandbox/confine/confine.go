// Package confine runs a program that has to read what a session wrote, before or after that session.
package confine

import (
	"context"
	"os/exec"
	"slices"
	"syscall"

	"cplt/policy"
)

// Command is exec.CommandContext for a program that has no network, terminal or environment.
// It can run what a session can, and reaches no other files than those in grants.
func Command(ctx context.Context, p *policy.Policy, grants []policy.Grant, command ...string) *exec.Cmd {
	path, args := confined(p.Dirs, slices.Concat(programs(p), grants), command)
	cmd := exec.CommandContext(ctx, path)
	cmd.Args, cmd.Dir, cmd.Env = args, "/", []string{}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd
}

// programs returns the session's grants on the system's programs and on toolchains.
func programs(p *policy.Policy) []policy.Grant {
	return slices.DeleteFunc(slices.Clone(p.Files.Grants), func(g policy.Grant) bool {
		builtIn := g.Rule == policy.RuleSystem || g.Rule == policy.RuleTools
		return !builtIn && !policy.Within(p.Agent.Path, g.Path) || !g.Access.Has(policy.Exec) || g.Writable()
	})
}
