package tree

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"cplt/policy/repo"
	"cplt/policy/safefile"
)

// elsewhere is what happened in the repository's other worktrees, which share its branches.
type elsewhere struct {
	made    map[string]bool          // The commits made there.
	visited map[Path]map[string]bool // By worktree, the commits that its HEAD has been on.
	isOther func(root Path) bool
}

// readElsewhere reads the reflog of each other worktree's HEAD, back to the launch.
func (b *baseline) readElsewhere() elsewhere {
	e := elsewhere{made: map[string]bool{}, visited: map[Path]map[string]bool{}, isOther: b.isOtherWorktree}
	for root, head := range b.worktreeHeads() {
		if !e.isOther(root) {
			continue
		}
		for line := range strings.Lines(b.reflog(head)) {
			id, rest, _ := strings.Cut(line, " ")
			_, rest, _ = strings.Cut(rest, "@{")
			when, action, _ := strings.Cut(rest, "} ")
			if e.visited[root] == nil {
				e.visited[root] = map[string]bool{}
			}
			if seconds, _ := strconv.ParseInt(when, 10, 64); seconds >= b.Taken.Unix() {
				e.visited[root][id], e.made[id] = true, e.made[id] || makesCommit(action)
			}
		}
	}
	return e
}

// makesCommit reads a reflog's message, such as "commit (amend): ..." or "rebase (start): ...".
func makesCommit(action string) bool {
	verb, rest, _ := strings.Cut(action, ": ")
	onlyMoves := verb == "checkout" || verb == "reset" ||
		strings.HasSuffix(verb, "(start)") || strings.HasSuffix(verb, "(finish)")
	return rest != "" && !onlyMoves && !strings.EqualFold(strings.TrimSpace(rest), "fast-forward")
}

// worktreeHeads returns the name of each existing worktree's HEAD, by its root.
func (b *baseline) worktreeHeads() map[Path]string {
	heads, common := map[Path]string{}, string(b.CommonDir)
	if filepath.Base(common) == ".git" {
		heads[Path(filepath.Dir(common))] = "main-worktree/HEAD"
	}
	entries, _ := os.ReadDir(common + "/worktrees")
	for _, entry := range entries {
		admin := common + "/worktrees/" + entry.Name()
		link, _ := safefile.Read(admin+"/gitdir", 8<<10)
		root := filepath.Dir(strings.TrimSpace(string(link)))
		if !filepath.IsAbs(root) {
			root = filepath.Join(admin, root)
		}
		if checkout, err := repo.At(root); err == nil && checkout.GitDir == admin {
			heads[Path(root)] = "worktrees/" + entry.Name() + "/HEAD"
		}
	}
	return heads
}

// isOtherWorktree reports whether a worktree is out of the session's reach, or has a section of its own in the report.
func (b *baseline) isOtherWorktree(root Path) bool {
	hasBaseline := slices.ContainsFunc(b.store.baselines, func(other *baseline) bool { return other.Root == root })
	return root != "" && root != b.Root && (hasBaseline || !within(string(root), b.store.reach.Writable...))
}

// moved reports whether a branch got to a commit by work in another worktree. held are those that had it checked out.
func (e elsewhere) moved(to string, heldAtLaunch, heldNow Path) bool {
	// A worktree that has been removed took its reflog along.
	unlogged := e.isOther(heldAtLaunch) && e.visited[heldAtLaunch] == nil
	return e.made[to] || unlogged || e.visited[heldNow][to]
}
