package defaults

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cplt/policy"
	"cplt/policy/secret"
	"cplt/policy/symlinks"
)

// cacheVariables each name one cache.
var cacheVariables = []string{
	"GOCACHE", "GOMODCACHE", "npm_config_cache", "YARN_CACHE_FOLDER", "COREPACK_HOME", "BUN_INSTALL_CACHE_DIR",
	"UV_CACHE_DIR", "PIP_CACHE_DIR", "NUGET_PACKAGES",
}

// gradleHostCaches is where a session sees the dependencies that Gradle has downloaded on the host.
const gradleHostCaches = "$XDG_CACHE_HOME/gradle-host"

// redirect points tools at the session's home and temporary folder.
func (e environment) redirect(at Places) {
	p := e.policy
	e.set(at.Scratch, "TMPDIR", "TMP", "TEMP", "GOTMPDIR")
	for _, name := range slices.Concat(toolFolders, cacheVariables) {
		host := Expand(p, "$"+name)
		inside := at.Writable(p, host)
		// go env -w moves Go's folders with no variable.
		moved := filepath.IsAbs(os.Getenv(name)) ||
			strings.Contains(inside, Elsewhere) || inside != host && name[:2] == "GO"
		if moved && host != "" && (inside != host || e.values[name] == "") {
			e.set(inside, name)
		}
	}
	// pnpm would put a store in the repository, because it cannot hard-link from the host's.
	e.set(at.Writable(p, Expand(p, "$PNPM_STORE")), "pnpm_config_store_dir")
	if p.Can().Mounts {
		e.set("copy", "UV_LINK_MODE") // Or it warns that a hard link cannot cross the mounts.
	} else {
		e.values["HOME"] = at.Home
		e.readThrough()
		// On its way up from the project, mise would take the user's own config for a project's.
		if !symlinks.Of(filepath.Join(p.Dirs.Home, ".config/mise")).Missing {
			e.set(p.Dirs.Home, "MISE_CEILING_PATHS")
		}
		// settings.xml names the host's.
		if store := Expand(p, "$MAVEN_REPOSITORY"); store != Expand(p, "~/.m2/repository") {
			e.addJavaOptions("-Dmaven.repo.local=" + at.Writable(p, store))
		}
	}
	e.redirectGradle(at)
	// Java takes the home from the user database.
	e.addJavaOptions("-Duser.home=" + at.Shown(p, p.Dirs.Home))
	e.addJavaOptions("-Djava.io.tmpdir="+at.Scratch,
		"-Djansi.tmpdir="+at.Scratch, "-Djava.rmi.server.hostname=localhost")
}

// Shown returns the name by which a session finds a path in its home.
func (at Places) Shown(p *policy.Policy, path string) string {
	if p.Can().Mounts {
		return path
	}
	return filepath.Join(at.Home, PlaceInHome(p.Dirs.Home, path))
}

// Writable is Shown for a folder that a tool must write, though its place may be a link to a read-only toolchain.
func (at Places) Writable(p *policy.Policy, path string) string {
	if p.Can().Mounts || path == "" {
		return path
	}
	grant := p.Files.GrantAt(symlinks.Of(path).Path)
	if grant.At != "" { // It is linked in elsewhere.
		grant = p.Files.GrantAt(filepath.Dir(grant.Path))
	}
	switch {
	case grant.Writable():
		return path
	case grant.Access != 0:
		return filepath.Join(at.Home, Elsewhere, path)
	}
	return at.Shown(p, path)
}

func (e environment) redirectGradle(at Places) {
	p := e.policy
	if slices.ContainsFunc(p.Files.Grants, func(g policy.Grant) bool { return filepath.Base(g.At) == "modules-2" }) {
		e.set(at.Shown(p, Expand(p, gradleHostCaches)), "GRADLE_RO_DEP_CACHE")
	}
	// In a granted folder Gradle either cannot write, or finds the user's own daemon.
	home := Expand(p, "$GRADLE_USER_HOME")
	if p.Files.GrantAt(home).Access != 0 {
		home = Expand(p, "$XDG_CACHE_HOME/gradle")
	}
	e.set(at.Shown(p, home), "GRADLE_USER_HOME")
	if !p.Can().Mounts { // Sessions share one home here, and each must use a daemon in its own sandbox.
		options := e.values["GRADLE_OPTS"] + " -Dorg.gradle.daemon.registry.base=" + at.Scratch + "/gradle-daemons"
		e.values["GRADLE_OPTS"] = strings.TrimSpace(options)
	}
}

// readThrough has the tools that can do so read the host's caches behind their own.
func (e environment) readThrough() {
	p := e.policy
	for _, cache := range readThrough {
		path := Expand(p, cache.path)
		if found := symlinks.Of(path); found.Missing || p.Files.GrantAt(found.Path).Access == 0 {
			continue
		}
		switch cache.tool {
		case "go":
			stored := string(secret.Conceal([]byte(goSetting(p, "GOPROXY"))))
			e.values["GOPROXY"] = "file://" + path + "," +
				cmp.Or(e.values["GOPROXY"], stored, "https://proxy.golang.org,direct")
		case "maven":
			e.addJavaOptions("-Dmaven.repo.local.tail=" + path)
		case "nuget":
			e.set(path, "NUGET_FALLBACK_PACKAGES")
		case "gem": // One folder for each Ruby. A colon at the end keeps the default path.
			for _, version := range (Cache{Path: path}).Matches("*") {
				e.values["GEM_PATH"] = filepath.Join(path, version) + ":" + e.values["GEM_PATH"]
			}
		}
	}
	// The store is another than the host's, so pnpm installs anew, and has no terminal to ask on.
	e.set("false", "pnpm_config_confirm_modules_purge")
}
