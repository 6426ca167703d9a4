package main

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cplt/classify"
	"cplt/classify/git/gitline"
	"cplt/classify/host"
	"cplt/classify/shell"
	"cplt/policy"
	"cplt/policy/defaults"
	"cplt/policy/display"
	"cplt/policy/repo"
	"cplt/policy/resolve"
	"cplt/policy/snapshot/ipc"
	"cplt/policy/symlinks"
	"cplt/sandbox"
	"cplt/shims"
)

type checkExecCmd struct {
	Command []string `arg:"" optional:"" passthrough:"partial" help:"The command and its arguments, or one quoted shell line."`
}

func (checkExecCmd) Help() string {
	return "Nothing is run, and the program need not be installed.\n\nExamples:\n\n" +
		"  cplt check exec git push origin main\n  cplt check exec 'cd ../lib && gh pr create --fill'"
}

func (cmd *checkExecCmd) Run(c *cli) error {
	argv := c.withPassthrough(cmd.Command)
	if len(argv) == 0 {
		return errors.New("name the command to check, as in: cplt check exec git push origin main")
	}
	subject := display.Shell(argv...)
	if len(argv) == 1 && strings.ContainsAny(argv[0], " \t\n") {
		subject, argv = argv[0], []string{"sh", "-c", argv[0]}
	}
	p, err := c.checkPolicy()
	if err != nil {
		return err
	}
	dir := p.Dirs.Work // Where a launch from here would start.
	if resolve.InSession() {
		dir, _ = os.Getwd()
	}
	judge := shims.NewJudge(p, askInertGit)
	judge.Foretells = true
	line := shell.Command{Argv: argv, Dir: dir, Env: map[string]string{"HOME": p.Dirs.Home, "PWD": dir}}
	verdict, err := judgeDocker(p, line, judgePages(p, line, judge.Line(line)))
	if err != nil {
		return err
	}
	program := symlinks.Join(dir, defaults.Expand(p, argv[0]))
	if verdict.Passes() && strings.Contains(argv[0], "/") && !symlinks.Of(program).Missing {
		states, err := sandbox.PathStates(p)
		if err != nil {
			return err
		}
		if runs := sandbox.JudgePath(p, states, program, policy.Exec); !runs.Passes() {
			verdict = runs
		}
	}
	verdict.Subject = subject
	verdict.Reason = cmp.Or(verdict.Reason, "No guard has a rule against it.")
	return printVerdict(c, p, verdict)
}

// judgePages adds the supervisor's verdict on the pages that a line opens.
func judgePages(p *policy.Policy, line shell.Command, verdict classify.Verdict) classify.Verdict {
	for _, c := range shell.Commands(line) {
		if c.Name() != ipc.Opener || len(c.Argv) != 2 || c.Dynamic || p.Can().Desktop {
			continue
		}
		if page, err := host.ParsePage(c.Argv[1]); err != nil {
			verdict = verdict.And(classify.Verdict{Rule: host.RuleBrowser, Reason: err.Error() + "."})
		} else {
			verdict = verdict.And(host.Browse(p, page, judgeHost(p, page.Target, false)))
		}
	}
	return verdict
}

// askInertGit answers for the checkout that a git command line would find, and runs nothing that it names.
func askInertGit(dir string, line gitline.Line, args ...string) string {
	dir = line.Dir(dir)
	if filepath.IsAbs(line.GitDir) {
		dir = line.GitDir
	} else {
		dir = filepath.Join(dir, line.GitDir)
	}
	checkout, _ := repo.Find(dir) // Outside a checkout, the user's own config still counts.
	if args[0] == "config" {
		for _, setting := range slices.Backward(line.Config) {
			args = append([]string{"-c", setting}, args...)
		}
	}
	out, _ := repo.Open(checkout).Run(args...)
	return string(out)
}
