// Package seatbelt turns a policy into a profile for macOS's sandbox. Nothing
// in it needs a Mac, so all of it is tested everywhere.
package seatbelt

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"cplt/classify/files"
	"cplt/policy/defaults"
	"cplt/policy/environ"
	"cplt/sandbox/backend"
	"cplt/sandbox/warden"
)

// Program applies a profile and runs a command.
const Program = "/usr/bin/sandbox-exec"

// maxProfile leaves room for the agent's arguments and environment, which share 1 MiB with it.
const maxProfile = 768 << 10

// Kernel confines a session with Program.
type Kernel struct{ Program string }

// Confine implements hostns.Kernel.
func (k Kernel) Confine(
	c *warden.Command, s backend.Session, states files.PathStates, gatePort uint16,
) ([]string, error) {
	for _, grant := range s.Policy.Files.Grants {
		// cplt's own cache folder is closed, so the agent cannot make these.
		if grant.Missing && grant.Dir && grant.Access != 0 && strings.HasPrefix(grant.Path, s.Policy.Dirs.Cache) {
			if err := os.MkdirAll(grant.Path, 0o700); err != nil {
				return nil, err
			}
		}
	}
	// No service has the marker's name. The warden knows the session's processes by this rule, wherever they have gone.
	profile := Profile(s.Policy, states, gatePort) + "(allow mach-lookup " + filter("global-name", c.Marker) + ")\n"
	if len(profile) > maxProfile {
		return nil, fmt.Errorf("the granted trees hold too many repositories and secret files for one profile "+
			"(%d KiB): grant narrower folders",
			len(profile)>>10)
	}
	if err := k.probe(profile, s); err != nil {
		return nil, err
	}
	// Git's config is read-only here, and git would fail at noting a new branch's upstream.
	c.Env = defaults.WithGitConfig(c.Env, "branch.autoSetupMerge", "false")
	c.Env = append(c.Env, "GRADLE_MACOS_SANDBOX=off", "PLAYWRIGHT_MCP_SANDBOX=false")
	for _, variable := range temporaryVariables {
		c.Env = environ.Set(c.Env, variable.name, s.Folder.Scratch+variable.below)
	}
	// From 1.27 on, this has Go's programs trust SSL_CERT_FILE.
	c.Env = environ.Set(c.Env, "GODEBUG",
		strings.TrimSuffix("x509sslcertoverrideplatform=1,"+environ.Get(c.Env, "GODEBUG"), ","))
	for i, pair := range c.Env {
		if strings.HasPrefix(pair, "JAVA_TOOL_OPTIONS=") { // Seatbelt's "localhost" misses IPv4-mapped addresses.
			c.Env[i] += " -Djava.net.preferIPv4Stack=true"
		}
	}
	// The profile is an argument, never a file that could be swapped.
	// The shell gives a missing program its usual status.
	c.Args = append([]string{k.Program, "-p", profile, "/bin/sh", "-c", `exec "$@"`, "cplt", c.Path}, c.Args[1:]...)
	c.Path = k.Program
	return nil, nil
}

// probe runs the profile once: a program must start under it, and a denied read must fail.
func (k Kernel) probe(profile string, s backend.Session) error {
	canary := filepath.Join(s.Policy.Dirs.State, "canary")
	if err := os.WriteFile(canary, []byte("readable\n"), 0o600); err != nil {
		return err
	}
	cmd := exec.Command(k.Program, "-p", profile, "/bin/sh", "-c", `/bin/cat "$0" 2>/dev/null; echo started`, canary)
	cmd.Dir, cmd.Env = s.Folder.Host, []string{}
	out, err := cmd.CombinedOutput()
	switch text := strings.TrimSpace(string(out)); {
	case strings.Contains(text, "readable\n"):
		return errors.New("the macOS sandbox let a denied file be read, so nothing was started: " +
			"report this with the output of cplt --print-profile")
	case strings.Contains(text, "sandbox_apply"):
		return fmt.Errorf("the macOS sandbox would not start (%s): "+
			"sandboxes do not nest, so run cplt from a plain terminal", text)
	case err != nil || !strings.HasSuffix(text, "started"):
		return fmt.Errorf("macOS did not accept the profile of %d KiB (%s): "+
			"report this with the output of cplt doctor --self-test",
			len(profile)>>10, strings.TrimSpace(fmt.Sprint(text, " ", err)))
	}
	return nil
}
