package shims

import (
	"bytes"
	"encoding/json"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

type manifest struct {
	Name           string
	PackageManager string
	Scripts        struct{ Preinstall, Install, Postinstall, Prepare string }
}

// readManifest reads a folder's package.json. A missing or broken one is empty.
func readManifest(dir string) (m manifest, found bool) {
	data, err := readFile(filepath.Join(dir, "package.json"))
	_ = json.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), &m)
	return m, err == nil
}

func (m manifest) hasInstallScript() bool {
	return m.Scripts.Preinstall+m.Scripts.Install+m.Scripts.Postinstall != ""
}

func upwards(dir string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for yield(dir) && dir != filepath.Dir(dir) {
			dir = filepath.Dir(dir)
		}
	}
}

// usesModernYarn reports whether yarn, started in dir, hands over to version 2 or later.
func usesModernYarn(dir string) bool {
	for dir := range upwards(dir) {
		m, _ := readManifest(dir)
		if version, ok := strings.CutPrefix(m.PackageManager, "yarn@"); ok {
			return !strings.HasPrefix(version, "1.")
		}
		if settings, _ := readFile(filepath.Join(dir, ".yarnrc.yml")); bytes.Contains(settings, []byte("yarnPath")) {
			return true
		}
	}
	return false
}

// skippedScripts names the packages with install scripts that were installed
// since a time, and with own also the project, if it has such scripts.
func skippedScripts(project string, since time.Time, own bool) []string {
	var names []string
	for dir := range upwards(project) {
		names = append(names, newWithScripts(filepath.Join(dir, "node_modules"), since)...)
	}
	slices.Sort(names)
	names = slices.Compact(names)
	for dir := range upwards(project) {
		if m, found := readManifest(dir); found {
			if own && (m.hasInstallScript() || m.Scripts.Prepare != "") {
				names = slices.Insert(names, 0, "this project")
			}
			break
		}
	}
	return names
}

// newWithScripts searches a node_modules folder, a scope in one, or pnpm's store in one.
func newWithScripts(folder string, since time.Time) []string {
	var names []string
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		dir := filepath.Join(folder, entry.Name())
		switch name := entry.Name(); {
		case entry.Type() == os.ModeSymlink:
			names = append(names, newWorkspaceWithScripts(dir, entry, since)...)
			continue
		case !entry.IsDir():
			continue
		case name == ".pnpm" || name[0] == '@' && filepath.Base(folder) != ".pnpm":
			names = append(names, newWithScripts(dir, since)...)
			continue
		}
		if info, err := entry.Info(); err == nil && info.ModTime().After(since) {
			m, found := readManifest(dir)
			if _, err := os.Stat(filepath.Join(dir, "binding.gyp")); found && (err == nil || m.hasInstallScript()) {
				names = append(names, m.Name)
			}
		}
		names = append(names, newWithScripts(filepath.Join(dir, "node_modules"), since)...)
	}
	return names
}

// newWorkspaceWithScripts names a package of the project's own that has just been linked.
func newWorkspaceWithScripts(link string, entry os.DirEntry, since time.Time) []string {
	if info, err := entry.Info(); err != nil || !info.ModTime().After(since) {
		return nil
	}
	dir, err := filepath.EvalSymlinks(link)
	if err != nil || strings.Contains(dir, "/node_modules/") {
		return nil
	}
	if m, _ := readManifest(dir); m.hasInstallScript() || m.Scripts.Prepare != "" {
		return []string{m.Name}
	}
	return nil
}
