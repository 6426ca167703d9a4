package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"cplt/policy/display"
)

const startupMarker = " # added by cplt --shell-install"

// startupFiles returns, by shell, the file that an interactive one reads.
func startupFiles(home string) map[string]string {
	bash := filepath.Join(home, ".bashrc")
	if runtime.GOOS == "darwin" {
		// Terminal starts login shells, which read only the first of these that exists.
		bash = filepath.Join(home, ".bash_profile")
		for _, name := range []string{".profile", ".bash_login", ".bash_profile"} {
			if _, err := os.Stat(filepath.Join(home, name)); err == nil {
				bash = filepath.Join(home, name)
			}
		}
	}
	return map[string]string{
		"bash": bash,
		"zsh":  filepath.Join(cmp.Or(os.Getenv("ZDOTDIR"), home), ".zshrc"),
		"fish": filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")),
			"fish", "config.fish"),
	}
}

func (c *cli) installAliases() error {
	agents, err := c.agentsToAlias()
	home, homeErr := os.UserHomeDir()
	if err := cmp.Or(err, homeErr); err != nil {
		return err
	}
	setup := "cplt --shell-setup"
	if c.Agent != "" {
		setup += " --agent " + c.Agent
	}
	shell := filepath.Base(os.Getenv("SHELL"))
	path, known := startupFiles(home)[shell]
	if !known {
		return fmt.Errorf("SHELL is %q, and cplt knows bash, zsh and fish. "+
			"Add the aliases that `%s` prints to your shell yourself",
			os.Getenv("SHELL"), setup)
	}
	line := `if command -v cplt >/dev/null; then eval "$(` + setup + `)"; fi` + startupMarker
	if shell == "fish" {
		line = "if status is-interactive; and command -q cplt; " + setup + " | source; end" + startupMarker
	}
	changed, err := editStartupFile(path, func(text string) string {
		if slices.Contains(strings.Split(text, "\n"), line) {
			return text
		} else if text != "" && !strings.HasSuffix(text, "\n") {
			text += "\n"
		}
		return text + line + "\n"
	})
	if err != nil {
		return fmt.Errorf("%w\nAdd this line to %s yourself:\n%s", err, display.Tilde(home, path), line)
	}
	if !changed {
		notef("%s loads the aliases already.", display.Tilde(home, path))
		return nil
	}
	var names []string
	for _, agent := range agents {
		names = append(names, agent.Binaries...)
	}
	notef("Added a line to %s. In new shells, these run through cplt: %s",
		display.Tilde(home, path), strings.Join(names, ", "))
	return nil
}

func uninstallAliases() error {
	home, failures := os.UserHomeDir()
	if failures != nil {
		return failures
	}
	found, failures := removeRustShims(home)
	for _, path := range slices.AppendSeq(rustStartupFiles(home), maps.Values(startupFiles(home))) {
		changed, err := editStartupFile(path, func(text string) string {
			lines := strings.SplitAfter(withoutRustLines(text), "\n")
			return strings.Join(slices.DeleteFunc(lines, func(line string) bool {
				return strings.HasSuffix(strings.TrimRight(line, "\r\n"), startupMarker)
			}), "")
		})
		if changed {
			notef("Removed the aliases from %s. Shells that are open keep them.", display.Tilde(home, path))
		}
		found, failures = found || changed, errors.Join(failures, err)
	}
	if !found && failures == nil {
		notef("No startup file loads the aliases.")
	}
	return failures
}

// editStartupFile replaces the file in one step, and keeps its mode and a symlink to it.
func editStartupFile(path string, change func(string) string) (changed bool, err error) {
	old, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	text := change(string(old))
	if text == string(old) {
		return false, nil
	}
	if _, err := os.Lstat(path); err == nil {
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return false, err
		}
	}
	if err = os.MkdirAll(filepath.Dir(path), 0o755); err == nil {
		err = renameio.WriteFile(path, []byte(text), 0o644, renameio.WithTempDir(filepath.Dir(path)))
	}
	return err == nil, err
}
