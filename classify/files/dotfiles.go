package files

import (
	"path"
	"slices"
	"strings"
)

// commonDotfiles are the settings that people edit by hand, and that no tool writes as its state.
var commonDotfiles = []string{
	".profile", ".bashrc", ".bash_profile", ".bash_aliases", ".bash_login", ".zshenv", ".zshrc", ".zprofile", ".zlogin",
	".gitconfig", ".gitignore", ".gitignore_global", ".config/git/config", ".config/git/ignore",
	".npmrc", ".netrc", ".vimrc", ".tmux.conf", ".tool-versions", ".config/nvim/init.lua",
	".ssh/config", ".ssh/authorized_keys", ".aws/config", ".aws/credentials", ".kube/config",
	".m2/settings.xml", ".gradle/gradle.properties", ".cargo/config.toml", ".config/pip/pip.conf",
	".config/cplt/config.toml",
}

// startupFolders hold what the host runs at login.
var startupFolders = []string{".config/autostart/", ".config/systemd/", "Library/LaunchAgents/"}

// IsCommonDotfile reports whether a path, relative to the home, is one of the settings files that most people have.
func IsCommonDotfile(name string) bool {
	return slices.Contains(commonDotfiles, name) ||
		slices.ContainsFunc(startupFolders, func(dir string) bool { return strings.HasPrefix(name, dir) })
}

var settingsEndings = []string{
	"rc", "config", "settings.json", "config.json", "profile", "aliases", "ignore",
	".conf", ".cfg", ".ini", ".toml", ".yml", ".yaml", ".properties", ".lua", ".vim", ".el", ".sh", ".zsh", ".fish",
}

// LooksLikeSettings reports whether a path, relative to the home, is named like settings and not like a tool's state.
func LooksLikeSettings(name string) bool {
	first, _, _ := strings.Cut(name, "/")
	return first != ".cache" && first != ".local" &&
		slices.ContainsFunc(settingsEndings, func(ending string) bool { return strings.HasSuffix(name, ending) })
}

// workEndings mark documents and source code.
var workEndings = []string{
	".md", ".rst", ".adoc", ".tex", ".pdf", ".docx", ".xlsx", ".csv", ".patch", ".diff", ".ipynb", ".sql", ".tf",
	".go", ".rs", ".c", ".cc", ".cpp", ".java", ".kt", ".scala", ".cs",
	".swift", ".py", ".rb", ".php", ".js", ".mjs", ".ts", ".tsx",
}

// LooksLikeWork reports whether a file is named like a document or source code.
func LooksLikeWork(name string) bool {
	return slices.Contains(workEndings, path.Ext(name)) && path.Base(name) != "README.md"
}

// MayBeWork reports whether a name looks like work, or is one that tools write as often as people do.
func MayBeWork(name string) bool {
	return LooksLikeWork(name) || slices.Contains([]string{".txt", ".sh", ".html"}, path.Ext(name))
}
