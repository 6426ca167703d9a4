package trust

import (
	"fmt"
	"path/filepath"
	"strings"

	"cplt/policy"
	"cplt/policy/config"
	"cplt/policy/repo"
	"cplt/policy/safefile"
)

// Tree is a folder that a session could write, as it stood when the user last vouched for it.
// Whatever lies in it, a .git included, may be an agent's work.
type Tree struct {
	Root      string `json:"root"`
	GitDir    string `json:"git_dir"`
	CommonDir string `json:"common_dir"`
	Remotes   string `json:"remotes"`
}

// Checkout returns the tree's checkout, which has only a Root if it was none.
func (t Tree) Checkout() policy.Checkout {
	return policy.Checkout{Root: t.Root, GitDir: t.GitDir, CommonDir: t.CommonDir}
}

// Origin returns the identity that the tree's origin had, or "".
func (t Tree) Origin() string {
	for line := range strings.Lines(t.Remotes) {
		if words := strings.Fields(line); len(words) > 1 && words[0] == "origin" {
			return words[1]
		}
	}
	return ""
}

// Trees returns the known trees that hold dir, innermost first.
func (s Store) Trees(dir string) ([]Tree, error) {
	var trees []Tree
	for ; dir != "/"; dir = filepath.Dir(dir) {
		tree, err := load[Tree](s.treePath(dir))
		if err != nil {
			return nil, err
		}
		if tree.Root != "" {
			trees = append(trees, tree)
		}
	}
	return trees, nil
}

// Restrictions returns the remembered restrictions of a tree.
func (s Store) Restrictions(tree Tree) (config.File, error) {
	remembered, err := load[rules](s.rulesPath(tree.Checkout()))
	return remembered.file(tree.Root), err
}

// Tree describes the checkout as it stands.
func (r *Repo) Tree() Tree {
	var remotes []string
	for _, remote := range r.Remotes {
		remotes = append(remotes, remote.Name+" "+remote.ID+" "+remote.PushID)
	}
	return Tree{Root: r.Root, GitDir: r.GitDir, CommonDir: r.CommonDir, Remotes: strings.Join(remotes, "\n")}
}

// Vouch records the checkout as the user's own, and as one that sessions can write.
func (r *Repo) Vouch() error {
	if err := update(r.store.treePath(r.Root), func(tree *Tree) { *tree = r.Tree() }); err != nil {
		return fmt.Errorf("recording the project: %w. Set XDG_STATE_HOME to a folder that you can write", err)
	}
	return nil
}

// Standing is how far a checkout's .git can be believed.
type Standing uint8

// The standings, best first.
const (
	Known    Standing = iota // It is as it was recorded.
	New                      // No session can have shaped it.
	Doubtful                 // A session may have made it, so its remotes prove nothing.
	Borrowed                 // It points at a git folder that does not point back.
)

// Standing judges the checkout against the trees that hold it.
func (r *Repo) Standing(trees []Tree) Standing {
	var own, outer Tree
	for _, tree := range trees {
		if tree.Root == r.Root {
			own = tree
		} else if outer.Root == "" && policy.Within(r.Root, tree.Root) {
			outer = tree
		}
	}
	// A worktree of the enclosing repository has that one's remotes, so it gains nothing.
	enclosed := outer.Root != "" && outer.CommonDir != r.CommonDir
	now := r.Tree()
	moved := own.GitDir != now.GitDir
	switch {
	case own == now:
		return Known
	case r.GitDir == "":
		return New
	case moved && !r.pointsBack():
		return Borrowed
	case enclosed || own.Root != "" && moved && now.Remotes != "":
		return Doubtful
	}
	return New
}

// pointsBack reports whether the git folder is the checkout's own, or names it as a worktree or a submodule does.
func (r *Repo) pointsBack() bool {
	if policy.Within(r.CommonDir, r.Root) {
		return true
	}
	back := ""
	if r.CommonDir != r.GitDir {
		line, _ := safefile.Read(filepath.Join(r.GitDir, "gitdir"), config.MaxSize)
		back = filepath.Dir(strings.TrimSpace(string(line)))
	} else if settings, err := repo.Open(r.Checkout).Config(); err == nil {
		back = settings.Get("core.worktree")
	}
	target, err := filepath.EvalSymlinks(config.Absolute(back, "", r.GitDir))
	return err == nil && target == r.Root
}
