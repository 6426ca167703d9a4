package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/term"

	"cplt/policy"
	"cplt/policy/defaults"
	"cplt/policy/resolve"
	"cplt/policy/symlinks"
	"cplt/report"
	"cplt/sandbox"
	"cplt/sandbox/live"
)

type launchCmd struct{}

func (*launchCmd) Run(c *cli) error {
	if c.options.Doctor {
		return doctorCmd{}.Run(c)
	}
	return c.session("", func(p *policy.Policy) (sandbox.Options, error) {
		agent := p.Agent.Row
		args := slices.Concat(agent.Args, c.resumeArgs(agent.Resume))
		for _, arg := range c.passthrough {
			args = append(args, cmp.Or(agent.Rewrite[arg], arg))
		}
		options, err := agentCommand(p, args)
		// A quiet session can still be reported on and undone later.
		options.Baseline = p.Launch.Report
		if p.Launch.Quiet && !p.Launch.Verbose {
			p.Launch.Report = false
		}
		return options, err
	})
}

// resumeArgs puts cplt's resume flags in the agent's words.
func (c *cli) resumeArgs(spelling policy.Resume) []string {
	var args []string
	add := func(given bool, words []string, value string) {
		if !given {
			return
		}
		for i := range words {
			// Goose's "session" opens each of its forms, and stands once.
			if word := strings.ReplaceAll(words[i], "{}", value); i > 0 || !slices.Contains(args, word) {
				args = append(args, word)
			}
		}
	}
	add(c.Resume.Set && c.Resume.Value == "", spelling.Pick, "")
	add(c.Resume.Value != "", spelling.ByID, c.Resume.Value)
	add(c.Continue, spelling.Continue, "")
	add(c.Name != "", spelling.Name, c.Name)
	add(c.Remote, spelling.Remote, "")
	return args
}

func agentCommand(p *policy.Policy, args []string) (sandbox.Options, error) {
	agent := p.Agent.Row
	path, name := p.Agent.Path, filepath.Base(p.Agent.Path)
	switch {
	case path == "" && agent.Name == defaults.Shell:
		return sandbox.Options{}, errors.New("no shell was found: set SHELL to one that is installed")
	case path == "" && defaults.OnWindowsSide(agent) != "":
		return sandbox.Options{}, fmt.Errorf(
			"%s is not installed in WSL, and %s is Windows' own, which no sandbox here can hold.\nInstall it in WSL%s",
			agent.Name, defaults.OnWindowsSide(agent), when(agent.Install != "", " with `"+agent.Install+"`"))
	case path == "":
		how := when(agent.Install != "", " with `"+agent.Install+"`")
		return sandbox.Options{}, fmt.Errorf(
			"%s is not installed, or not on PATH.\n"+
				"Install it%s, or try the sandbox without an agent: cplt --agent shell",
			agent.Name, how)
	case name == "sh" || name == "bash" || name == "zsh":
		path = name // Through its shim.
	}
	return sandbox.Options{Args: append([]string{path}, args...)}, nil
}

// session resolves the policy, lets choose say what runs under it, and sees the session through.
func (c *cli) session(agent string, choose func(*policy.Policy) (sandbox.Options, error)) error {
	if c.PrintProfile.Set {
		return c.printProfile(agent)
	}
	launch, err := sandbox.Begin()
	if err != nil {
		return err
	}
	defer launch.Close()
	p, err := c.policy(agent)
	if err != nil {
		return err
	}
	warnAll(p.Warnings)
	options, err := choose(p)
	if err != nil {
		return err
	}
	if err := announce(p, &options); err != nil {
		return err
	}
	if !options.Unlogged {
		if err := c.recordLaunch(); err != nil {
			return err
		}
	}
	if c.ShowDenials {
		if stop, err := sandbox.ShowDenials(); err != nil {
			warnf("--show-denials: %v", err)
		} else {
			defer stop()
		}
	}
	var hosts *os.File
	if c.ObserveDomainsOut != "" {
		if hosts, err = createUnredirected(p, c.ObserveDomainsOut); err != nil {
			return fmt.Errorf("--observe-domains-out: %w", err)
		}
		defer hosts.Close()
	}
	options.Warn = func(message string) { warnf("%s", message) }
	options.Save = func(grant live.Grant) error {
		place, err := resolve.Locate(p.Dirs.Project)
		if err != nil {
			return err
		}
		return saveGrant(place, grant)
	}
	outcome, err := launch.Run(p, options)
	if err != nil {
		say(red, err.Error())
	} else {
		c.conclude(p, outcome, hosts)
	}
	if outcome.Interrupt != nil {
		return interrupted(outcome.Interrupt)
	} else if outcome.ExitCode != 0 {
		return exitStatus(outcome.ExitCode)
	}
	return nil
}

// printProfile prints the rules of a launch from here or, inside a session, of that one.
func (c *cli) printProfile(agent string) error {
	if c.PrintProfile.Value == "macos" {
		defaults.UseMacTables()
	}
	find := func() (*policy.Policy, error) { return c.policy(agent) }
	if resolve.InSession() {
		find = c.checkPolicy
	}
	p, err := find()
	if err != nil {
		return err
	}
	warnAll(p.Warnings)
	profile, err := sandbox.Profile(p, c.PrintProfile.Value)
	fmt.Print(profile)
	return err
}

// createUnredirected creates an output file where no session can have redirected it. Call it before the agent
// starts, which could put a symlink in its place.
func createUnredirected(p *policy.Policy, path string) (*os.File, error) {
	if err := resolve.CheckOutput(p, symlinks.Join(symlinks.Here(), path)); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|syscall.O_NONBLOCK, 0o644)
}

// conclude prints the report, or else what even a quiet session must not keep to itself.
func (c *cli) conclude(p *policy.Policy, outcome sandbox.Outcome, hosts *os.File) {
	var err error
	if p.Launch.Report {
		width, _, _ := term.GetSize(int(os.Stderr.Fd()))
		style := report.Style{Width: cmp.Or(width, 80), Color: colorful(os.Stderr), Full: p.Launch.Verbose}
		err = outcome.Report.Print(os.Stderr, style)
	} else {
		for _, e := range outcome.Attention {
			warnf("%s", sandbox.Describe(p, e))
		}
	}
	if hosts != nil {
		_, err = hosts.WriteString(strings.Join(append(outcome.Report.Hosts(), ""), "\n"))
	} else if c.ObserveDomains {
		notef("Hosts contacted:\n%s", strings.Join(outcome.Report.Hosts(), "\n"))
	}
	if err != nil {
		warnf("%v", err)
	}
}
