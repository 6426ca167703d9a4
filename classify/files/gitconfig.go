package files

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// harmlessKeys can make git run nothing and read no other config. "*" stands for a subsection.
var harmlessKeys = []string{
	"core.repositoryformatversion", "core.filemode", "core.bare", "core.logallrefupdates", "core.ignorecase",
	"core.precomposeunicode", "core.symlinks", "core.autocrlf", "core.eol", "core.safecrlf", "core.longpaths",
	"core.quotepath", "core.sparsecheckout", "core.sparsecheckoutcone", "core.untrackedcache", "core.worktree",
	"extensions.objectformat", "extensions.refstorage", "extensions.worktreeconfig", "extensions.relativeworktrees",
	"commit.gpgsign", "tag.gpgsign", "init.defaultbranch", "pull.rebase", "pull.ff", "pull.autostash", "fetch.prune",
	"fetch.prunetags", "push.default", "push.autosetupremote", "gc.auto", "receive.denycurrentbranch",
	"lfs.repositoryformatversion", "lfs.*.access", "lfs.*.locksverify", "submodule.active", "submodule.*.active",
	"branch.*.merge", "branch.*.rebase", "branch.*.description", "branch.*.gh-merge-base", "branch.*.vscode-merge-base",
	"remote.*.fetch", "remote.*.tagopt", "remote.*.mirror", "remote.*.gh-resolved", "remote.*.promisor",
	"remote.*.partialclonefilter", "remote.*.push", "remote.*.prune", "remote.*.prunetags", "remote.*.skipfetchall",
	"remote.*.followremotehead", "remote.pushdefault", "branch.autosetupmerge", "branch.autosetuprebase", "branch.sort",
	"core.abbrev", "core.commentchar", "core.compression", "core.whitespace", "core.preloadindex", "core.splitindex",
	"core.commitgraph", "core.multipackindex", "core.checkstat", "core.trustctime", "core.bigfilethreshold",
	"extensions.partialclone", "extensions.preciousobjects", "commit.verbose", "commit.cleanup", "gpg.format",
	"tag.sort", "tag.forcesignannotated", "push.followtags", "push.gpgsign", "push.recursesubmodules",
	"merge.ff", "merge.log", "merge.conflictstyle", "merge.autostash", "merge.renames", "merge.renamelimit",
	"diff.algorithm", "diff.renames", "diff.renamelimit", "diff.context", "diff.colormoved", "diff.noprefix",
	"diff.mnemonicprefix", "diff.submodule", "diff.ignoresubmodules", "log.date", "log.follow", "log.decorate",
	"gc.autodetach", "gc.pruneexpire", "gc.reflogexpire", "maintenance.auto", "maintenance.strategy",
	"submodule.*.branch", "submodule.*.ignore", "submodule.recurse", "http.postbuffer", "protocol.version",
}

// harmlessSections have no key that names a program, a path or a host.
var harmlessSections = []string{
	"advice", "apply", "author", "checkout", "clean", "color", "column", "committer", "feature", "grep",
	"i18n", "index", "pack", "rebase", "rerere", "stash", "status", "user",
}

// placeKeys are harmless when they name a remote, a path or a plain URL.
var placeKeys = []string{
	"remote.*.url", "remote.*.pushurl", "submodule.*.url", "branch.*.remote", "branch.*.pushremote",
}

// HarmlessConfig reports whether the host's git can be left with a setting of an agent's.
func HarmlessConfig(key string, values []string) bool {
	shape := shapeOf(key)
	section, _, _ := strings.Cut(key, ".")
	return len(values) == 0 || slices.Contains(harmlessKeys, shape) || slices.Contains(harmlessSections, section) ||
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
	case "core.worktree": // A submodule's, which deinit unsets and update sets.
		return !slices.ContainsFunc(values, func(value string) bool { return !strings.HasPrefix(value, "../") })
	case "remote.*.url", "submodule.*.url":
		deinit := shape == "submodule.*.url" && len(values) == 0
		return (isNew || deinit) && !slices.ContainsFunc(values, func(value string) bool { return !plainURL(value) })
	case "remote.*.fetch":
		own := ":refs/remotes/" + key[len("remote."):len(key)-len(".fetch")] + "/"
		return len(values) > 0 &&
			!slices.ContainsFunc(values, func(value string) bool { return !strings.Contains(value, own) })
	default:
		return strings.HasPrefix(shape, "branch.*.") || strings.HasPrefix(shape, "lfs.") ||
			shape == "submodule.*.active" || shape == "remote.*.gh-resolved"
	}
}

func shapeOf(key string) string {
	first := strings.IndexByte(key, '.')
	last := strings.LastIndexByte(key, '.')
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

// lfsHook is what git-lfs installs, whose message differs between its versions.
var lfsHook = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\A#!/bin/sh\ncommand -v git-lfs >/dev/null 2>&1 \|\| \{ (echo|printf) >&2 ` +
		`("\\n%s\\n\\n" )?"(\\n|[\w ,.:;'/()-])*"; exit 2; \}\ngit lfs (pre-push|post-checkout|post-commit|post-merge) "\$@"\n\z`)
})

// LFSHook reports whether a hook does nothing but hand over to git-lfs.
func LFSHook(content []byte) bool { return lfsHook().Match(content) }
