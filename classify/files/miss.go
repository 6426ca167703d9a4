package files

import (
	"path"
	"slices"
	"strings"

	"cplt/classify"
	"cplt/policy"
	"cplt/policy/display"
)

// RuleProbe marks a lookup that programs make by themselves, and do well without.
const RuleProbe = "probe"

// Miss is a lookup in the sandbox of something that the host has.
type Miss struct {
	Path    string // As it was looked up.
	Target  string // With its symlinks resolved.
	Want    policy.Access
	Program string // The name of the caller, if it is known.

	Glance      bool // The caller asked about it, and did not open it.
	Dir         bool
	Special     bool // A socket, pipe or device.
	Hidden      bool // It lies in a grant, under a cover.
	Partial     bool // What was wanted lies below it, and the host lacks that.
	Credentials bool
	Grantable   bool
}

// readers open only what they are told to.
var readers = strings.Fields("cat head tail less more bat grep egrep rg sed awk gawk mawk cut sort wc diff cmp " +
	"cp mv ln dd tar zip rsync base64 od xxd hexdump strings file stat ls find tree jq")

// The names that tools look for in the home, in each folder above the project, and in the system.
var (
	homeProbes = strings.Fields(`
		.profile .bashrc .bash_* .bash_completion .zshenv .zshrc .zprofile .zlogin .zlogout .zsh* .zcompdump*
		.*_history .lesshst .lesskey .less .viminfo .vimrc .vim .exrc .nanorc .selected_editor .hushlogin
		.sudo_as_admin_successful .inputrc .dircolors .terminfo .termcap .locale .magic* .fonts* .Xauthority
		.Xdefaults .ICEauthority .gitconfig .gitignore .git-credentials .netrc _netrc .curlrc .wgetrc .wget-hsts
		.ripgreprc .jq .npmrc .yarnrc* .node_* .pydistutils.cfg .cache .local/state .local/share/bash-completion
		.local/lib .config/git .config/gh .config/cplt .config/curlrc .config/fish .config/fontconfig
		.config/user-dirs.dirs .config/lesskey .ssh/config .ssh/known_hosts* .vscode* .cursor* .windsurf* .idea
		.agents .claude* .codex .copilot .gemini .opencode bin`)
	upwardProbes = strings.Fields(`
		.* node_modules package.json *-workspace.yaml *.lock *-lock.* [tj]sconfig.json *.config.* deno.json*
		go.mod go.work Cargo.toml rust-toolchain* pyproject.toml uv.toml setup.cfg tox.ini pytest.ini
		conftest.py mise*.toml pom.xml settings.gradle* global.json Directory.* [nN]u[gG]et.[cC]onfig HEAD
		objects AGENTS*.md CLAUDE*.md GEMINI.md opencode.json*`)
	systemProbes = strings.Fields("/.* /run /var/run /var/cache /var/lib /var/db /var/mail /var/spool " +
		"/var/log /sys /boot /snap /lib*")
)

// JudgeMiss describes a miss as a refusal with its narrowest fix, or as a probe.
func JudgeMiss(p *policy.Policy, m Miss) classify.Verdict {
	var states PathStates
	if m.Hidden {
		states.Hidden = []string{m.Target}
	}
	want := m.Want
	if m.Hidden && p.Files.Writable(m.Target) {
		want = policy.Read // Whoever may read a file there may change it.
	}
	v := Judge(p, states, m.Target, want)
	if m.Path != m.Target && !m.Hidden {
		// The link is missing too, and a grant on its name opens both.
		leads := " It leads to " + display.Tilde(p.Dirs.Home, m.Target) + "."
		if v.Rule != RuleDeny {
			v = Judge(p, states, m.Path, want)
		}
		v.Subject, v.Reason = display.Tilde(p.Dirs.Home, m.Path), v.Reason+leads
	}
	switch {
	case v.Passes():
	case m.isProbe(p):
		return classify.Verdict{Decision: classify.Refused, Subject: v.Subject, Rule: RuleProbe}
	case !m.Grantable:
		v.Rule = policy.RuleCredentials
		v.Reason = "It holds credentials or cplt's own files, and no grant opens it."
		v.Fix = ""
	case m.Credentials && v.Rule != RuleDeny:
		v.Rule = policy.RuleCredentials
		v.Reason = "It holds credentials, so only a grant on this very path opens it."
	}
	return v
}

func (m Miss) isProbe(p *policy.Policy) bool {
	if m.Hidden || slices.Contains(readers, m.Program) && !m.Partial && !isUpwardProbe(p, m.Path, ignoreFiles) {
		return false
	}
	name, inHome := strings.CutPrefix(m.Path, p.Dirs.Home+"/")
	switch {
	case m.Special, m.Glance && m.Dir && path.Dir(m.Path) == "/": // As when a path is resolved one name at a time.
		return true
	case !inHome:
		return liesIn(m.Path, systemProbes) || isUpwardProbe(p, m.Path, upwardProbes)
	case liesIn(name, homeProbes):
		return true
	case m.Credentials:
		return m.Dir && !slices.Contains(readers, m.Program)
	case name[0] == '.':
		// A tool's own folder, in whose place it makes one in the session's home.
		return m.Dir || liesIn(name, ignoreFiles)
	}
	return m.Partial && m.Want.Has(policy.Exec) || isUpwardProbe(p, m.Path, upwardProbes)
}

// ignoreFiles are what even a plain search reads in the folders above.
var ignoreFiles = []string{
	".git", ".gitignore", ".ignore", ".rgignore", ".jj", ".gitconfig", ".config/git", ".editorconfig",
}

// isUpwardProbe reports whether a path has one of the names, or lies in one, in a folder above the project.
func isUpwardProbe(p *policy.Policy, target string, names []string) bool {
	dir := p.Dirs.Project
	for dir != "/" && !policy.Within(target, dir) {
		dir = path.Dir(dir)
	}
	return liesIn(strings.TrimPrefix(target[len(dir):], "/"), names)
}

// liesIn reports whether a path, or a folder above it, matches a pattern.
func liesIn(name string, patterns []string) bool {
	for ; name != "." && name != "/"; name = path.Dir(name) {
		matches := func(pattern string) bool {
			matched, _ := path.Match(pattern, name)
			return matched
		}
		if slices.ContainsFunc(patterns, matches) {
			return true
		}
	}
	return false
}
