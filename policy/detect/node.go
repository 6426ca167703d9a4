package detect

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
)

type packageJSON struct {
	Scripts                                             map[string]string
	Dependencies, DevDependencies, OptionalDependencies map[string]string
	Workspaces                                          json.RawMessage
}

func parsePackageJSON(text string) (packageJSON, error) {
	var manifest packageJSON
	err := json.Unmarshal([]byte(text), &manifest)
	// npm passes over a field of another type, such as a list of comments.
	if _, mistyped := errors.AsType[*json.UnmarshalTypeError](err); mistyped {
		err = nil
	}
	return manifest, err
}

// dependsOn takes a package's name, or a scope with its slash.
func (p packageJSON) dependsOn(name string) bool {
	for _, section := range []map[string]string{p.Dependencies, p.DevDependencies, p.OptionalDependencies} {
		for dependency := range section {
			if dependency == name || strings.HasSuffix(name, "/") && strings.HasPrefix(dependency, name) {
				return true
			}
		}
	}
	return false
}

var (
	portArgument = lazyRegexp(`(?:^|[\s"'])(?:--port[= ]+|-p[= ]*|PORT=)["']?(\d+)(?:$|[\s"':;&|)])`)
	// For these programs -p is no port of this machine's.
	otherP       = lazyRegexp(`\b(?:mkdir|tsc|cp|npx|node)\s+(?:-\S+\s+)*-p\b|\b(?:ssh|scp|sftp|rsync)\s[^;&|]*`)
	portProperty = lazyRegexp(`\bport["']?\s*:\s*(\d+)\b`)
)

func packageScripts(f *file) ([]Finding, error) {
	manifest, err := f.packageJSON()
	var findings []Finding
	for _, name := range slices.Sorted(maps.Keys(manifest.Scripts)) {
		ports := captures(portArgument(), otherP().ReplaceAllString(withDefaults(manifest.Scripts[name]), ""))
		findings = append(findings, localhostPorts("the script "+name, ports...)...)
		if slices.Contains([]string{"preinstall", "install", "postinstall", "prepare"}, name) {
			findings = append(findings, warn("install scripts such as postinstall and prepare do not run in the "+
				"sandbox, since any dependency could run code that way: install outside cplt first"))
		}
	}
	return findings, err
}

func vitePorts(f *file) ([]Finding, error) {
	return localhostPorts("a port in Vite's config", captures(portProperty(), f.code())...), nil
}

// loginRegistry finds the hosts that an .npmrc gives a login, or that serve a scope.
var loginRegistry = lazyRegexp(`(?m)^[ \t]*(?:@[^\s:=]+:registry[ \t]*=[ \t]*["']?https:)?//([a-zA-Z0-9.-]+)(?:[/"'\s]|$)`)

func privateRegistries(f *file) ([]Finding, error) {
	var findings []Finding
	for _, host := range captures(loginRegistry(), f.text) {
		// The public registries serve scopes too, and want a login only for publishing.
		if host = strings.ToLower(host); !strings.Contains(host, ".npmjs.") && !strings.Contains(host, ".yarnpkg.") {
			findings = append(findings, registry(host))
		}
	}
	return findings, nil
}
