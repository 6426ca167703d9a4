package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"cplt/classify/files"
	"cplt/policy"
	"cplt/policy/config"
	"cplt/policy/display"
	"cplt/sandbox"
	"cplt/sandbox/containers"
	"cplt/sandbox/terminal"
)

// announce shows what the agent may touch and asks, unless the user has said yes to the same before.
func announce(p *policy.Policy, options *sandbox.Options) error {
	if p.Launch.Quiet && !p.Launch.Verbose && p.Launch.Yes {
		return nil
	}
	text := summary(p)
	shown := !p.Launch.Quiet || p.Launch.Verbose
	if shown {
		notef("Starting %s in a sandbox (preset %s)", p.Agent.Name, p.Preset)
		fmt.Fprint(os.Stderr, text)
	}
	answered := filepath.Join(p.Dirs.State, "answered", config.Hash(p.Dirs.Project+"\x00"+p.Agent.Name))
	if last, _ := os.ReadFile(answered); p.Launch.Yes || shown && string(last) == text {
		if shown { // With no question to wait for, the launch's own scan serves.
			options.Found = func(states files.PathStates) { nameSecrets(p, states) }
		}
		return nil
	}
	if states, err := sandbox.PathStates(p); shown && err == nil {
		nameSecrets(p, states)
	}
	yes, err := confirm("Start " + p.Agent.Name + "?")
	if err != nil {
		return fmt.Errorf("%w: pass --yes to start without asking", err)
	} else if !yes {
		return errors.New("not started")
	}
	if os.MkdirAll(filepath.Dir(answered), 0o700) == nil {
		_ = os.WriteFile(answered, []byte(text), 0o600) // At worst the question comes again.
	}
	return nil
}

// nameSecrets ends the summary with the repositories' secret and denied files.
// A change in them is no reason to ask again.
func nameSecrets(p *policy.Policy, states files.PathStates) {
	const most = 8
	var names []string
	for _, path := range slices.Sorted(slices.Values(slices.Concat(states.Hidden, states.Concealed))) {
		if name, ok := strings.CutPrefix(path, p.Dirs.Project+"/"); ok {
			names = append(names, display.Text(name))
		} else if policy.RepoAt(p.Repos, path) != nil {
			names = append(names, display.Text(display.Tilde(p.Dirs.Home, path)))
		}
	}
	if len(names) > most+1 {
		names = append(names[:most], fmt.Sprintf("and %d more", len(names)-most))
	}
	if len(names) > 0 && p.Can().DenyReads {
		fmt.Fprintf(os.Stderr, " %-10s %s\n", "Withheld:", wrap(names))
	}
}

// summary fits what the agent may touch on one screen.
func summary(p *policy.Policy) string {
	var out bytes.Buffer
	short := func(path string) string { return display.Text(display.Tilde(p.Dirs.Home, path)) }
	row := func(label string, items ...string) {
		items = slices.DeleteFunc(items, func(item string) bool { return item == "" })
		if len(items) > 0 {
			fmt.Fprintf(&out, " %-10s %s\n", label+":", wrap(items))
		}
	}
	granted := func(rules ...string) (paths []string) {
		for _, grant := range p.Files.Grants {
			if slices.Contains(rules, grant.Rule) {
				paths = append(paths, short(grant.Path))
			}
		}
		return paths
	}
	if len(p.Repos) == 0 || p.Repos[0].Root != p.Dirs.Project {
		row("Project", short(p.Dirs.Project)+" (read/write/exec)")
	}
	row("Local", short(p.LocalFile))
	listRepositories(&out, p, short)
	can := p.Can()
	temp := "the host's /tmp"
	if can.PrivateTemp {
		temp = "a private /tmp"
	} else if can.OnlyGate && !p.Allow.TmpExec {
		temp = "$TMPDIR"
	}
	row("Writable", slices.Concat(granted(policy.RuleWrite), []string{"a home of its own", temp})...)
	row("Readable", append(granted(policy.RuleRead, policy.RuleExec, policy.RuleBorrowed, policy.RuleBuildCredentials),
		"system", "toolchains", "package caches", "git config")...)
	row("Sockets", granted(policy.RuleSocket)...)
	hidden := []string{"the rest of your home", "credentials"}
	var exposed []string
	hide := func(what string, inWritableTree bool) {
		if can.DenyReads || !inWritableTree {
			hidden = append(hidden, what)
		} else {
			exposed = append(exposed, what)
		}
	}
	hide(when(!p.Allow.EnvFiles, ".env and key files"), true)
	for _, rule := range p.Files.Deny {
		hide(display.Text(rule.Entry), p.Files.Writable(rule.Pattern))
	}
	row("Hidden", slices.Compact(hidden)...)
	network := when(!can.OnlyGate, "the network, to a program that ignores the proxy")
	row("Exposed", append(slices.Compact(exposed), network)...)
	row("Network", networkSummary(p.Net)...)
	row("Keys", keysSummary(p)...)
	row("Localhost", localhostSummary(p)...)
	if p.Allow.Docker {
		row("Docker", containers.Summary(p)...)
	}
	row("Env", append([]string{when(p.Env.Inherit, "everything is inherited")}, p.Env.Pass...)...)
	git := "git " + string(p.Guards.Git.Mode) +
		when(p.Guards.Git.Mode != policy.Off && !p.Guards.Git.DefaultBranchOnly, " (every push)")
	row("Signing", signingSummary(p))
	row("Guards", "gh "+string(p.Guards.GH.Mode), git, "npm "+string(p.Guards.NPM), "shell "+string(p.Guards.Shell))
	row("Refusals", when(p.Launch.ScreenKey != 0, terminal.KeyName(p.Launch.ScreenKey)+" lists and lifts them"))
	row("Loosened",
		when(p.Allow.LifecycleScripts, "install scripts"),
		when(p.Allow.EnvFiles, ".env and key files"), when(p.Allow.BuildCredentials, "build credentials"),
		when(p.Allow.GPGSigning, "GPG signing"),
		when(p.Allow.TmpExec, "exec in /tmp"), when(p.Allow.Browser, "browser"),
		when(len(p.Allow.CacheExec) > 0, "more caches"), when(p.Guards.GH.AllowAPIWrite, "API writes"),
		when(p.Guards.GH.AllowPRMerge, "merging"), when(p.Guards.GH.AllowRerun, "rerunning workflows"),
		when(len(p.Guards.GH.AllowRepos) > 0, "gh writes in "+strings.Join(p.Guards.GH.AllowRepos, " and ")),
		when(len(p.Guards.Git.AllowPush) > 0, "push exceptions"))
	return out.String()
}

func listRepositories(out *bytes.Buffer, p *policy.Policy, short func(string) string) {
	if len(p.Repos) == 0 {
		return
	}
	fmt.Fprintln(out, " Repositories:")
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, r := range p.Repos {
		reach := "\tnew read/write/exec tree"
		switch {
		case r.Root == p.Dirs.Project:
			reach = ""
		case p.Files.GrantAt(r.Root).GitWrites:
			reach = "\treadable, and only git may change it"
		case r.Nested:
			reach = "\tinside the project directory, no new file access"
		}
		fmt.Fprintf(table, "   %s\t%s\t%s%s\n", display.Text(r.Name()), short(r.Root), r.Source, reach)
	}
	table.Flush()
}

func networkSummary(n policy.Net) []string {
	items := []string{"public hosts but for the blocklist"}
	if n.Allowlist {
		items = []string{
			fmt.Sprintf("only the allowlist (%d hosts%s)", len(n.Allowed),
				when(n.AllowedFile != "", " and "+display.Text(n.AllowedFile))),
		}
	}
	items = append(items, "ports "+strings.Trim(fmt.Sprint(append([]uint16{80, 443}, n.Ports...)), "[]"))
	for _, name := range n.Private {
		items = append(items, "private "+display.Text(name))
	}
	for _, name := range n.Registries {
		items = append(items, "your token for "+display.Text(name))
	}
	return append(items, when(n.Upstream != "", "through an upstream proxy"))
}

func localhostSummary(p *policy.Policy) []string {
	if p.Allow.LocalhostAny {
		return []string{"every service on this machine"}
	}
	var ports []string
	for _, port := range p.Net.Localhost {
		ports = append(ports, fmt.Sprint(port))
	}
	return append(ports, when(len(ports) == 0, "no service on this machine"))
}

// wrap joins items into the summary's second column.
func wrap(items []string) string {
	const indent, width = 12, 80
	text, column := items[0], indent+len(items[0])
	for _, item := range items[1:] {
		if column+len(", "+item+",") > width {
			text += ",\n" + strings.Repeat(" ", indent) + item
			column = indent + len(item)
		} else {
			text += ", " + item
			column += len(", " + item)
		}
	}
	return text
}
