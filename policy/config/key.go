// Package config reads, merges and edits cplt's config files. One registry of
// keys drives parsing, flags, the config commands and the key reference.
package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"cplt/policy"
)

// Kind is the type of a key's value.
type Kind string

// The kinds. Those in the plural are lists.
const (
	Switch      Kind = "boolean"
	Choice      Kind = "choice"
	Number      Kind = "number"
	Agent       Kind = "agent"
	FileName    Kind = "file"
	URL         Kind = "URL"
	Paths       Kind = "paths"
	Globs       Kind = "paths or globs"
	Ports       Kind = "ports"
	Hosts       Kind = "hosts"
	Networks    Kind = "hosts, addresses or subnets"
	Names       Kind = "variable names"
	Repos       Kind = "repositories"
	Words       Kind = "strings"
	Rules       Kind = "push rules"
	Credentials Kind = "credential rows"
)

// Key describes one setting.
type Key struct {
	Name    string
	Kind    Kind
	Default string
	Choices string // Separated by spaces.
	Help    string

	Flag  string // Sets the key; a Switch becomes true.
	Off   string // The flag that makes a Switch false.
	Alias string // An older name in config.toml.

	Repo    string       // The key's name in .cplt.toml, if it may stand there.
	NotRepo string       // Why it may not, where the general reason does not fit.
	Only    policy.Layer // The one layer that takes it, if there is only one.
	OnlyWhy string

	Force string // The values that need --force, separated by spaces; "*" is any.
	Risk  string // What such a value gives away.
	Inert string // Why the key has no effect. Default is what cplt does regardless.

	// Tightens marks a key with which a repository can only take access away, and so needs no approval.
	Tightens bool
}

// IsList reports whether the key holds several values.
func (k *Key) IsList() bool {
	return !slices.Contains([]Kind{Switch, Choice, Number, Agent, FileName, URL}, k.Kind)
}

// IsTables reports whether each of the key's values is a table.
func (k *Key) IsTables() bool { return k.Kind == Rules || k.Kind == Credentials }

// IsPath reports whether the key's values name files.
func (k *Key) IsPath() bool { return k.Kind == Paths || k.Kind == Globs || k.Kind == FileName }

// NeedsForce reports whether storing the value takes --force.
func (k *Key) NeedsForce(value string) bool {
	return k.Force == "*" || slices.Contains(strings.Fields(k.Force), value)
}

// TrustName is what `cplt trust accept` calls a proposal of the key.
func (k *Key) TrustName() string {
	if k.Name == "sandbox.pass_env" {
		return k.Name
	}
	return strings.TrimPrefix(k.Repo, "propose.")
}

// NameIn returns the key's name in a layer's file, or "" when it cannot stand there.
func (k *Key) NameIn(layer policy.Layer) string {
	switch {
	case layer == policy.LayerRepo && (k.Only == "" || k.Only == layer):
		return k.Repo
	case layer == policy.LayerManaged && k.Name != "proxy.allow_private_domains", k.Only != "" && k.Only != layer:
		return ""
	}
	return k.Name
}

// WhyNot explains why a layer does not take the key, and names one that does.
func (k *Key) WhyNot(layer policy.Layer) (reason string, instead policy.Layer) {
	switch {
	case layer == policy.LayerRepo && k.NotRepo != "":
		reason = k.NotRepo
	case k.Only != "":
		reason = k.OnlyWhy
	default:
		reason = "it is a choice about your machine or your way of working, which a repository cannot make for you."
	}
	if k.Only != "" {
		return reason, k.Only
	}
	return reason, policy.LayerLocal
}

// Lookup finds a key by any of its names.
func Lookup(name string) (*Key, error) {
	name = strings.ToLower(name)
	for i := range Keys {
		if k := &Keys[i]; name != "" && (name == k.Name || name == k.Alias || name == k.Repo || name == k.TrustName()) {
			return k, nil
		}
	}
	return nil, fmt.Errorf("unknown key %q; the nearest is %s. `cplt config explain` lists them all",
		name, nearest(name, ""))
}

// named returns a key that the program itself names.
func named(name string) *Key {
	for i := range Keys {
		if Keys[i].Name == name {
			return &Keys[i]
		}
	}
	panic("no such config key: " + name)
}

// lookupIn finds the key that has this name in a layer's file.
func lookupIn(layer policy.Layer, name string) *Key {
	for i := range Keys {
		k := &Keys[i]
		if own := k.NameIn(layer); own != "" && (name == own || own == k.Name && k.Alias != "" && name == k.Alias) {
			return k
		}
	}
	return nil
}

// nearest returns the known name closest to name, among those of a layer or, given none, of all keys.
// A right last part counts for much, since keys often land in the wrong table.
func nearest(name string, layer policy.Layer) string {
	name = name[:min(len(name), 100)]
	best, bestDistance := "", 1<<30
	for i := range Keys {
		known := Keys[i].Name
		if layer != "" {
			known = Keys[i].NameIn(layer)
		}
		distance := levenshtein.ComputeDistance(name, known) + 2*levenshtein.ComputeDistance(leaf(name), leaf(known))
		if known != "" && distance < bestDistance {
			best, bestDistance = known, distance
		}
	}
	return best
}

func leaf(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }

func table(name string) string { return name[:max(0, strings.LastIndexByte(name, '.'))] }
