package defaults

import (
	"os"
	"path/filepath"
	"slices"

	"cplt/policy"
)

const (
	read    = policy.Read
	run     = policy.Read | policy.Load | policy.Exec
	write   = policy.Read | policy.Write
	load    = write | policy.Load
	build   = write | run
	connect = policy.Read | policy.Connect
)

// row grants several paths alike. One that ends in "/*" stands for each entry of a folder, but for its dot files.
type row struct {
	rule   string
	access policy.Access
	paths  []string
}

// toolRows are the installed toolchains, and the settings that hold no secret.
var toolRows = []row{
	{policy.RuleTools, read, []string{
		"~/.tool-versions", "$XDG_CONFIG_HOME/mise", "$MISE_STATE_DIR", "$GH_CONFIG_DIR/config.yml",
		"$XDG_CONFIG_HOME/git/ignore", "$XDG_CONFIG_HOME/git/attributes", "~/.m2/toolchains.xml",
		"$SSL_CERT_FILE", "$NODE_EXTRA_CA_CERTS", "$PIP_CERT", "$LOCALE_ARCHIVE", "~/.terminfo", "$TERMINFO",
	}},
	{policy.RuleTools, run, []string{
		"~/.local/bin", "~/.local/lib", "~/.mise", "$MISE_DATA_DIR", "~/.asdf", "~/.nvm", "~/.pyenv", "~/.volta",
		"~/.nodenv", "~/.rbenv", "$CARGO_HOME/bin", "$RUSTUP_HOME", "~/.sdkman", "~/.jenv", "~/.deno", "~/.bun",
		"$GOPATH/bin", "~/miniconda3", "~/anaconda3", "~/miniforge3", "~/.conda/envs", "$XDG_DATA_HOME/fnm",
		"$XDG_DATA_HOME/kubebuilder-envtest", "$PNPM_HOME",
		"~/Library/Application Support/fnm", "~/Library/Java/JavaVirtualMachines",
		// uv takes a lock beside what it has installed.
		"$XDG_DATA_HOME/uv/python/*", "$XDG_DATA_HOME/uv/tools/*",
		"$JAVA_HOME", "$GOROOT", "$GOBIN", "$GRADLE_HOME", "$MAVEN_HOME", "$M2_HOME", "$DOTNET_ROOT", "$VIRTUAL_ENV",
		"$PYENV_ROOT", "$NVM_DIR", "$ASDF_DATA_DIR", "$SDKMAN_DIR", "$CONDA_PREFIX", "$ANDROID_HOME",
	}},
}

// searchVariables each list folders in which a build looks for libraries, or a terminal for its description.
var searchVariables = []string{
	"PKG_CONFIG_PATH", "LD_LIBRARY_PATH", "LIBRARY_PATH", "CPATH", "CMAKE_PREFIX_PATH", "TERMINFO_DIRS",
}

func searchRow() row {
	var dirs []string
	for _, name := range searchVariables {
		for _, dir := range filepath.SplitList(os.Getenv(name)) {
			if filepath.IsAbs(dir) {
				dirs = append(dirs, dir)
			}
		}
	}
	return row{policy.RuleTools, run, dirs}
}

// hostStartup are files that run whenever the user opens a shell or logs in.
var hostStartup = []string{
	"~/.profile", "~/.bashrc", "~/.bash_profile", "~/.zshenv", "~/.zshrc", "~/.zprofile",
	"$XDG_CONFIG_HOME/fish", "$XDG_CONFIG_HOME/autostart", "$XDG_CONFIG_HOME/systemd", "~/Library/LaunchAgents",
}

// neverGranted stay out of reach whatever the config says.
var neverGranted = []string{
	"~/.config/cplt", "~/.netrc", "~/.git-credentials", "$XDG_CONFIG_HOME/git/credentials", "~/.pypirc",
	"~/.gem/credentials", "~/.vault-token", "$GH_CONFIG_DIR/hosts.yml",
}

// credentialDirs cannot be granted whole, but a path inside one can.
var credentialDirs = []string{
	"~/.ssh", "$GNUPGHOME", "~/.aws", "~/.azure", "~/.kube", "$DOCKER_CONFIG", "~/.nais", "~/.password-store",
	"$XDG_CONFIG_HOME/gcloud", "$XDG_CONFIG_HOME/op", "~/.terraform.d", "~/.nav-pilot", "$XDG_DATA_HOME/keyrings",
	"~/Library/Keychains",
}

// buildCredentials are opened by sandbox.allow_build_credentials.
var buildCredentials = []string{"$NPM_CONFIG_USERCONFIG", "$GRADLE_USER_HOME/gradle.properties", "~/.m2/settings.xml"}

// privateFiles are opened only by a grant on the path itself.
var privateFiles = []string{
	"~/.m2/settings-security.xml", "$CARGO_HOME/credentials",
	"$CARGO_HOME/credentials.toml", "~/.nuget/NuGet/NuGet.Config",
	"$XDG_CONFIG_HOME/github-copilot", "~/.dotnet/corefx/cryptography/x509stores",
	// The databases and logs of Homebrew's services.
	"/opt/homebrew/var", "/usr/local/var", "/home/linuxbrew/.linuxbrew/var",
}

// switchRows are the paths behind the sandbox.allow_* switches that are on.
func switchRows(allow policy.Allow) []row {
	var rows []row
	if allow.BuildCredentials {
		rows = append(rows, row{policy.RuleBuildCredentials, read, buildCredentials})
	}
	if allow.Docker { // Not the whole folder, since its config.json holds registry logins.
		paths := []string{"$DOCKER_CONFIG/cli-plugins", "$DOCKER_CONFIG/bin", "~/.testcontainers.properties"}
		rows = append(rows, row{policy.RuleDocker, run, paths})
	}
	return rows
}

var unsafeRoots = []string{
	"/tmp", "/var", "/var/tmp", "/home", "/proc", "/sys", "/dev", "/run", "/boot", "/usr", "/etc", "/opt", "/Users",
	"/private", "/private/tmp", "/private/var", "/private/var/tmp", "/private/var/folders", "/private/etc", "/Volumes",
	"/Applications", "/System", "/Library",
}

// UnsafeRoot reports whether a folder is too wide to hand to an agent.
func UnsafeRoot(home, path string) bool {
	return policy.Within(home, path) || slices.Contains(unsafeRoots, path) ||
		slices.Contains([]string{home + "/.config", home + "/.local", home + "/.local/share", home + "/Library"}, path)
}
