package ipc

import "slices"

// The programs that cplt stands in for, where they are installed.
var (
	Shells = []string{"sh", "bash", "zsh"}
	Tools  = []string{"git", "jj", "gh", "ssh", "npm", "npx", "pnpm", "pnpx",
		"yarn", "yarnpkg", "kubectl", "helm", "terraform", "gcloud", "nais", Opener}
)

// CacheTools have a shim only where there are no mounts, and only until the home has a copy of their caches.
var CacheTools = []string{"go", "cargo", "mvn", "uv", "uvx", "pip", "pip3", "poetry", "bun", "bunx", "deno", "composer"}

// Opener opens an address in the browser. Its shim needs no program behind it.
const Opener = "xdg-open"

// UsualPlaces are searched for a real program after PATH.
const UsualPlaces = "/usr/local/bin:/opt/homebrew/bin:/usr/bin:/bin"

// IsShell reports whether name is one of Shells.
func IsShell(name string) bool { return slices.Contains(Shells, name) }
