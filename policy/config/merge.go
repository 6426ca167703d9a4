package config

import (
	"slices"

	"cplt/policy"
)

// Value is a value, or an element of a list, and where it came from.
type Value struct {
	Text  string
	Layer policy.Layer
	File  string
	Dir   string // Where it starts, if it is a relative path.
}

// Merged holds the values that count, by key name. A key that no layer sets is absent.
type Merged map[string][]Value

// Merge lays files over the preset that they choose, weakest first.
// The last value of a key wins, and lists add up.
func Merge(files ...File) Merged {
	preset := ""
	for _, file := range files {
		if values := file.Values("sandbox.preset"); len(values) > 0 {
			preset = values[0]
		}
	}
	merged := Merged{}
	for _, file := range append([]File{{Layer: policy.LayerPreset, Settings: presetSettings(preset)}}, files...) {
		for _, setting := range file.Settings {
			merged.add(file, setting)
		}
	}
	for name, values := range merged {
		merged[name] = distinct(named(name), values)
	}
	return merged
}

func (m Merged) add(file File, setting Setting) {
	name := setting.Key.Name
	switch {
	case !setting.Key.IsList():
		m[name] = nil
	case file.Layer == policy.LayerLocal && setting.Key.ReplacesGlobal():
		m[name] = slices.DeleteFunc(m[name], func(v Value) bool { return v.Layer == policy.LayerGlobal })
	}
	for _, text := range setting.Values {
		m[name] = append(m[name], Value{Text: text, Layer: file.Layer, File: file.Path, Dir: file.Dir})
	}
}

func distinct(key *Key, values []Value) []Value {
	seen := map[Value]bool{}
	return slices.DeleteFunc(values, func(v Value) bool {
		meaning := Value{Text: v.Text}
		if key.IsPath() && !IsAnchored(v.Text) {
			meaning.Dir = v.Dir
		}
		repeated := seen[meaning]
		seen[meaning] = true
		return repeated
	})
}

// Get returns a key's values, its default included.
func (m Merged) Get(name string) []Value {
	key, values := named(name), m[name]
	fallback := Value{Text: key.Default, Layer: policy.LayerDefault}
	switch {
	case !key.IsList() && len(values) == 0:
		return []Value{fallback}
	case key.IsList() && key.Default != "":
		return distinct(key, append([]Value{fallback}, values...))
	}
	return values
}

// Text returns the value of a key that is no list.
func (m Merged) Text(name string) string { return m.Get(name)[0].Text }

// On reports whether a Switch is true.
func (m Merged) On(name string) bool { return m.Text(name) == "true" }

// List returns the elements of a list.
func (m Merged) List(name string) []string {
	var texts []string
	for _, value := range m.Get(name) {
		texts = append(texts, value.Text)
	}
	return texts
}

// ReplacesGlobal reports whether the key's list in local config takes the place of the global one.
func (k *Key) ReplacesGlobal() bool {
	return k.Name == "proxy.allow_private_domains" || k.Name == "proxy.upstream_no_proxy"
}
