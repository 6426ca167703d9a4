// Package npm judges the command lines of npm, npx, pnpm and yarn.
package npm

import (
	"cmp"
	"slices"
	"strings"

	"cplt/classify"
	"cplt/policy"
)

// line is a package manager's command line, under npm's names.
type line struct {
	command  string
	operands []string
	options  map[string]string
	end      int // Where the manager's own options end.
}

func isOption(arg string) bool { return len(arg) > 1 && arg[0] == '-' }

func (l line) is(commands string) bool { return slices.Contains(strings.Fields(commands), l.command) }

// Manager returns "npm", "pnpm" or "yarn" for a program of theirs, and "" for any other.
func Manager(program string) string {
	return canonical("npm=npx pnpm=pnpx=pn=pnx yarn=yarnpkg", program)
}

func parse(program string, args []string) line {
	switch Manager(program) {
	case "npm":
		return parseNPM(args, program == "npx")
	case "pnpm":
		if strings.HasSuffix(program, "x") {
			l := pnpm.parse(append([]string{"dlx"}, args...))
			l.end--
			return l
		}
		return pnpm.parse(args)
	}
	l := yarn.parse(args)
	if l.command == "" && l.options["version"] == "" && l.options["v"] == "" {
		l.command = "install"
	}
	return l
}

// Call is a package manager's command line.
type Call struct {
	Program string
	Args    []string
	Getenv  func(string) string
	Scripts func(prefix string) map[string]string // Those of the project, by name.
}

// Plan is a verdict, and how to run the command if it passes.
type Plan struct {
	classify.Verdict
	Args       []string
	Prefix     string   // The folder that an option names as the project.
	Installs   bool     // It may put packages in node_modules.
	OwnInstall bool     // It installs the project itself, which may have install scripts too.
	Packages   []string // Those that it names to add.
	ScriptsOff bool     // Install scripts must be skipped.
	OwnScripts bool     // It runs the project's scripts, so their pre and post scripts must run too.
	NestedRun  bool     // It is npx, and has npm or pnpm run the project's scripts.
	Packs      bool     // It packs the project, whose scripts for that must run.
	Unshimmed  []string // The scripts in which yarn 1 will put a yarn of its own ahead of the shim.
}

// scriptsFix turns install scripts on.
const scriptsFix = "cplt config set --local sandbox.allow_lifecycle_scripts true --force"

const (
	scriptsRule = "sandbox.allow_lifecycle_scripts"
	installing  = "install install-test install-ci-test ci update dedupe link uninstall prune fetch deploy"
)

// Skipped is the verdict on install scripts that did not run.
func Skipped(packages string) classify.Verdict {
	return classify.Verdict{
		Decision: classify.Refused, Subject: "install scripts", Rule: scriptsRule, Fix: scriptsFix,
		Reason: "The install scripts of " + packages + " were skipped.", Instead: "Most packages work without them.",
	}
}

// Judge judges a package manager's command line.
func Judge(p *policy.Policy, call Call) Plan {
	l := parse(call.Program, call.Args)
	// A script of one of these names beats the built-in command, but only in some versions.
	overridable := Manager(call.Program) != "npm" && (l.is("rebuild setup") || l.is("deploy") && len(l.operands) == 0)
	at := slices.Index(call.Args, l.command)
	if overridable && at >= 0 && call.Scripts(l.options["prefix"])[l.command] != "" {
		call.Args = slices.Insert(slices.Clone(call.Args), at, "run")
		l = parse(call.Program, call.Args)
	}
	subject := strings.TrimSpace(Manager(call.Program) + " " + l.command)
	plan := Plan{
		Verdict: classify.Allow(subject), Args: call.Args,
		Prefix: l.options["prefix"], ScriptsOff: !p.RunsInstallScripts(),
	}
	if l.options["usage"] == "true" {
		return plan
	}
	plan.Installs = l.is(installing) || l.command == "audit" && slices.Contains(l.operands, "fix")
	if l.is("install install-test") && l.options["dry-run"] != "true" {
		plan.Packages = l.operands
	}
	plan.OwnInstall = l.is("install install-test install-ci-test ci") && len(l.operands) == 0
	plan.Packs = l.command == "pack" && len(l.operands) == 0
	plan.OwnScripts = l.is("run test start stop restart version") || plan.Packs
	if Manager(call.Program) == "yarn" && l.command == "run" && len(l.operands) > 0 {
		scripts := call.Scripts(plan.Prefix)
		for _, when := range []string{"pre", "", "post"} {
			if script := scripts[when+l.operands[0]]; strings.Contains(script, "yarn") {
				plan.Unshimmed = append(plan.Unshimmed, script)
			}
		}
	}

	if refusal, refused := l.refusal(call, plan.ScriptsOff); refused {
		refusal.Subject = subject + refusal.Subject
		plan.Verdict = refusal.Under(p.Guards.NPM)
		plan.ScriptsOff = plan.ScriptsOff && refusal.Rule != scriptsRule
		return plan
	}
	if inner, ok := l.nested(call); ok {
		nested := Judge(p, inner)
		plan.Verdict = nested.Verdict
		plan.NestedRun = nested.OwnScripts && Manager(call.Program) == "npm" && Manager(inner.Program) != "yarn"
		if own := len(call.Args) - len(inner.Args); slices.Equal(call.Args[own:], inner.Args) {
			call.Args = slices.Concat(call.Args[:own], nested.Args)
			plan.Args = call.Args
		}
	}
	if plan.ScriptsOff && !plan.OwnScripts && plan.Passes() {
		plan.keepScriptsOff(p.Guards.NPM, call, l)
	}
	return plan
}

// nested returns the call within one such as "npx pnpm publish".
func (l line) nested(call Call) (Call, bool) {
	if l.command != "exec" || len(l.operands) == 0 {
		return Call{}, false
	}
	call.Program, _, _ = strings.Cut(l.operands[0], "@")
	call.Args = l.operands[1:]
	return call, Manager(call.Program) != ""
}

// refusal returns a verdict whose Subject is to follow the command's name.
func (l line) refusal(call Call, scriptsOff bool) (classify.Verdict, bool) {
	v := classify.Verdict{Rule: "npm_guard.mode"}
	lists := len(l.operands) == 0 || l.operands[0] == "ls" || l.operands[0] == "list"
	switch {
	// Yarn 1 takes --dry-run, and publishes.
	case l.is("publish") && l.options["dry-run"] == "true" && Manager(call.Program) != "yarn",
		l.is("dist-tag owner stage") && lists:
		return v, false
	case l.is("publish unpublish deprecate undeprecate dist-tag stage"):
		v.Reason = "The npm guard blocks changes to what a registry publishes."
		v.Instead = "To see what would be published, use `" + Manager(call.Program) + " pack`."
	case l.is("access adduser hook login logout org owner profile star team token trust unstar"):
		v.Reason = "The npm guard blocks commands on the registry account."
	case l.is(installing+" rebuild env runtime") && l.isGlobal(call) && (!lists || !l.is("env runtime")),
		l.is("self-update setup"):
		v.Subject = " --global"
		v.Reason = "The npm guard blocks changes to global packages, which would run outside the sandbox."
		v.Instead = "Add the package to the project, or run it once with npx."
	case scriptsOff && (l.is("rebuild") && l.options["ignore-scripts"] != "true" ||
		l.is("approve-scripts") && Manager(call.Program) == "pnpm"):
		v.Rule = scriptsRule
		v.Fix = scriptsFix
		v.Reason = "It runs packages' install scripts, which are off."
	default:
		return v, false
	}
	return v, true
}

func (l line) isGlobal(call Call) bool {
	setting := func(name string) string {
		if value, given := l.options[name]; given {
			return value
		}
		return cmp.Or(call.Getenv("npm_config_"+name), call.Getenv("NPM_CONFIG_"+strings.ToUpper(name)))
	}
	// npm link puts the package, or the one it is asked for, in the global folder.
	links := l.command == "link" && Manager(call.Program) == "npm"
	return links || setting("global") == "true" || setting("location") == "global"
}

// keepScriptsOff overrides the options that ask for install scripts, which the environment cannot.
func (plan *Plan) keepScriptsOff(mode policy.Mode, call Call, l line) {
	asked := l.options["ignore-scripts"] == "false"
	if asked {
		verdict := classify.Verdict{
			Subject: plan.Subject, Rule: scriptsRule, Fix: scriptsFix, Reason: "It asks for install scripts.",
		}
		plan.Verdict = verdict.Under(mode)
		if plan.Passes() {
			plan.ScriptsOff = false
			return
		}
		plan.Decision, plan.Reason = classify.Allowed, "It runs, but install scripts stay off."
	}
	switch manager := Manager(call.Program); {
	case manager == "npm" && asked:
		// Twice, since an option that lacks its value takes the first.
		plan.Args = slices.Insert(slices.Clone(call.Args), l.end, "--ignore-scripts=true", "--ignore-scripts=true")
	case manager == "pnpm" && (asked || plan.Installs):
		// In pnpm 10 a project's own settings beat the environment.
		own := slices.Clone(call.Args[:l.end])
		for i := len(own) - 1; i >= 0; i-- {
			probe := line{options: map[string]string{}}
			used, _ := pnpm.set(&probe, own[i], own[i+1:])
			if isOption(own[i]) && probe.options["ignore-scripts"] == "false" {
				own = slices.Delete(own, i, i+1+used)
			}
		}
		plan.Args = slices.Concat([]string{"--config.ignore-scripts=true"}, own, call.Args[l.end:])
	}
}
