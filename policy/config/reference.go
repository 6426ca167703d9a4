package config

import (
	"fmt"
	"strings"

	"cplt/policy"
)

// Summary says in a sentence or two what the key does.
func (k *Key) Summary() string {
	if k.Inert != "" {
		return "No effect: " + k.Inert + "."
	}
	return k.Help
}

// Fact is one thing to know about a key. Its text may be empty, and marks code with backticks.
type Fact struct{ Label, Text string }

// Facts describes the key for `config explain` and the key reference.
func (k *Key) Facts() []Fact {
	kind := string(k.Kind)
	if k.Kind == Choice {
		kind = code("", strings.Fields(k.Choices)...)
	}
	var layers []string
	for _, layer := range []policy.Layer{policy.LayerGlobal, policy.LayerLocal} {
		if k.NameIn(layer) != "" {
			layers = append(layers, string(layer))
		}
	}
	if k.Repo != "" {
		layers = append(layers, "repo as "+code("", k.Repo))
	}
	force := ""
	if k.Force == "*" {
		force = "any entry: " + k.Risk
	} else if k.Force != "" {
		force = code("", strings.Fields(k.Force)...) + ": " + k.Risk
	}
	return []Fact{
		{"Type", kind}, {"Default", code("", k.Default)}, {"Layers", strings.Join(layers, ", ")},
		{"Flags", code("--", k.Flag, k.Off)}, {"Needs --force", force}, {"Older name", code("", k.Alias)},
	}
}

func code(prefix string, words ...string) string {
	var marked []string
	for _, word := range words {
		if word != "" {
			marked = append(marked, "`"+prefix+word+"`")
		}
	}
	return strings.Join(marked, ", ")
}

// Reference returns the text of docs/keys.md.
func Reference() string {
	var b strings.Builder
	b.WriteString("# Config keys\n\n<!-- Generated from policy/config/registry.go: " +
		"go test ./policy/config -run Reference -update -->\n\n" +
		"[Configuration](configuration.md) explains the layers. " +
		"`cplt config explain KEY` prints a key's entry with its value where you stand.\n")
	section := "-"
	for i := range Keys {
		key := &Keys[i]
		heading := "[" + strings.Split(key.Name, ".")[0] + "]"
		switch {
		case key.Inert != "":
			heading = "Keys that have no effect"
		case table(key.Name) == "":
			heading = section
		}
		if heading != section && key.Inert != "" {
			b.WriteString("\n## " + heading +
				"\n\nThese keys of the Rust cplt are read, so that its files keep working. " +
				"A value other than the one shown gives a warning at launch.\n\n| Key | Acts as | Why |\n" +
				"|---|---|---|\n")
		} else if heading != section {
			b.WriteString("\n## " + heading + "\n\n| Key | Meaning | Type | Default | Layers | Flags | Needs " +
				"`--force` |\n|---|---|---|---|---|---|---|\n")
		}
		section = heading
		if key.Inert != "" {
			fmt.Fprintf(&b, "| `%s` | %s | %s |\n", key.Name, code("", key.Default), key.Inert)
			continue
		}
		facts := key.Facts()
		meaning := key.Help
		if key.Alias != "" {
			meaning += " Older name: " + code("", key.Alias) + "."
		}
		fmt.Fprintf(&b, "| `%s` | %s |", key.Name, meaning)
		for _, fact := range facts[:len(facts)-1] {
			b.WriteString(" " + fact.Text + " |")
		}
		b.WriteString("\n")
	}
	return b.String()
}

// Template is a global config with every key commented out.
func Template() string {
	var b strings.Builder
	b.WriteString("# cplt's global config. Keep it to what is true of your machine.\n" +
		"# `cplt config explain KEY` says more about each key.\n")
	current := ""
	for i := range Keys {
		key := &Keys[i]
		if key.Inert != "" || key.IsTables() || key.NameIn(policy.LayerGlobal) == "" {
			continue
		}
		if table(key.Name) != current {
			current = table(key.Name)
			b.WriteString("\n[" + current + "]\n")
		}
		value := literal(key, key.Default)
		if key.IsList() {
			value = "[]"
		}
		b.WriteString(commentLines(key.Help + "\n" + leaf(key.Name) + " = " + value))
	}
	return b.String()
}
