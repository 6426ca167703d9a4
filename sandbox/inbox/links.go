package inbox

import (
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"cplt/policy/snapshot/ipc"
)

const executable = 1 // X_OK

// link makes a shim for each program that is installed, and returns their names.
func link(binDir string, browses bool) ([]string, error) {
	if err := os.MkdirAll(binDir, 0o755); err != nil {
		return nil, err
	}
	dirs := searchPath()
	names := slices.DeleteFunc(slices.Concat(ipc.Shells, ipc.Tools), func(name string) bool {
		if name == ipc.Opener {
			return !browses
		}
		return !slices.ContainsFunc(dirs, func(dir string) bool {
			return syscall.Access(dir+"/"+name, executable) == nil
		})
	})
	for _, name := range slices.Concat(names, []string{ipc.Binary}) {
		if err := os.Symlink("../"+ipc.Binary, filepath.Join(binDir, name)); err != nil {
			return nil, err
		}
	}
	return names, nil
}

// searchPath returns the folders that may hold a program, the likeliest first.
func searchPath() []string {
	var dirs []string
	for _, dir := range filepath.SplitList("/usr/bin:" + os.Getenv("PATH") + ":" + ipc.UsualPlaces) {
		if filepath.IsAbs(dir) && !slices.Contains(dirs, dir) && syscall.Access(dir, executable) == nil {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// Env returns the variables that send an agent's shell commands through the shims.
func (in *Inbox) Env() []string {
	// Copilot would otherwise put the login shell's PATH ahead of the shims.
	env := []string{"COPILOT_DISABLE_LOGIN_SHELL_ENV=1"}
	shell := filepath.Base(os.Getenv("SHELL"))
	if slices.Contains(in.linked, "bash") {
		env = append(env, "COPILOT_BASH_PATH="+filepath.Join(in.binDir, "bash"))
		if os.Getenv("SHELL") == "" {
			shell = "bash"
		}
	}
	if ipc.IsShell(shell) && slices.Contains(in.linked, shell) {
		env = append(env, "SHELL="+filepath.Join(in.binDir, shell))
	}
	if slices.Contains(in.linked, ipc.Opener) {
		env = append(env, "BROWSER="+filepath.Join(in.binDir, ipc.Opener))
	}
	return env
}
