package detect

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// maxPortRange is the longest published range that is proposed port by port.
const maxPortRange = 20

type composeFile struct {
	Include  []composeRef
	Services map[string]struct {
		Ports   []composePort
		Extends composeRef
	}
}

// composeRef is an include or an extends, in its short or its long form.
type composeRef struct {
	Short, File, Service string
	Path                 yaml.Node // One path or a list.
}

func (r *composeRef) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		r.Short = node.Value
		return nil
	}
	type long composeRef
	return node.Decode((*long)(r))
}

type composePort struct{ Published, Protocol string }

func (p *composePort) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind != yaml.ScalarNode {
		type long composePort
		return node.Decode((*long)(p))
	}
	// The short form is [[address:]published:]target[/protocol].
	mapping, protocol, _ := strings.Cut(withDefaults(node.Value), "/")
	if parts := strings.Split(mapping, ":"); len(parts) > 1 {
		*p = composePort{parts[len(parts)-2], protocol}
	}
	return nil
}

func (p composePort) findings(service string) []Finding {
	from, to, _ := strings.Cut(withDefaults(p.Published), "-")
	first, last := parsePort(from), parsePort(cmp.Or(to, from))
	if first == 0 || !strings.EqualFold(cmp.Or(p.Protocol, "tcp"), "tcp") {
		return nil
	}
	if last-first >= maxPortRange {
		return []Finding{
			warn(fmt.Sprintf("ports %d-%d are too many to propose: "+
				"add those you need with cplt config set --repo allow.localhost PORT", first, last)),
		}
	}
	var findings []Finding
	for port := first; port <= last; port++ {
		findings = append(findings, localhost(port, "the Compose service "+service))
	}
	return findings
}

// composePorts finds the ports that a Compose file publishes on the host.
func composePorts(f *file) ([]Finding, error) {
	reader := composeReader{root: f.root, parsed: map[string][]composeFile{}, seen: map[[2]string]bool{}}
	reader.visit(f.path, "")
	return reader.findings, nil
}

type composeReader struct {
	root     string
	parsed   map[string][]composeFile
	seen     map[[2]string]bool
	findings []Finding
}

// visit collects the ports of one service in a file, or of all when only is empty.
func (r *composeReader) visit(name, only string) {
	if r.seen[[2]string{name, only}] || !filepath.IsLocal(name) {
		return
	}
	r.seen[[2]string{name, only}] = true
	for _, document := range r.parse(name) {
		services := []string{only}
		if only == "" {
			services = slices.Sorted(maps.Keys(document.Services))
			for _, include := range document.Include {
				for _, included := range append(include.Path.Content, &include.Path) {
					r.visit(beside(name, cmp.Or(included.Value, include.Short)), "")
				}
			}
		}
		for _, service := range services {
			for _, port := range document.Services[service].Ports {
				r.findings = append(r.findings, port.findings(service)...)
			}
			if base := document.Services[service].Extends; base.Short+base.Service != "" {
				r.visit(beside(name, base.File), cmp.Or(base.Short, base.Service))
			}
		}
	}
}

func (r *composeReader) parse(name string) []composeFile {
	if documents, ok := r.parsed[name]; ok {
		return documents
	}
	f, err := open(r.root, name)
	if err == nil && f.behindSymlink() {
		err = errSymlink
	}
	r.parsed[name] = nil
	if err == nil {
		r.parsed[name], err = yamlDocuments[composeFile](f.text)
	}
	if err != nil {
		r.findings = append(r.findings, skipped(name, err))
	}
	return r.parsed[name]
}

// beside resolves a reference from one file to another. An empty one means the same file.
func beside(from, ref string) string {
	if ref == "" || path.IsAbs(ref) {
		return cmp.Or(ref, from)
	}
	return path.Join(path.Dir(from), ref)
}

// yamlDocuments decodes what fits T in each document, and passes over fields of another type.
func yamlDocuments[T any](text string) ([]T, error) {
	var documents []T
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document T
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if _, mistyped := errors.AsType[*yaml.TypeError](err); err != nil && !mistyped {
			return documents, err
		}
		documents = append(documents, document)
	}
}
