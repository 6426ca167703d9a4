package shims

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"cplt/classify"
	"cplt/classify/npm"
	"cplt/policy/display"
	"cplt/report/event"
	"cplt/shims/early"
)

func npmShim(call *early.Call) {
	g := newGuard(call)
	plan := NewJudge(g.policy, g.askGit).Packages(g.command, os.Getenv)
	g.enforce(event.Command, plan.Verdict, g.command)

	project := plan.Prefix
	if !filepath.IsAbs(project) {
		project = filepath.Join(call.Cwd, project)
	}
	call.Args = plan.Args
	env := os.Environ()
	if !g.policy.RunsInstallScripts() {
		env = scriptsEnv(env, npm.Manager(call.Tool), plan, project)
	}
	if plan.ScriptsOff && (plan.OwnScripts || plan.NestedRun) && npm.Manager(call.Tool) != "yarn" {
		var err error
		if env, err = withScriptShell(env, call.Session, project); err != nil {
			fail(call, err)
		}
		if plan.NestedRun {
			env = append(env, nestedRunVar+"=1")
		}
	}
	if npm.Manager(call.Tool) == "yarn" {
		env = append(env, unsetTokenVariables(project)...)
	}
	if plan.Packs && plan.ScriptsOff && npm.Manager(call.Tool) == "yarn" && !usesModernYarn(project) {
		os.Exit(packWithScripts(*call, env, project))
	}
	if !plan.Installs {
		call.Exec(env)
	}

	// Husky writes its hooks anew at each install, and fails it where they are protected.
	const writable = 2
	err := syscall.Access(filepath.Join(project, ".husky", "_"), writable)
	if err != nil && !errors.Is(err, syscall.ENOENT) {
		env = early.SetEnv(env, "HUSKY", "0")
	}

	// File times lag the clock by a tick.
	started := time.Now().Add(-20 * time.Millisecond)
	status := runChild(call, env)
	if status == 0 {
		for _, name := range plan.Packages {
			g.report(event.Package, classify.Allow(name), g.command)
		}
		if plan.ScriptsOff {
			// From version 2, yarn runs a project's own scripts regardless.
			own := plan.OwnInstall && (npm.Manager(call.Tool) != "yarn" || !usesModernYarn(project))
			g.tellSkipped(skippedScripts(project, started, own))
		}
	}
	os.Exit(status)
}

// scriptsEnv sets the variables that keep install scripts off, whatever the caller made of them.
func scriptsEnv(env []string, manager string, plan npm.Plan, project string) []string {
	env = slices.DeleteFunc(env, func(pair string) bool {
		name, _, _ := strings.Cut(strings.ReplaceAll(strings.ToLower(pair), "-", "_"), "=")
		return strings.HasSuffix(name, "npm_config_ignore_scripts") ||
			name == "yarn_ignore_scripts" || name == "yarn_enable_scripts"
	})
	if !plan.ScriptsOff {
		return env
	}
	env = append(env, "YARN_ENABLE_SCRIPTS=false")
	// Only this stops yarn 1, and yarn 4.0 refuses to start with it.
	if !usesModernYarn(project) {
		env = append(env, "YARN_IGNORE_SCRIPTS=true")
	}
	// A manager's own variable also stops pre and post scripts. scriptShell sets it again for what those start.
	if manager != "npm" || !plan.OwnScripts {
		env = append(env, "npm_config_ignore_scripts=true")
	}
	if manager != "pnpm" || !plan.OwnScripts {
		return append(env, "pnpm_config_ignore_scripts=true")
	}
	// Or pnpm would install by itself before the script.
	return early.SetEnv(env, "pnpm_config_verify_deps_before_run", "warn")
}

// packWithScripts runs the scripts around yarn 1's pack itself,
// since the variable that stops install scripts stops them too.
func packWithScripts(call early.Call, env []string, project string) (status int) {
	scripts, pack := npm.Scripts(project, readFile), call.Args
	for _, name := range []string{"prepack", "", "postpack"} {
		if call.Args = []string{"--cwd", project, "--silent", "run", name}; name == "" {
			call.Args = pack
		}
		if status == 0 && (name == "" || scripts[name] != "") {
			status = runChild(&call, env)
		}
	}
	return status
}

// unsetTokenVariables fills in the withheld ones that an .npmrc names, since yarn 1 would not start without them.
func unsetTokenVariables(project string) (pairs []string) {
	for dir := range upwards(project) {
		text, _ := readFile(filepath.Join(dir, ".npmrc"))
		for key, name := range npm.ParseRC(text).TokenVariables() {
			if _, set := os.LookupEnv(name); !set && strings.Contains(key, "_auth") {
				pairs = append(pairs, name+"=withheld-by-cplt")
			}
		}
	}
	return pairs
}

func (g guard) tellSkipped(packages []string) {
	const maxNamed = 8
	if len(packages) == 0 {
		return
	}
	verdict := npm.Skipped(display.Some(packages, maxNamed))
	g.report(event.Command, verdict, g.command)
	fmt.Fprintln(os.Stderr, "sandbox note:", verdict.Explain())
}
