package shims

import (
	"errors"
	"os"
	"os/exec"
	"slices"

	"github.com/cli/go-gh/v2/pkg/config"

	"cplt/classify/command"
	"cplt/classify/git"
	"cplt/classify/git/gitline"
	"cplt/policy"
	"cplt/policy/safefile"
	"cplt/policy/snapshot"
)

const maxFile = 16 << 20

// NewJudge returns a judge that learns what it needs from this process's surroundings.
func NewJudge(p *policy.Policy, ask git.Ask) command.Judge {
	return command.Judge{
		Policy: p, Git: ask, Getenv: os.Getenv, GHAlias: ghAlias, ReadFile: readFile, Learned: snapshot.Learned,
	}
}

// askGit asks the real git, with the options and environment of the command that is judged.
func (g guard) askGit(dir string, line gitline.Line, args ...string) string {
	call := *g.Call
	call.Tool, call.Args = "git", slices.Concat(line.Options, args)
	if call.Real() == "" {
		return ""
	}
	program := call.Prepare(os.Environ(), true)
	argv := append([]string{"git"}, call.Args...)
	out, _ := (&exec.Cmd{Path: program.Path, Args: argv, Env: program.Env, Dir: dir}).Output()
	return string(out)
}

func ghAlias(name string) string {
	settings, err := config.Read(nil)
	if err != nil {
		return "" // gh reports a broken config itself.
	}
	expansion, _ := settings.Get([]string{"aliases", name})
	return expansion
}

// readFile reads a regular file. Standard input and pipes are left for the real program to read.
func readFile(path string) ([]byte, error) {
	if path == "-" {
		return nil, errors.ErrUnsupported
	}
	return safefile.Read(path, maxFile)
}
