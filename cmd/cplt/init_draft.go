package main

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"cplt/policy"
	"cplt/policy/config"
	"cplt/policy/detect"
	"cplt/policy/display"
)

// maxProposals is far above what anyone would review.
const maxProposals = 1000

const (
	repoHeader = `# Sandbox settings for cplt, which reads this file from the last commit.
# [deny] applies at once. Each developer approves [propose] with cplt trust accept.
`
	globalHeader = "# cplt's settings for this machine. What a project needs belongs in its .cplt.toml.\n"
)

// draft is what a scan found, and the config file that it is for.
type draft struct {
	*detect.Result
	path  string
	layer policy.Layer
}

// mergeInto adds to a file's text the proposals that it lacks, and returns those too.
// No value that the file holds is changed. A nil text starts a new file.
func (d draft) mergeInto(old []byte) (text []byte, added []detect.Finding, err error) {
	proposals := d.Of(detect.Proposal)
	if len(proposals) > maxProposals {
		return nil, nil, fmt.Errorf("found %d settings, and the limit is %d; the last is from %s. Write %s by hand",
			len(proposals), maxProposals, display.Text(proposals[len(proposals)-1].File), d.path)
	}
	start := old
	if old == nil && d.layer == policy.LayerRepo {
		start = []byte(repoHeader)
	} else if old == nil {
		start = []byte(globalHeader)
	}
	editor, err := config.NewEditor(d.path, d.layer, start)
	if err != nil {
		return nil, nil, err
	}
	before := editor.Bytes()
	for _, key := range keysInFileOrder(d.layer) {
		lacking := lackedBy(editor, key, proposals)
		if err := propose(editor, key, lacking); err != nil {
			return nil, nil, err
		}
		added = append(added, lacking...)
	}
	if err := d.suggest(editor, old == nil); err != nil {
		return nil, nil, err
	}
	if old != nil && bytes.Equal(editor.Bytes(), before) {
		return old, nil, nil
	}
	return editor.Bytes(), added, nil
}

// keysInFileOrder puts [deny] before [propose], and that before [propose.allow].
func keysInFileOrder(layer policy.Layer) []*config.Key {
	var keys []*config.Key
	for i := range config.Keys {
		keys = append(keys, &config.Keys[i])
	}
	table := func(key *config.Key) string {
		name := key.NameIn(layer)
		return name[:max(0, strings.LastIndexByte(name, '.'))]
	}
	slices.SortStableFunc(keys, func(a, b *config.Key) int { return strings.Compare(table(a), table(b)) })
	return keys
}

// lackedBy returns the findings about a key that the file has no answer to, sorted by value.
func lackedBy(editor *config.Editor, key *config.Key, findings []detect.Finding) []detect.Finding {
	held := editor.Values(key)
	lacking := slices.DeleteFunc(slices.Clone(findings), func(f detect.Finding) bool {
		return f.Key != key.Name || slices.Contains(held, f.Value) || !key.IsList() && len(held) > 0
	})
	slices.SortFunc(lacking, func(a, b detect.Finding) int {
		if key.Kind == config.Ports {
			x, _ := strconv.Atoi(a.Value)
			y, _ := strconv.Atoi(b.Value)
			return x - y
		}
		return strings.Compare(a.Value, b.Value)
	})
	return lacking
}

// propose sets a key under a comment that gives each value's cause.
func propose(editor *config.Editor, key *config.Key, findings []detect.Finding) error {
	if len(findings) == 0 {
		return nil
	}
	var values, reasons []string
	valuesFor := map[string][]string{}
	for _, finding := range findings {
		why := reason(finding)
		if valuesFor[why] == nil {
			reasons = append(reasons, why)
		}
		values = append(values, finding.Value)
		valuesFor[why] = append(valuesFor[why], finding.Value)
	}
	extends := len(editor.Values(key)) > 0
	if len(reasons) > 1 || extends {
		for i, why := range reasons {
			reasons[i] = strings.Join(valuesFor[why], ", ") + ": " + why
		}
	}
	comment := strings.Join(reasons, "\n") + danger(key, values[0])
	if err := editor.Set(key, comment, values...); err != nil || !extends {
		return err
	}
	return editor.Comment("Added to " + key.Name + ":\n" + comment)
}

// suggest adds, as comments, the commands for settings that are left to the user.
// The personal ones go only into a new file, since people delete them once read.
func (d draft) suggest(editor *config.Editor, isNew bool) error {
	for _, key := range keysInFileOrder(d.layer) {
		for _, finding := range lackedBy(editor, key, d.Findings) {
			command := []string{"cplt", "config", "set", "--" + string(d.layer), key.Name, finding.Value}
			lead := "Left out, since it may not be needed: "
			if finding.Kind == detect.Personal {
				command[3], lead = "--local", "For your own config, if needed: "
			}
			if key.NeedsForce(finding.Value) {
				command = append(command, "--force")
			}
			if finding.Kind == detect.Optional || isNew {
				why := lead + reason(finding) + danger(key, finding.Value)
				if err := editor.Comment(why + "\n  " + display.Shell(command...)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func reason(finding detect.Finding) string {
	return display.Text(finding.Why + " (" + finding.File + ")")
}

func danger(key *config.Key, value string) string {
	if !key.NeedsForce(value) {
		return ""
	}
	return "\nWARNING: " + key.Risk
}
