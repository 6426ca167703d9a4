package linux

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"cplt/policy"
	"cplt/report/event"
	"cplt/sandbox/backend"
	"cplt/sandbox/home"
	"cplt/sandbox/warden"
	"cplt/sandbox/watch"
)

const (
	read  = policy.Read
	write = policy.Read | policy.Write
	run   = policy.Read | policy.Load | policy.Exec
)

var project = folder("/work/app", everything, policy.RuleRepository)

func folder(path string, access policy.Access, rule string) policy.Grant {
	return policy.Grant{Path: path, Access: access, Rule: rule, Dir: true}
}

// viewOf plans the view of a user whose home is /users/me. None of the granted paths need exist.
func viewOf(t *testing.T, grants ...policy.Grant) *view {
	t.Helper()
	p := &policy.Policy{
		Dirs:   policy.Dirs{Home: "/users/me", Project: project.Path, State: t.TempDir(), Cache: t.TempDir()},
		Launch: policy.Launch{Isolation: policy.Namespaces},
		Files:  policy.Files{Grants: append(grants, project), Deny: []policy.Deny{{Pattern: "/denied"}}},
	}
	for _, name := range []string{"XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"} {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", t.TempDir())
	own, err := home.Open(p, func(event.Event) {})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { own.Close(false) })
	session := backend.Folder{
		Host: t.TempDir(), Inside: warden.SessionDir, Scratch: t.TempDir(), ScratchInside: warden.SessionDir + "/tmp",
	}
	v, err := planView(backend.Session{Policy: p, Folder: session, Home: own})
	if err == nil {
		err = v.populateHome()
	}
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func (v *view) mountAt(path string) (found warden.Mount) {
	for _, m := range v.mounts {
		if m.Target == path {
			found = m
		}
	}
	return found
}

func (v *view) ruleAt(path string) (access policy.Access) {
	for _, rule := range v.rules {
		if rule.Path == path {
			access |= rule.Access
		}
	}
	return access
}

func TestAGrantsMountAndRule(t *testing.T) {
	bind := func(access policy.Access) *warden.Mount { return &warden.Mount{Access: access} }
	for _, c := range []struct {
		name  string
		grant policy.Grant
		mount *warden.Mount // Its kind and access, or nil for none.
		rule  policy.Access
	}{
		{"a folder to read", folder("/data", read, policy.RuleRead), bind(read), read},
		{"a folder to write", folder("/data", write, policy.RuleWrite), bind(write), write},
		{"a denied folder", folder("/denied/data", write, policy.RuleWrite), nil, 0},
		{"a folder in the home, whose rule serves", folder("/users/me/data", read, policy.RuleRead), bind(read), 0},
		{
			"a socket in the home",
			policy.Grant{Path: "/users/me/s.sock", Access: read | policy.Connect, Rule: policy.RuleSocket},
			bind(read | policy.Connect), read | policy.Connect,
		},
		{"what the host runs from the project", folder("/work/app/bin", run, policy.RuleHostRun), bind(run), run},
		{
			"a folder that differs from the project only for Landlock",
			folder("/work/app/lib", write|policy.Load, policy.RuleWrite), nil, write | policy.Load,
		},
		{
			"a checkout that only git may write",
			policy.Grant{Path: "/work", Access: run, Rule: policy.RuleRepository, Dir: true, GitWrites: true},
			bind(run), everything,
		},
		{
			"credentials in the project",
			folder("/work/app/.aws", 0, policy.RuleCredentials), &warden.Mount{Kind: warden.Empty}, 0,
		},
		{"credentials in the host's home, which is not shown",
			folder("/users/me/.aws", 0, policy.RuleCredentials), nil, 0},
		{
			"a closed folder in the home, where nothing may land",
			folder("/users/me/src", 0, policy.RuleClosed), &warden.Mount{Kind: warden.Empty}, 0,
		},
		{"a closed folder elsewhere", folder("/work", 0, policy.RuleClosed), &warden.Mount{Kind: warden.Folder}, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			v := viewOf(t, c.grant)
			got := v.mountAt(c.grant.Path)
			mounted := got.Target != ""
			if mounted != (c.mount != nil) || mounted && (got.Kind != c.mount.Kind || got.Access != c.mount.Access) {
				t.Errorf("got the mount %+v, want %+v", got, c.mount)
			}
			if got := v.ruleAt(c.grant.Path); got != c.rule {
				t.Errorf("Landlock allows %s, want %s", got, c.rule)
			}
		})
	}
}

func TestTheHomeIsTheSessionsOwnAndOuterMountsComeFirst(t *testing.T) {
	v := viewOf(t, folder("/users/me/a/b", write, policy.RuleWrite), folder("/users/me/a", read, policy.RuleRead))
	if got := v.mountAt("/users/me").Source; got != v.home.Dir() {
		t.Errorf("the home is mounted from %q, want %q", got, v.home.Dir())
	}
	if info, err := os.Stat(filepath.Join(v.home.Dir(), "a")); err != nil || !info.IsDir() {
		t.Errorf("the home has no mount point for a grant in it: %v", err)
	}
	first, rest := v.split()
	for _, m := range first {
		if m.Source == v.folder.Host || m.Source == v.folder.Scratch || v.home.Holds(m.Source) {
			t.Errorf("%s is mounted before it is made", m.Source)
		}
	}
	mounts := slices.Concat(first, rest)
	for i, m := range mounts {
		for _, earlier := range mounts[:i] {
			if earlier.Kind != warden.Folder && policy.Within(earlier.Target, m.Target) {
				t.Errorf("the mount on %s would bury the one on %s", m.Target, earlier.Target)
			}
		}
	}
}

func TestACoversMounts(t *testing.T) {
	v := viewOf(t, folder("/data", read, policy.RuleRead))
	const file, readOnlyFile = "/work/app/file", "/data/file"
	pin := warden.Mount{Kind: warden.Pin, Source: project.Path, Target: project.Path}
	copied := warden.SessionDir + "/copy"
	hidden := func(path string) warden.Mount {
		return warden.Mount{Kind: warden.Symlink, Source: watch.Withheld(path), Target: path}
	}
	for _, c := range []struct {
		name  string
		cover watch.Cover
		want  []warden.Mount
	}{
		{"hidden", watch.Cover{Path: file, Kind: watch.Hidden}, []warden.Mount{pin, hidden(file)}},
		{
			"hidden, where nothing can be renamed",
			watch.Cover{Path: readOnlyFile, Kind: watch.Hidden}, []warden.Mount{hidden(readOnlyFile)},
		},
		{
			"read-only",
			watch.Cover{Path: file, Kind: watch.ReadOnly},
			[]warden.Mount{pin, {Kind: warden.ReadOnly, Source: warden.SessionDir, Target: file}},
		},
		{"read-only already", watch.Cover{Path: readOnlyFile, Kind: watch.ReadOnly}, nil},
		{
			"a substitute, which takes no writes",
			watch.Cover{Path: file, Kind: watch.Substitute, Copy: "copy"},
			[]warden.Mount{pin, {Source: copied, Target: file, Access: read | policy.Load}},
		},
		{
			"redirected",
			watch.Cover{Path: file, Kind: watch.Redirect, Copy: "copy"},
			[]warden.Mount{pin, {Kind: warden.Symlink, Source: copied, Target: file}},
		},
	} {
		if got := v.covers(watch.Change{Add: []watch.Cover{c.cover}}); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %+v, want %+v", c.name, got, c.want)
		}
	}
}

func TestAFolderAboveAMountStaysPinned(t *testing.T) {
	v := viewOf(t, folder("/work/app/tools/bin", run, policy.RuleHostRun))
	pin := warden.Mount{Kind: warden.Pin, Source: project.Path, Target: "/work/app/tools"}
	if got := v.covers(watch.Change{}, v.pins...); !slices.Contains(got, pin) {
		t.Errorf("got %+v, want %+v among them", got, pin)
	}
	for dir, comesOff := range map[string]bool{"/work/app/tools": false, "/work/app/docs": true} {
		got := v.covers(watch.Change{Remove: []watch.Cover{{Path: dir, Kind: watch.Pin}}})
		if (len(got) == 1 && got[0].Off) != comesOff {
			t.Errorf("taking the pin off %s gives %+v", dir, got)
		}
	}
}
