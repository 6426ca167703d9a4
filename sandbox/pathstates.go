package sandbox

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"cplt/classify"
	"cplt/classify/files"
	"cplt/policy"
	"cplt/policy/defaults"
	"cplt/policy/snapshot/ipc"
	"cplt/policy/symlinks"
	"cplt/sandbox/home"
	"cplt/sandbox/watch"
)

const (
	statesFile = "marks"
	listEnd    = "\x00-\x00" // No absolute path is "-".
)

// savePathStates leaves the path states for cplt check inside, where a survey would find only the covers.
func savePathStates(folder string, states files.PathStates) error {
	var lists []string
	for _, paths := range [][]string{states.Protected, states.Hidden, states.Visible, states.Concealed} {
		lists = append(lists, strings.Join(paths, "\x00"))
	}
	return os.WriteFile(filepath.Join(folder, statesFile), []byte(strings.Join(lists, listEnd)), 0o600)
}

// PathStates returns the path states of this session, or outside one those that a launch would find.
func PathStates(p *policy.Policy) (states files.PathStates, err error) {
	session, inside := ipc.Locate()
	if !inside {
		return watch.Survey(p)
	}
	text, err := os.ReadFile(filepath.Join(session.Dir, statesFile))
	lists := []*[]string{&states.Protected, &states.Hidden, &states.Visible, &states.Concealed}
	for i, list := range strings.SplitN(string(text), listEnd, len(lists)) {
		*lists[i] = strings.FieldsFunc(list, func(r rune) bool { return r == 0 })
	}
	return states, err
}

// JudgePath says whether a session may use a path, following its symlinks as the sandbox would.
func JudgePath(p *policy.Policy, states files.PathStates, path string, want policy.Access) classify.Verdict {
	// Without mounts, a session's shell has spelled ~ as the folder that holds its home.
	if name, ok := strings.CutPrefix(path, symlinks.Of(home.Folder(p)).Path+"/"); ok && !p.Can().Mounts {
		path = home.PathOf(p.Dirs.Home, name)
	}
	target := symlinks.Of(path)
	_, inside := ipc.Locate()
	return files.JudgeLookup(p, states, files.Lookup{
		Path:      path,
		Target:    target.Path,
		Links:     target.Links,
		Missing:   target.Missing,
		Grantable: defaults.Grantable(p, target.Path),
		Outside:   !inside,
		Ambient:   defaults.Ambient(p, runtime.GOOS),
		InHome:    func() string { return foundInHome(p, path, want, inside) },
	}, want)
}

// foundInHome says how the session's own home serves a path that no grant covers, or "" if it does not.
func foundInHome(p *policy.Policy, path string, want policy.Access, inside bool) string {
	if !p.Files.InOwnHome(p.Dirs.Home, path) {
		return ""
	}
	if want == policy.Read &&
		slices.ContainsFunc(defaults.Settings(p), func(s defaults.Setting) bool { return s.Path == path }) {
		return "The sandbox's home has a copy of it, with stand-ins for its credentials."
	}
	name := defaults.PlaceInHome(p.Dirs.Home, path)
	own := filepath.Join(home.Folder(p), name)
	if inside && p.Can().Mounts {
		own = path
	} else if !symlinks.Of(path).Missing { // The question is about the user's file.
		return ""
	}
	if want.Has(policy.Write) {
		dir := filepath.Dir(path)
		if files.IsToolState(name) && (dir == defaults.Expand(p, "$USER_CACHE") || symlinks.Of(filepath.Dir(own)).Dir) {
			return "It lies in the sandbox's own home. What is written there lasts, and never reaches yours."
		}
		return ""
	}
	info, err := os.Lstat(own)
	if err != nil || !info.Mode().IsRegular() || want.Has(policy.Exec) && info.Mode()&0o100 == 0 {
		return ""
	}
	return "It lies in the sandbox's own home."
}
