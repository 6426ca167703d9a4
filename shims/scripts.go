package shims

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"cplt/policy/display"
	"cplt/policy/snapshot/ipc"
	"cplt/shims/early"
)

const (
	// nestedRunVar tells the shell that npx starts that it is to run a manager's own scripts.
	nestedRunVar = "__CPLT_NESTED_RUN"
	// chosenShellVar holds the shell that scripts would have had.
	chosenShellVar = "__CPLT_SCRIPT_SHELL"
)

// scriptShell stands between a manager and a script that it runs. The manager needed install
// scripts on, or it would skip pre and post scripts. This turns them off again, and leads
// $npm_execpath to the shim. It is filled in with the shims' folder.
const scriptShell = `#!/bin/sh
if [ -n "$` + nestedRunVar + `" ]; then
	unset ` + nestedRunVar + ` npm_config_ignore_scripts pnpm_config_ignore_scripts
else
	export npm_config_ignore_scripts=true pnpm_config_ignore_scripts=true
	case $npm_execpath in
	*/npm-cli.js) npm_execpath=${0%%/*}/npm-cli.js ;;
	*/pnpm.*js) npm_execpath=${0%%/*}/pnpm.cjs ;;
	*/pnpm) npm_execpath=%s/pnpm ;;
	esac
fi
exec "${` + chosenShellVar + `:-sh}" "$@"
`

// viaShim is a manager's main script that only runs the shim, since callers run $npm_execpath with node.
const viaShim = `#!/usr/bin/env node
const child = require("child_process").spawn(%q, process.argv.slice(2), { stdio: "inherit" });
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => child.kill(signal));
child.on("exit", (code, signal) => process.exit(code ?? 128 + require("os").constants.signals[signal]));
`

// withScriptShell has a manager run a project's scripts through scriptShell.
func withScriptShell(env []string, session ipc.Session, project string) ([]string, error) {
	dir := filepath.Join(session.Dir, "tmp", "cplt-scripts")
	shims := filepath.Join(session.Dir, ipc.BinDir)
	if _, err := os.Stat(dir); err != nil {
		if err := writeScriptShell(dir, shims); err != nil {
			return nil, fmt.Errorf("preparing to keep install scripts off: %w", err)
		}
	}
	env = early.SetEnv(env, chosenShellVar, chosenShell(project, dir+"/sh"))
	return early.SetEnv(early.SetEnv(env, "npm_config_script_shell", dir+"/sh"),
		"pnpm_config_script_shell", dir+"/sh"), nil
}

// chosenShell returns the script shell that a variable or the project's settings name, if any but own.
func chosenShell(project, own string) string {
	for _, name := range []string{"npm_config_script_shell", "NPM_CONFIG_SCRIPT_SHELL", "pnpm_config_script_shell"} {
		if shell := os.Getenv(name); shell != "" && shell != own {
			return shell
		}
	}
	for dir := range upwards(project) {
		for _, file := range [][2]string{{"pnpm-workspace.yaml", "scriptShell:"}, {".npmrc", "script-shell"}} {
			text, _ := readFile(filepath.Join(dir, file[0]))
			for line := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
				if value, ok := strings.CutPrefix(line, file[1]); ok {
					value, _, _ = strings.Cut(value, " #")
					return os.ExpandEnv(strings.Trim(value, "= \t\r\n\"'"))
				}
			}
		}
	}
	return os.Getenv(chosenShellVar)
}

// writeScriptShell writes the script shell's folder in one step, since other shims may be doing the same.
func writeScriptShell(dir, shims string) error {
	_ = os.Mkdir(filepath.Dir(dir), 0o700) // The agent may have removed it.
	draft, err := os.MkdirTemp(filepath.Dir(dir), "cplt-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	for name, text := range map[string]string{
		"sh": fmt.Sprintf(scriptShell, display.Shell(shims)), "package.json": `{"type": "commonjs"}`,
		"npm-cli.js": fmt.Sprintf(viaShim, shims+"/npm"), "pnpm.cjs": fmt.Sprintf(viaShim, shims+"/pnpm"),
	} {
		err = errors.Join(err, os.WriteFile(filepath.Join(draft, name), []byte(text), 0o755))
	}
	if err == nil {
		err = os.Rename(draft, dir)
	}
	if errors.Is(err, os.ErrExist) {
		return nil
	}
	return err
}
