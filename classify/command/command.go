// Package command gives a command line to the guard that it concerns. The
// shims and cplt check exec both come through here, so they agree.
package command

import (
	"cmp"
	"path/filepath"
	"slices"

	"cplt/classify"
	"cplt/classify/gh"
	"cplt/classify/git"
	"cplt/classify/git/gitline"
	"cplt/classify/npm"
	"cplt/classify/shell"
	"cplt/policy"
)

// maxAliasDepth ends aliases that run a shell that runs them again.
const maxAliasDepth = 4

// Judge holds a policy, and the ways to learn what a command would find when it runs.
type Judge struct {
	Policy   *policy.Policy
	Git      git.Ask
	Getenv   func(name string) string
	GHAlias  func(name string) string
	ReadFile func(path string) ([]byte, error)

	branch string // What an earlier command in the line has switched to.
	depth  int
}

// Line judges everything that a command line would run, and returns the strictest verdict.
func (j Judge) Line(c shell.Command) classify.Verdict {
	verdict := classify.Allow(c.Name())
	for _, inner := range shell.Commands(c) {
		v := j.Program(inner)
		if inner.Dynamic && v.Reason == "" && (v.Subject == "git push" || v.Subject == "gh api") {
			v.Reason = "Part of it is known only when it runs, and is judged then."
		}
		verdict = stricter(verdict, v)
		j.follow(inner)
	}
	return verdict
}

// Program judges one program's own arguments.
func (j Judge) Program(c shell.Command) classify.Verdict {
	p, args := j.Policy, c.Argv[1:]
	getenv := func(name string) string {
		if value, set := c.Env[name]; set {
			return value
		}
		return j.Getenv(name)
	}
	switch name := c.Name(); {
	case name == "git":
		if dir := c.Env["GIT_DIR"]; dir != "" {
			args = append([]string{"--git-dir=" + dir}, args...)
		}
		verdict, script := git.Judge(p.Guards.Git, p.Repos, git.Call{Args: args, Dir: c.Dir, Branch: j.branch, Ask: j.Git})
		if script != "" {
			c.Argv, c.Dir = []string{"sh", "-c", script}, gitline.Parse(args).Dir(c.Dir)
			return j.alias(verdict, c)
		}
		return verdict
	case name == "gh":
		read := func(path string) ([]byte, error) {
			if path != "-" && !filepath.IsAbs(path) {
				path = filepath.Join(c.Dir, path)
			}
			return j.ReadFile(path)
		}
		verdict, argv := gh.Judge(p, gh.Call{Args: args, Dir: c.Dir, Getenv: getenv, Git: j.Git, Alias: j.GHAlias, ReadFile: read})
		c.Argv = argv
		if argv != nil {
			return j.alias(verdict, c)
		}
		return verdict
	case npm.Manager(name) != "":
		return npm.Judge(p, npm.Call{Program: name, Args: args, Getenv: getenv}).Verdict
	}
	return shell.Risk(p.Guards.Shell, c)
}

// alias judges the script of an alias, since git runs it past the shims. Only what is plain in it counts.
func (j Judge) alias(verdict classify.Verdict, script shell.Command) classify.Verdict {
	j.depth++
	if j.depth > maxAliasDepth {
		return verdict
	}
	for _, inner := range shell.Commands(script) {
		if name := inner.Name(); !inner.Dynamic && (name == "git" || name == "gh") {
			verdict = stricter(verdict, j.Program(inner))
			j.follow(inner)
		}
	}
	return verdict
}

func (j *Judge) follow(c shell.Command) {
	if c.Name() == "git" {
		j.branch = cmp.Or(git.SwitchesTo(c.Argv[1:]), j.branch)
	}
}

// stricter prefers the first of two equal verdicts, unless only the second has something to say.
func stricter(a, b classify.Verdict) classify.Verdict {
	rank := func(v classify.Verdict) int {
		if !v.Passes() {
			return 3
		}
		return slices.Index([]classify.Decision{classify.Allowed, classify.Audited, classify.Warned}, v.Decision)
	}
	if rank(b) > rank(a) || rank(b) == rank(a) && a.Reason == "" && b.Reason != "" {
		return b
	}
	return a
}
