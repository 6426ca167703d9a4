package watch

import (
	"slices"
	"testing"

	"cplt/classify/git"
	"cplt/classify/git/gitline"
	"cplt/policy"
)

var mounted, seatbelt = policy.Namespaces.Capabilities(), policy.Seatbelt.Capabilities()

func TestEachPathsCover(t *testing.T) {
	for name, c := range map[string]struct {
		finding
		idle, reads, writes, withoutMounts Kind
	}{
		"git's internals":       {finding{reason: internal}, ReadOnly, ReadOnly, ReadOnly, ReadOnly},
		"tracked hook":          {finding{reason: hook, standing: git.Held}, ReadOnly, ReadOnly, None, None},
		"untracked hook":        {finding{reason: hook}, ReadOnly, ReadOnly, None, ReadOnly},
		"worktree's link":       {finding{reason: link}, ReadOnly, ReadOnly, None, ReadOnly},
		"rest of the checkout":  {finding{reason: outer}, Sealed, Sealed, Writable, None},
		"untracked secret":      {finding{reason: secret}, Hidden, Hidden, Hidden, Hidden},
		"secret that git holds": {finding{reason: secret, standing: git.Held}, None, None, None, None},
		"changed secret": {finding{reason: secret, standing: git.Changed},
			Substitute, Substitute, Substitute, Hidden},
		"unmerged secret":          {finding{reason: secret, standing: git.Unreadable}, Hidden, Hidden, Hidden, Hidden},
		"untracked and denied":     {finding{reason: denied}, Hidden, Hidden, Hidden, Hidden},
		"denied, and git holds it": {finding{reason: denied, standing: git.Held}, Hidden, None, None, Unreadable},
		"denied and changed": {finding{reason: denied, standing: git.Changed},
			Hidden, Substitute, Substitute, Hidden},
		"untracked dotfile": {finding{reason: concealed}, Substitute, Substitute, Substitute, None},
		"tracked dotfile":   {finding{reason: concealed, standing: git.Held}, Substitute, None, None, None},
	} {
		got := []Kind{c.kind(mounted, gitline.Leaves), c.kind(mounted, gitline.Reads),
			c.kind(mounted, gitline.Writes), c.kind(seatbelt, gitline.Writes)}
		if want := []Kind{c.idle, c.reads, c.writes, c.withoutMounts}; !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func TestPlans(t *testing.T) {
	pin := func(path string) Cover { return Cover{Path: path, Kind: Pin, Dir: true} }
	vault := []finding{
		{path: "/p/vault", dir: true, reason: denied, standing: git.Held},
		{path: "/p/vault/committed", reason: denied, standing: git.Held, enclosed: true},
		{path: "/p/vault/mine", reason: denied, enclosed: true},
	}
	dotfile := []finding{
		{path: "/gitconfig", reason: concealed, standing: git.Changed, copy: "stand-ins", version: "committed"},
	}
	for name, c := range map[string]struct {
		findings []finding
		use      gitline.Use
		want     []Cover
	}{
		"a secret by name moves with its folder": {
			[]finding{{path: "/p/a/.env", reason: secret}}, gitline.Leaves, []Cover{{Path: "/p/a/.env", Kind: Hidden}},
		},
		"a link's target stays where it is": {
			[]finding{{path: "/p/real", reason: secret}}, gitline.Leaves,
			[]Cover{pin("/p"), {Path: "/p/real", Kind: Hidden}},
		},
		"a lifted cover takes its pins along": {[]finding{{path: "/p/a/hook", reason: hook}},
			gitline.Writes, []Cover{}},
		"the stronger cover wins": {
			[]finding{{path: "/x", reason: denied}, {path: "/x", reason: hook}},
			gitline.Leaves, []Cover{{Path: "/x", Kind: Hidden}},
		},
		"a denied folder has covers beneath its own": {vault, gitline.Leaves, []Cover{
			pin("/p"), pin("/p/vault"), {Path: "/p/vault", Kind: Hidden, Dir: true, Lifts: true},
			{Path: "/p/vault/mine", Kind: Hidden},
		}},
		"which stay for git": {vault, gitline.Reads,
			[]Cover{pin("/p"), pin("/p/vault"), {Path: "/p/vault/mine", Kind: Hidden}}},
		"programs get a dotfile's stand-ins": {dotfile, gitline.Leaves,
			[]Cover{{Path: "/gitconfig", Kind: Substitute, Copy: "stand-ins"}}},
		"and git does not": {dotfile, gitline.Stages,
			[]Cover{{Path: "/gitconfig", Kind: Substitute, Copy: "committed"}}},
	} {
		if got := plan(c.findings, mounted, c.use); !slices.Equal(got, c.want) {
			t.Errorf("%s:\n got %+v\nwant %+v", name, got, c.want)
		}
	}
}
