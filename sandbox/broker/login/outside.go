// Package login finds the user's credentials outside the sandbox, when they are first needed.
//
// It runs the user's own gh, git and ssh, and takes no program, setting or
// variable from a place that the agent can write.
package login

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"cplt/policy"
	"cplt/policy/defaults"
	"cplt/policy/repo"
	"cplt/policy/safefile"
	"cplt/policy/symlinks"
)

// Logins are the user's, for one session.
type Logins struct {
	policy *policy.Policy

	mu    sync.Mutex
	known map[string]*entry

	stored sync.Map // A place in a large login file, to its storedValue.

	placesOnce sync.Once
	places     []defaults.AgentPlace
}

// New fetches nothing.
func New(p *policy.Policy) *Logins { return &Logins{policy: p, known: map[string]*entry{}} }

// Getenv is os.Getenv less deny.env.
func (l *Logins) Getenv(name string) string {
	if slices.Contains(l.policy.Env.Deny, name) {
		return ""
	}
	return os.Getenv(name)
}

// writable reports whether the agent can change what a path leads to, at any link on the way.
func (l *Logins) writable(path string) bool {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		path = filepath.Join(l.policy.Dirs.Home, rest)
	}
	// Commands run in "/".
	return filepath.IsAbs(path) &&
		symlinks.Of(path).Passes(func(at string) bool { return defaults.WritesOnHost(l.policy, at) })
}

// namesWritable reports whether a command line or a variable's value mentions such a path.
func (l *Logins) namesWritable(text string) bool {
	text = strings.NewReplacer("$HOME", "~", "${HOME}", "~", "%d/", "~/").Replace(text)
	words := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t\n\"'=:;!&|()<>`", r) })
	return slices.ContainsFunc(words, l.writable) || slices.ContainsFunc(l.writableTrees(), func(tree string) bool {
		return strings.ContainsAny(tree, " \"'=:;!&|()") &&
			strings.Contains(strings.ReplaceAll(text, "~/", l.policy.Dirs.Home+"/"), tree)
	})
}

func (l *Logins) writableTrees() (trees []string) {
	for _, grant := range l.policy.Files.Grants {
		if grant.Writable() {
			trees = append(trees, grant.Path)
		}
	}
	return trees
}

// command prepares a program with no terminal to ask on, and only the variables that the agent cannot steer.
func (l *Logins) command(ctx context.Context, name string, args ...string) *exec.Cmd {
	path, err := repo.HostTool(name, l.writableTrees()...)
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Err, cmd.Dir, cmd.WaitDelay = err, "/", time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	for _, pair := range os.Environ() {
		switch name, value, _ := strings.Cut(pair, "="); {
		case name == "PATH":
			dirs := slices.DeleteFunc(filepath.SplitList(value), func(dir string) bool {
				return !filepath.IsAbs(dir) || l.writable(dir)
			})
			cmd.Env = append(cmd.Env, "PATH="+strings.Join(dirs, ":"))
		case strings.HasPrefix(name, "GIT_") || l.Getenv(name) == "":
		case name == "SSH_AUTH_SOCK" || !l.namesWritable(value):
			cmd.Env = append(cmd.Env, pair)
		}
	}
	return cmd
}

// GitConfig is the user's git config as it stood at launch, less the files that the agent can write.
func (l *Logins) GitConfig(checkout policy.Checkout) repo.Config {
	config, _ := repo.Open(checkout).Config() // Without it there is no helper to ask.
	verdicts := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(config), func(e repo.Entry) bool {
		if _, seen := verdicts[e.File]; !seen {
			// The checkout's own config is covered, where the back end can do that.
			copied := e.File == filepath.Join(checkout.CommonDir, "config") && l.policy.Can().DenyWrites
			verdicts[e.File] = !copied && l.writable(e.File)
		}
		return verdicts[e.File]
	})
}

// checkoutOf is the checkout whose config applies to a remote: its own, or else the first.
func (l *Logins) checkoutOf(id string) policy.Checkout {
	for _, r := range l.policy.Repos {
		if r.Main().ID == id || r.Main().PushID == id {
			return r.Checkout
		}
	}
	return l.policy.LaunchCheckout()
}

// read returns one of the user's settings files, or nothing. It follows links, as to
// a dotfile, but not out of a writable tree, where the agent may have made them.
func (l *Logins) read(path string) []byte {
	target, err := filepath.EvalSymlinks(path)
	if err != nil || l.writable(path) && !l.writable(target) {
		return nil
	}
	data, _ := safefile.Read(target, 1<<20)
	return data
}
