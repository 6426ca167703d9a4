package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"cplt/policy"
	"cplt/policy/config"
	"cplt/policy/display"
	"cplt/policy/resolve"
)

// shownKey is a key as get and show print it.
type shownKey struct {
	Key      string       `json:"key"`
	Values   []shownValue `json:"values"`
	NoEffect string       `json:"no_effect,omitempty"`
}

type shownValue struct {
	Value string       `json:"value"`
	Layer policy.Layer `json:"layer"`
	File  string       `json:"file,omitempty"`
}

func showKey(l *resolve.Layers, key *config.Key) shownKey {
	shown := shownKey{Key: key.Name, Values: []shownValue{}, NoEffect: key.Inert}
	for _, value := range l.Values.Get(key.Name) {
		if key.Kind == config.FileName {
			value.Text = l.Absolute(value)
		}
		shown.Values = append(shown.Values, shownValue{key.Display(value.Text), value.Layer, value.File})
	}
	return shown
}

// writeRows prints a row for each value, since the elements of a list can come from different layers.
func (k shownKey) writeRows(table io.Writer, label string) {
	values := k.Values
	if len(values) == 0 {
		values = []shownValue{{Value: "[]", Layer: policy.LayerDefault}}
	}
	for _, value := range values {
		note := "(" + string(value.Layer) + ")"
		if k.NoEffect != "" {
			note += " no effect"
		}
		row := display.Text(cmp.Or(value.Value, `""`)) + "  " + note
		if value.Layer == policy.LayerDefault {
			row = paint(os.Stdout, dim, row)
		}
		fmt.Fprintf(table, "  %s\t%s\n", label, row)
		label = ""
	}
}

type configShowCmd struct {
	JSON bool `help:"Print JSON."`
}

func (configShowCmd) Help() string {
	return example("cplt config show", "cplt --preset strict config show")
}

func (cmd configShowCmd) Run(c *cli) error {
	l, err := c.layers()
	if err != nil {
		return err
	}
	l.ShowNamed()
	warnAll(l.Warnings)
	var keys []shownKey
	for i := range config.Keys {
		if key := &config.Keys[i]; key.Inert == "" || len(l.Values[key.Name]) > 0 {
			keys = append(keys, showKey(l, key))
		}
	}
	if cmd.JSON {
		return printJSON(struct {
			Version int         `json:"version"`
			Keys    []shownKey  `json:"keys"`
			Repo    trustStatus `json:"repo"`
		}{1, keys, statusOf(l.Repo, l.Standing)})
	}
	for _, file := range [][2]string{
		{"Global: ", cmp.Or(l.Global.Path, l.ConfigFile+" (does not exist)")},
		{"Local:  ", l.Inherited.Path}, {"Local:  ", l.Local.Path}, {"Managed:", l.Managed.Path},
	} {
		if file[1] != "" {
			fmt.Println(file[0], display.Text(display.Tilde(l.Dirs.Home, file[1])))
		}
	}
	fmt.Println()
	table := columns()
	for _, key := range keys {
		key.writeRows(table, key.Key)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	if l.Repo.Shown().Path == "" && len(l.Repo.Held().Settings) == 0 {
		return nil
	}
	fmt.Println()
	return printTrust(l.Repo, l.Standing)
}

type configGetCmd struct {
	Key  string `arg:"" help:"The key, such as allow.localhost."`
	JSON bool   `help:"Print JSON."`
}

func (configGetCmd) Help() string { return example("cplt config get sandbox.repo_dirs") }

func (cmd configGetCmd) Run(c *cli) error {
	key, err := config.Lookup(cmd.Key)
	if err != nil {
		return err
	}
	l, err := c.layers()
	if err != nil {
		return err
	}
	if slices.Contains([]string{"sandbox.repo_dirs", "deny.paths", "deny.env"}, key.Name) {
		l.ShowNamed()
	}
	warnAll(l.Warnings)
	shown := showKey(l, key)
	if cmd.JSON {
		return printJSON(struct {
			Version int `json:"version"`
			shownKey
		}{1, shown})
	}
	var values, layers []string
	for _, value := range shown.Values {
		values = append(values, display.Text(value.Value))
		layers = append(layers, string(value.Layer))
	}
	if line := strings.Join(values, ", "); key.IsList() {
		fmt.Println("[" + line + "]")
	} else {
		fmt.Println(line)
	}
	notef("(%s)", cmp.Or(strings.Join(slices.Compact(layers), ", "), string(policy.LayerDefault)))
	warnInert(key)
	return nil
}

func warnAll(warnings []string) {
	for _, warning := range warnings {
		warnf("%s", warning)
	}
}

func warnInert(key *config.Key) {
	if key.Inert != "" {
		warnf("%s has no effect: %s.", key.Name, key.Inert)
	}
}

type configExplainCmd struct {
	Key string `arg:"" optional:"" help:"The key. Without it, all are listed."`
}

func (configExplainCmd) Help() string { return example("cplt config explain sandbox.allow_docker") }

func (cmd configExplainCmd) Run(c *cli) error {
	table := columns()
	if cmd.Key == "" {
		for i := range config.Keys {
			fmt.Fprintf(table, "%s\t%s\n", config.Keys[i].Name, config.Keys[i].Summary())
		}
		return table.Flush()
	}
	key, err := config.Lookup(cmd.Key)
	if err != nil {
		return err
	}
	fmt.Printf("%s\n  %s\n\n", paint(os.Stdout, bold, key.Name), key.Summary())
	for _, fact := range key.Facts() {
		if fact.Text != "" {
			fmt.Fprintf(table, "  %s:\t%s\n", fact.Label, strings.ReplaceAll(fact.Text, "`", ""))
		}
	}
	// A broken file must not keep the user from the explanation that would help to mend it.
	if l, err := c.layers(); err != nil {
		warnf("%v", err)
	} else {
		showKey(l, key).writeRows(table, "Here:")
	}
	return table.Flush()
}
