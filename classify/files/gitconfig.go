package files

import (
	"slices"
	"strings"
)

// harmlessKeys can make git run nothing and read no other config. "*" stands for a subsection.
var harmlessKeys = []string{
	"core.repositoryformatversion", "core.filemode", "core.bare", "core.logallrefupdates", "core.ignorecase",
	"core.precomposeunicode", "core.symlinks", "core.autocrlf", "core.eol", "core.safecrlf", "core.longpaths",
	"core.quotepath", "core.sparsecheckout", "core.sparsecheckoutcone", "core.untrackedcache", "core.worktree",
	"extensions.objectformat", "extensions.refstorage", "extensions.worktreeconfig", "extensions.relativeworktrees",
	"user.name", "user.email", "commit.gpgsign", "tag.gpgsign", "init.defaultbranch", "pull.rebase", "pull.ff",
	"push.default", "push.autosetupremote", "gc.auto", "index.sparse", "receive.denycurrentbranch",
	"lfs.repositoryformatversion", "lfs.*.access", "lfs.*.locksverify", "submodule.active", "submodule.*.active",
	"branch.*.merge", "branch.*.rebase", "branch.*.description", "branch.*.gh-merge-base", "branch.*.vscode-merge-base",
	"remote.*.fetch", "remote.*.tagopt", "remote.*.mirror", "remote.*.gh-resolved", "remote.*.promisor",
	"remote.*.partialclonefilter",
}

// placeKeys are harmless when they name a remote, a path or a plain URL.
var placeKeys = []string{"remote.*.url", "remote.*.pushurl", "submodule.*.url", "branch.*.remote", "branch.*.pushremote"}

// HarmlessConfig reports whether the host's git can be left with a setting of an agent's.
func HarmlessConfig(key string, values []string) bool {
	shape := shapeOf(key)
	return len(values) == 0 || slices.Contains(harmlessKeys, shape) ||
		slices.Contains(placeKeys, shape) && !slices.ContainsFunc(values, runsProgram)
}

// CarriedBack reports whether a change to the user's own repository is saved: branch tracking,
// new remotes and submodules, and what tools note for themselves. isNew says that its subsection is.
func CarriedBack(key string, values []string, isNew bool) bool {
	if !HarmlessConfig(key, values) {
		return false
	}
	switch shape := shapeOf(key); shape {
	case "branch.*.remote", "branch.*.pushremote":
		return !slices.ContainsFunc(values, func(value string) bool { return strings.ContainsAny(value, ":/") })
	case "remote.*.url", "submodule.*.url":
		return isNew && !slices.ContainsFunc(values, func(value string) bool { return !plainURL(value) })
	case "remote.*.fetch":
		own := ":refs/remotes/" + key[len("remote."):len(key)-len(".fetch")] + "/"
		return len(values) > 0 && !slices.ContainsFunc(values, func(value string) bool { return !strings.Contains(value, own) })
	default:
		return strings.HasPrefix(shape, "branch.") || strings.HasPrefix(shape, "lfs.") ||
			shape == "submodule.*.active" || shape == "remote.*.gh-resolved"
	}
}

func shapeOf(key string) string {
	first, last := strings.IndexByte(key, '.'), strings.LastIndexByte(key, '.')
	if first == last {
		return key
	}
	return key[:first] + ".*" + key[last:]
}

// runsProgram spots a remote helper, an option in place of a host, and an unknown scheme.
func runsProgram(place string) bool {
	scheme, _, hasScheme := strings.Cut(place, "://")
	return strings.Contains(place, "::") || strings.HasPrefix(place, "-") ||
		hasScheme && !slices.Contains([]string{"https", "http", "ssh", "git", "file"}, scheme)
}

// plainURL accepts HTTPS without credentials, and SSH.
func plainURL(url string) bool {
	if rest, ok := strings.CutPrefix(url, "https://"); ok {
		authority, _, _ := strings.Cut(rest, "/")
		return !strings.Contains(authority, "@")
	}
	host, _, scp := strings.Cut(url, ":")
	return strings.HasPrefix(url, "ssh://") || scp && strings.Contains(host, "@") && !strings.Contains(host, "/")
}
