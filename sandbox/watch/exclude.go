package watch

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cplt/policy/repo"
	"cplt/policy/snapshot/channel"
)

// exclude has git ignore the hidden files that it does not track, and those that it has stopped tracking.
func (w *Watch) exclude(r *pinnedRepo, covered map[string]Cover, listed map[string]bool) error {
	var names []string
	for name, cover := range covered {
		if cover.Kind == Hidden && !listed[name] {
			names = append(names, name)
		}
	}
	for name := range r.Files {
		if !listed[name] {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	lines := ""
	for _, name := range slices.Compact(names) {
		lines += "/" + escapePattern(name) + "\n"
	}
	if lines == r.Excluded {
		return nil
	}
	r.Excluded, w.changed = lines, true
	if w.Power != Mounts {
		return w.writeExcludes()
	}
	path := r.CommonDir + "/info/exclude"
	if err := w.ensure(path, false); err != nil {
		return err
	}
	content, _ := repo.ReadFile(path, maxSecret)
	content = append(content, channel.HiddenHeading...)
	for _, sharing := range w.Pinned {
		if sharing.CommonDir == r.CommonDir {
			content = append(content, sharing.Excluded...)
		}
	}
	copyName, err := w.writeCopy("", content, 0o644)
	w.cover(Cover{Path: path, Kind: Substitute, Copy: copyName})
	return err
}

var escapePattern = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?", "\r", "?").Replace

func (w *Watch) writeExcludes() error {
	config, _ := repo.Open(w.Pinned[0].Checkout).Config()
	path := config.UserRules("core.excludesfile", "ignore", w.Pinned[0].Root)
	var content []byte
	if !w.writable(path) {
		content, _ = os.ReadFile(path)
	}
	content = append(content, channel.HiddenHeading...)
	for _, r := range w.Pinned {
		content = append(content, r.Excluded...)
	}
	return os.WriteFile(filepath.Join(w.Folder, channel.ExcludesFile), content, 0o600)
}
