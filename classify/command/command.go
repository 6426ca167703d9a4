// Package command gives a command line to the guard that it concerns. The
// shims and cplt check exec both come through here, so they agree.
package command

import (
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
	Learned  func() policy.Learned

	Foretells bool // The verdict is a forecast, so it includes what a real run leaves to the broker.

	earlier []git.Call // The git commands before this one in the line.
	depth   int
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
		call := git.Call{Args: args, Dir: c.Dir, Ask: j.Git}
		if !gitline.Parse(args).Local() {
			call.Earlier, call.Pushed = j.before(call), j.Learned().Pushed
		}
		verdict, script := git.Judge(p.Guards.Git, p.Repos, call)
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
		verdict, argv := gh.Judge(p, gh.Call{
			Args: args, Dir: c.Dir, Getenv: getenv, Git: j.Git, Alias: j.GHAlias,
			ReadFile: read, Learned: j.Learned, Foretells: j.Foretells,
		})
		c.Argv = argv
		if argv != nil {
			return j.alias(verdict, c)
		}
		return verdict
	case npm.Manager(name) != "":
		return j.Packages(c, getenv).Verdict
	}
	return shell.Risk(p.Guards.Shell, c)
}

// Packages judges a package manager's command line.
func (j Judge) Packages(c shell.Command, getenv func(string) string) npm.Plan {
	scripts := func(prefix string) map[string]string {
		if !filepath.IsAbs(prefix) {
			prefix = filepath.Join(c.Dir, prefix)
		}
		return npm.Scripts(prefix, j.ReadFile)
	}
	plan := npm.Judge(j.Policy, npm.Call{Program: c.Name(), Args: c.Argv[1:], Getenv: getenv, Scripts: scripts})
	for _, script := range plan.Unshimmed {
		c.Argv = []string{"sh", "-c", script}
		plan.Verdict = j.alias(plan.Verdict, c)
	}
	return plan
}

// alias judges a script that git or yarn runs past the shims. Only what is plain in it counts.
func (j Judge) alias(verdict classify.Verdict, script shell.Command) classify.Verdict {
	j.depth++
	if j.depth > maxAliasDepth {
		return verdict
	}
	for _, inner := range shell.Commands(script) {
		if name := inner.Name(); !inner.Dynamic && (name == "git" || name == "gh" || npm.Manager(name) == "yarn") {
			verdict = stricter(verdict, j.Program(inner))
			j.follow(inner)
		}
	}
	return verdict
}

func (j *Judge) follow(c shell.Command) {
	if c.Name() == "git" {
		j.earlier = append(slices.Clip(j.earlier), git.Call{Args: c.Argv[1:], Dir: c.Dir, Ask: j.Git})
	}
}

// before sums up what the earlier commands do to the repository of a call.
func (j Judge) before(call git.Call) (done git.Earlier) {
	roots := map[string]string{}
	rootOf := func(c git.Call) string {
		line := gitline.Parse(c.Args)
		place := line.Dir(c.Dir) + "\x00" + line.GitDir
		if _, known := roots[place]; !known {
			roots[place] = j.Git(c.Dir, line, "rev-parse", "--show-toplevel")
		}
		return roots[place]
	}
	for _, earlier := range j.earlier {
		if rootOf(earlier) == rootOf(call) {
			done = done.After(earlier)
		}
	}
	return done
}

// stricter returns the stricter of two verdicts. Of two equal ones it is the first, unless only the second has
// something to say.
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
