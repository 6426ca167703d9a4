package defaults

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"cplt/policy"
)

// Cache is a folder of packages or build results on the host. A session reads it, and what it writes there
// stays in its own home. A row names nothing but what a tool has fetched or built: no log, profile or login.
type Cache struct {
	Path string
	// Parts matches entries that never change once they are there. Where there are no mounts they are
	// linked into the home, read-only.
	Parts string
	// Tools are the programs that use it. Where there are no mounts, the first call of one clones it into the home.
	Tools []string
	// OnlyParts keeps the rest of the folder out also where there are mounts.
	OnlyParts bool
	// Index matches the files that list what the cache holds. A session's version would hide
	// what the host has added since, so it gives way whenever the host's has changed.
	Index string
	// Installs marks a folder that the user installs programs in. It is also one of toolRows, so it never starts cold.
	Installs bool
}

var npmTools, pnpmTools, yarnTools = []string{"npm", "npx"}, []string{"pnpm", "pnpx"}, []string{"yarn", "yarnpkg"}

var caches = []Cache{
	{Path: "$GOCACHE", Tools: []string{"go"}}, {Path: "$GOMODCACHE"}, {Path: "$GOPATH/pkg/sumdb"},

	{Path: "$NPM_CONFIG_CACHE/_cacache", Tools: npmTools}, {Path: "$NPM_CONFIG_CACHE/_npx", Tools: []string{"npx"}},
	{Path: "$PNPM_STORE", Index: "v*/index.db*", Tools: pnpmTools}, {Path: "$USER_CACHE/pnpm", Tools: pnpmTools},
	{Path: "$PNPM_HOME/package-manager-store"}, {Path: "$YARN_CACHE_FOLDER", Tools: yarnTools},
	{Path: "~/.yarn/berry/cache", Tools: yarnTools}, {Path: "~/.yarn/berry/metadata", Tools: yarnTools},
	{Path: "$COREPACK_HOME", Parts: "v1/*/*"}, {Path: "$USER_CACHE/node-gyp", Parts: "*"},
	{Path: "$BUN_INSTALL_CACHE_DIR", Tools: []string{"bun", "bunx"}},
	{Path: "$USER_CACHE/deno/npm", Tools: []string{"deno"}}, {Path: "$USER_CACHE/deno/remote", Tools: []string{"deno"}},
	{Path: "$USER_CACHE/Cypress", Parts: "*"}, {Path: "~/.cache/puppeteer", Parts: "*/*"},
	// Browser profiles lie beside the browsers, with more than a number after the last dash.
	{Path: "$USER_CACHE/ms-playwright", Parts: "[cfw]*-[0-9][0-9][0-9][0-9]", OnlyParts: true},

	{Path: "$CARGO_HOME/registry", Tools: []string{"cargo"}}, {Path: "$CARGO_HOME/git", Tools: []string{"cargo"}},

	{Path: "$MAVEN_REPOSITORY", Tools: []string{"mvn"}}, {Path: "~/.m2/wrapper", Parts: "dists/*/*"},
	{Path: "$GRADLE_USER_HOME/wrapper/dists", Parts: "*/*/*"}, {Path: "$GRADLE_USER_HOME/jdks", Parts: "*"},
	{Path: "~/.konan"}, {Path: "~/.ivy2/cache"}, {Path: "$XDG_CACHE_HOME/coursier"},

	{Path: "$UV_CACHE_DIR", Tools: []string{"uv", "uvx"}}, {Path: "$PIP_CACHE_DIR", Tools: []string{"pip", "pip3"}},
	{Path: "$USER_CACHE/pypoetry/cache", Tools: []string{"poetry"}},
	{Path: "$USER_CACHE/pypoetry/artifacts", Tools: []string{"poetry"}},
	// The folder also holds patches with the unstaged changes of every project.
	{Path: "$PRE_COMMIT_HOME", Parts: "repo*", OnlyParts: true, Index: "db.db"},

	{Path: "$USER_CACHE/composer/files", Tools: []string{"composer"}},
	{Path: "$USER_CACHE/composer/repo", Tools: []string{"composer"}},
	{Path: "$NUGET_PACKAGES"}, {Path: "~/.gem/ruby"}, {Path: "$XDG_DATA_HOME/gem/ruby"},
	{Path: "~/.pub-cache/hosted"}, {Path: "~/.hex/packages"},

	{Path: "$USER_CACHE/copilot/pkg"}, // Copilot unpacks itself there.

	{Path: "~/.local/bin", Installs: true}, {Path: "~/.local/lib", Installs: true},
	{Path: "$GOPATH/bin", Installs: true}, {Path: "$CARGO_HOME/bin", Installs: true},
}

// Caches returns the table for a session, with its paths expanded.
func Caches(p *policy.Policy) []Cache {
	all := make([]Cache, 0, len(caches)+1)
	for _, cache := range caches {
		cache.Path = Expand(p, cache.Path)
		all = append(all, cache)
	}
	// The SDK may be installed in the folder where it keeps its state.
	if dir := Expand(p, "~/.dotnet"); p.Can().Mounts {
		all = append(all, Cache{Path: dir})
	}
	return all
}

// Matches lists the host's files in the cache that match one of its patterns, relative to the cache.
func (c Cache) Matches(pattern string) (names []string) {
	if pattern == "" {
		return nil
	}
	found, _ := fs.Glob(os.DirFS(c.Path), pattern)
	for _, name := range found {
		// Locks and unfinished downloads.
		if !slices.Contains([]string{".lck", ".lock", ".part", ".zip"}, filepath.Ext(name)) {
			names = append(names, name)
		}
	}
	return names
}

// openCaches shows the host's caches, one way.
func (b *builder) openCaches() {
	for _, cache := range Caches(b.p) {
		found := b.finder.Of(cache.Path)
		outer := b.GrantAt(found.Path)
		wide := UnsafeRoot(b.p.Dirs.Home, outer.Path) || b.isCacheHome(outer.Path)
		switch {
		case outer.Chosen() && outer.Writable() && !wide: // The user shares it.
		case cache.Installs && (found.Missing || !b.p.Can().Mounts):
		case found.Missing:
			b.standInForCache(cache, outer)
		case b.p.Can().Mounts && !cache.OnlyParts, outer.Writable():
			b.openOneWay(cache.Path, policy.RuleCache)
		default:
			for _, name := range cache.Matches(cache.Parts) {
				b.openOneWay(filepath.Join(cache.Path, name), policy.RuleCache)
			}
		}
	}
	b.openReadThrough()
	for _, name := range slices.Concat(b.p.Allow.CacheExec, b.cachesOfPrograms()) {
		path := Expand(b.p, "$USER_CACHE/"+name)
		// The table has opened what is to run there, and the rest is private.
		private := slices.ContainsFunc(caches, func(c Cache) bool { return c.OnlyParts && Expand(b.p, c.Path) == path })
		if filepath.IsLocal(name) && !private {
			b.openOneWay(path, "sandbox.allow_cache_exec")
		}
	}
}

// cachesOfPrograms names, for sandbox.allow_cache_exec_any, the other folders in the user's cache that hold a program.
func (b *builder) cachesOfPrograms() (names []string) {
	if !b.p.Allow.CacheExecAny {
		return nil
	}
	known := Caches(b.p)
	for _, dir := range b.paths("$USER_CACHE/*") {
		listed := slices.ContainsFunc(known, func(c Cache) bool { return policy.Within(c.Path, dir) })
		if !listed && dir != b.p.Dirs.Cache && holdsProgram(dir) {
			names = append(names, filepath.Base(dir))
		}
	}
	return names
}

// holdsProgram gives up after a thousand files.
func holdsProgram(dir string) (found bool) {
	left := 1000
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			info, err := entry.Info()
			found, left = err == nil && info.Mode()&0o100 != 0, left-1
		}
		if found || left == 0 {
			return fs.SkipAll
		}
		return nil
	})
	return found
}

// readThrough are the caches that a tool can read behind its own, which serves where there are no mounts.
var readThrough = []struct{ tool, path string }{
	{"go", "$GOMODCACHE/cache/download"}, {"maven", "$MAVEN_REPOSITORY"}, {"nuget", "$NUGET_PACKAGES"},
	{"gem", "~/.gem/ruby"}, {"gem", "$XDG_DATA_HOME/gem/ruby"},
}

// openReadThrough opens the caches that a tool is told to read behind its own, and those that its shim clones.
func (b *builder) openReadThrough() {
	show := func(path, at string) {
		if path = Expand(b.p, path); !b.GrantAt(b.finder.Of(path).Path).Writable() {
			b.open(policy.Grant{Path: path, Access: run, Rule: policy.RuleCache, At: at})
		}
	}
	// Gradle's indexes are too many and too often written for an overlay.
	show("$GRADLE_USER_HOME/caches/modules-2", b.finder.Of(Expand(b.p, gradleHostCaches)).Path+"/modules-2")
	if b.p.Can().Mounts {
		return
	}
	for n, cache := range readThrough {
		show(cache.path, Expand(b.p, fmt.Sprint("$XDG_CACHE_HOME/", cache.tool, "-host-", n)))
	}
	for n, cache := range caches {
		if cache.Tools != nil {
			show(cache.Path, Expand(b.p, fmt.Sprint("$XDG_CACHE_HOME/cplt-host/", n)))
		}
	}
}

func (b *builder) openOneWay(path, rule string) {
	found := b.finder.Of(path)
	if same := b.GrantAt(found.Path); same.Path != found.Path || !same.Writable() {
		b.open(policy.Grant{Path: path, Access: run, Rule: rule, OneWay: found.Dir && b.p.Can().Mounts})
	}
}

// standInForCache gives a cache that the host lacks a folder of the home's, unless it would lie in the home anyway.
func (b *builder) standInForCache(cache Cache, outer policy.Grant) {
	path := b.finder.Of(cache.Path).Path
	if b.p.Can().Mounts && !outer.Chosen() && !b.InOwnHome(b.p.Dirs.Home, path) {
		b.own(cache.Path)
	}
}
