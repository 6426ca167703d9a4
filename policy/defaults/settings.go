package defaults

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cplt/policy"
	"cplt/policy/secret"
	"cplt/policy/symlinks"
)

// settingsFiles name indexes, mirrors and build options, and now and then a login.
var settingsFiles = []string{
	"$USER_CONFIG/go/env", "$CARGO_HOME/config.toml", "$CARGO_HOME/config",
	"$XDG_CONFIG_HOME/pip/pip.conf", "~/.pip/pip.conf", "$PIP_CONFIG_FILE", "$XDG_CONFIG_HOME/uv/uv.toml",
	"$USER_CONFIG/pypoetry/config.toml", "~/.condarc", "~/.mambarc",
	"$PNPM_CONFIG/rc", "$PNPM_CONFIG/config.yaml", "~/.yarnrc", "~/.yarnrc.yml", "~/.bunfig.toml",
	"~/.m2/settings.xml", "$GRADLE_USER_HOME/gradle.properties", "~/.sbt/repositories",
	"~/.nuget/NuGet/NuGet.Config", "~/.gemrc", "~/.bundle/config",
	"$XDG_CONFIG_HOME/composer/config.json", "~/.composer/config.json",
	"~/.inputrc", "~/.editorconfig",
}

// registryLogins hold nothing but logins, so they are shown only where a stand-in is of use.
var registryLogins = []string{"$CARGO_HOME/credentials.toml", "$CARGO_HOME/credentials"}

// Setting is a tool's settings file, of which a session's home gets a copy without its credentials.
type Setting struct {
	Path   string // Where the tool looks, with the symlinks among its folders resolved.
	Source string // The host's file.
}

// Settings lists those that the host has, and that no grant shows as they are.
func Settings(p *policy.Policy) (settings []Setting) {
	finder := symlinks.Finder{}
	paths := settingsFiles
	if len(p.Net.Registries) > 0 {
		paths = slices.Concat(paths, registryLogins)
	}
	for _, path := range paths {
		if path = Expand(p, path); path == "" {
			continue
		}
		source := finder.Of(path)
		if source.Missing || source.Dir || source.LinkIn(p.Files.Writable) != "" {
			continue
		}
		// A symlinked folder is a plain one in the session's home, unless a grant lies behind it.
		for _, grant := range p.Files.Grants {
			for _, link := range grant.Links {
				if link.Path != path && policy.Within(path, link.Path) {
					path = finder.Of(link.Path).Path + path[len(link.Path):]
				}
			}
		}
		if p.Files.InOwnHome(p.Dirs.Home, path) && !p.Files.Linked(path) {
			settings = append(settings, Setting{Path: path, Source: source.Path})
		}
	}
	return settings
}

// ConcealSetting returns a settings file with a stand-in for each credential.
func ConcealSetting(path string, content []byte) []byte {
	content = concealGitHeaders(secret.Conceal(content))
	switch {
	case strings.HasSuffix(path, "/gradle.properties"): // Builds read their tokens from here under any name.
		return showOnly(content, "=", isGradleOption)
	case strings.HasSuffix(path, "/.bundle/config"): // A login is named after its host.
		return showOnly(content, ": ", isBundlerOption)
	}
	return content
}

// concealGitHeaders takes each http.extraHeader for a credential, whatever the header's name.
func concealGitHeaders(content []byte) []byte {
	shown := make([]byte, 0, len(content))
	for line := range bytes.Lines(content) {
		key, header, _ := bytes.Cut(line, []byte("="))
		if bytes.HasSuffix(bytes.ToLower(bytes.TrimSpace(key)), []byte("extraheader")) &&
			bytes.ContainsRune(header, ':') {
			line = slices.Concat(key, []byte("= X-Concealed: "+secret.StandIn+"\n"))
		}
		shown = append(shown, line...)
	}
	return shown
}

// showOnly conceals the value on each line but for the harmless ones, and drops the comments.
func showOnly(content []byte, joint string, harmless func(name, value string) bool) []byte {
	var shown strings.Builder
	continued := false // The line belongs to a value that is concealed.
	for line := range strings.Lines(string(content)) {
		text := strings.TrimSpace(strings.TrimPrefix(line, "\ufeff"))
		end := strings.IndexAny(text, "=: \t")
		switch {
		case continued, strings.HasPrefix(text, "#"), strings.HasPrefix(text, "!"):
			continued = continued && strings.HasSuffix(text, `\`)
		case end < 0 || harmless(text[:end], strings.TrimLeft(text[end:], "=: \t")):
			shown.WriteString(line)
		default:
			shown.WriteString(text[:end] + joint + secret.StandIn + "\n")
			continued = strings.HasSuffix(text, `\`)
		}
	}
	return []byte(shown.String())
}

func isGradleOption(name, value string) bool {
	own := startsWith(name, "org.gradle.", "kotlin.", "android.", "systemProp.http", "-")
	return own && !startsWith(name, "org.gradle.project.") ||
		startsWith(value, "https://", "http://") || slices.Contains([]string{"", "true", "false"}, value)
}

func isBundlerOption(name, _ string) bool {
	return startsWith(name, "BUNDLE_MIRROR__", "BUNDLE_BUILD__", "BUNDLE_GEM__") ||
		!strings.Contains(name, "__") && !startsWith(name, "BUNDLE_HTTP", "BUNDLE_LOCALHOST")
}

func startsWith(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

// pnpmStore is where pnpm keeps its packages on the host. With any other store, it would install everything again.
func pnpmStore(p *policy.Policy) string {
	dir := cmp.Or(
		os.Getenv("pnpm_config_store_dir"), os.Getenv("PNPM_CONFIG_STORE_DIR"), os.Getenv("npm_config_store_dir"),
	)
	config := Expand(p, "$PNPM_CONFIG")
	entries, _ := os.ReadDir(config)
	for _, entry := range entries {
		switch entry.Name() {
		case "config.yaml":
			dir = cmp.Or(dir, setting(config+"/config.yaml", "storeDir:"))
		case "rc": // Before version 11.
			dir = cmp.Or(dir, setting(config+"/rc", "store-dir="))
		}
	}
	if strings.HasPrefix(dir, "~/") || filepath.IsAbs(dir) {
		return filepath.Clean(Expand(p, dir))
	}
	return Expand(p, "$PNPM_HOME/store")
}

// mavenStore is Maven's local repository on the host.
func mavenStore(p *policy.Policy) string {
	var settings struct {
		Repository string `xml:"localRepository"`
	}
	content, _ := os.ReadFile(Expand(p, "~/.m2/settings.xml"))
	if bytes.Contains(content, []byte("<localRepository>")) {
		_ = xml.Unmarshal(content, &settings) // Maven explains a broken file better.
	}
	dir := strings.NewReplacer("${user.home}", p.Dirs.Home, "${env.HOME}",
		p.Dirs.Home).Replace(strings.TrimSpace(settings.Repository))
	if filepath.IsAbs(dir) {
		return filepath.Clean(dir)
	}
	return Expand(p, "~/.m2/repository")
}

// setting returns the rest of the line that starts with key.
func setting(path, key string) string {
	content, _ := os.ReadFile(path)
	for line := range strings.Lines(string(content)) {
		if value, ok := strings.CutPrefix(line, key); ok {
			return strings.Trim(value, " \"'\r\n")
		}
	}
	return ""
}
