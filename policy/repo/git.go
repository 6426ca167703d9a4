package repo

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"

	"cplt/policy"
)

// Git runs the real git on one checkout, and never lets it run anything that
// the checkout names: no hook, filter, textconv, fsmonitor or lazy fetch.
type Git struct {
	policy.Checkout
	config func() (Config, error)
}

var opened sync.Map // policy.Checkout to *Git

// Open returns the one Git of a checkout, so that its config is read once.
// The zero Checkout gives a Git that knows only the user's own config.
func Open(checkout policy.Checkout) *Git {
	git := &Git{Checkout: checkout}
	git.config = sync.OnceValues(git.readConfig)
	shared, _ := opened.LoadOrStore(checkout, git)
	return shared.(*Git)
}

// Config returns the user's and the checkout's git config, as first read.
func (g *Git) Config() (Config, error) { return g.config() }

// Command prepares a git command in the checkout's root.
func (g *Git) Command(args ...string) *exec.Cmd {
	config, err := g.Config()
	cmd := g.command(config.drivers(), args)
	cmd.Err = errors.Join(cmd.Err, err)
	return cmd
}

// Run returns the output of a git command.
func (g *Git) Run(args ...string) ([]byte, error) { return Output(g.Command(args...)) }

// Output runs a prepared git command. Its error carries what git said.
func Output(cmd *exec.Cmd) ([]byte, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return out, fmt.Errorf("git %s: %w: %s", cmd.Args[1], err, bytes.TrimSpace(stderr.Bytes()))
	}
	return out, nil
}

// FileAtHead returns a committed file, or os.ErrNotExist when HEAD has none.
func (g *Git) FileAtHead(path string, limit int64) ([]byte, error) {
	return g.Blob("HEAD:"+path, limit)
}

// Blob returns the content that a hash or another name of git's stands for, or os.ErrNotExist.
func (g *Git) Blob(name string, limit int64) ([]byte, error) {
	// cat-file runs no driver, so this need not wait for the config.
	cmd := g.command(nil, []string{"cat-file", "--batch"})
	cmd.Stdin = strings.NewReader(name + "\n")
	out := cappedBuffer{room: limit + 128}
	cmd.Stdout = &out
	err := cmd.Run()
	header, body, _ := bytes.Cut(out.data, []byte("\n"))
	switch fields := strings.Fields(string(header)); {
	case out.room < 0:
		return nil, fmt.Errorf("%s is larger than the limit of %d KiB", name, limit>>10)
	case err != nil:
		return nil, fmt.Errorf("reading %s in %s: %w", name, g.Root, err)
	case len(fields) != 3 || fields[1] != "blob":
		return nil, os.ErrNotExist
	}
	return bytes.TrimSuffix(body, []byte("\n")), nil
}

type cappedBuffer struct {
	data []byte
	room int64
}

func (b *cappedBuffer) Write(p []byte) (int, error) {
	b.room -= int64(len(p))
	if b.room < 0 {
		return 0, bytes.ErrTooLarge
	}
	b.data = append(b.data, p...)
	return len(p), nil
}

var inert = []Entry{
	{Key: "core.hookspath", Value: os.DevNull},
	{Key: "core.fsmonitor", Value: "false"},
	{Key: "core.alternaterefscommand", Value: "true"},
	{Key: "protocol.allow", Value: "never"},
	{Key: "log.showsignature", Value: "false"},
	{Key: "diff.ignoresubmodules", Value: "dirty"},
	{Key: "submodule.recurse", Value: "false"},
	{Key: "gc.auto", Value: "0"},
	{Key: "maintenance.auto", Value: "false"},
}

func (g *Git) command(overrides []Entry, args []string) *exec.Cmd {
	path, err := g.binary()
	cmd := &exec.Cmd{Path: path, Args: append([]string{"git"}, args...), Dir: "/", Err: err}
	cmd.Env = []string{
		"PATH=/usr/bin:/bin", "LC_ALL=C", "GIT_PAGER=cat", "GIT_TERMINAL_PROMPT=0", "GIT_OPTIONAL_LOCKS=0",
		"GIT_NO_REPLACE_OBJECTS=1", "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=", "GIT_LITERAL_PATHSPECS=1",
	}
	for _, name := range []string{
		"HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM",
	} {
		if value, ok := os.LookupEnv(name); ok {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	if g.Root != "" {
		cmd.Dir = g.Root
		cmd.Env = append(cmd.Env, "GIT_DIR="+g.GitDir, "GIT_COMMON_DIR="+g.CommonDir, "GIT_WORK_TREE="+g.Root)
	}
	overrides = append(overrides, inert...)
	for i, entry := range overrides {
		n := strconv.Itoa(i)
		cmd.Env = append(cmd.Env, "GIT_CONFIG_KEY_"+n+"="+entry.Key, "GIT_CONFIG_VALUE_"+n+"="+entry.Value)
	}
	cmd.Env = append(cmd.Env, "GIT_CONFIG_COUNT="+strconv.Itoa(len(overrides)))
	return cmd
}

func (g *Git) binary() (string, error) {
	return HostTool("git", g.Root)
}
