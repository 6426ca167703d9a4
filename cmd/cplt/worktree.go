package main

import (
	"bytes"
	"cmp"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"cplt/policy"
	"cplt/policy/config"
	"cplt/policy/display"
	"cplt/policy/repo"
	"cplt/policy/resolve"
	"cplt/policy/safefile"
	"cplt/policy/symlinks"
)

// enterWorktree makes the worktree that --worktree names the project. Only a session makes a new one.
func (c *cli) enterWorktree(create bool) error {
	place, err := c.placeOutside()
	if err != nil {
		return err
	} else if place.Checkout.GitDir == "" {
		return fmt.Errorf("--worktree needs a git checkout, and %s is in none", place.Dirs.Project)
	}
	git, branch := repo.Open(place.Checkout), c.Worktree
	_, err = git.Run("check-ref-format", "refs/heads/"+branch)
	if err != nil || branch[0] == '-' || branch == "HEAD" || branch == "@" {
		return usagef("--worktree takes the name of a branch, and %q is none", branch)
	}
	path, err := findWorktree(git, branch)
	switch {
	case err != nil:
		return fmt.Errorf("--worktree: %w", err)
	case path == "" && !create:
		return fmt.Errorf("%s has no worktree. `cplt --worktree %[1]s` makes one", branch)
	case path == "":
		if path, err = addWorktree(place, branch); err != nil {
			return fmt.Errorf("--worktree: %w", err)
		}
	}
	c.ProjectDir = path
	return nil
}

// findWorktree returns the linked worktree that has a branch checked out, or "".
func findWorktree(git *repo.Git, branch string) (string, error) {
	list, err := git.Run("worktree", "list", "--porcelain", "-z")
	if err != nil {
		return "", err
	}
	var main string
	for entry := range strings.SplitSeq(string(list), "\x00\x00") {
		path, rest, _ := strings.Cut(strings.TrimPrefix(entry, "worktree "), "\x00")
		main = cmp.Or(main, path)
		if !strings.Contains(rest+"\x00", "\x00branch refs/heads/"+branch+"\x00") {
			continue
		}
		if _, err := os.Lstat(path); err != nil {
			return "", fmt.Errorf("the worktree of %s, %s, is gone. Run: git worktree prune", branch, path)
		}
		// A session can write git's list, and so name any folder there. It cannot make that folder point back.
		switch checkout, err := repo.At(path); {
		case policy.Within(path, main):
			return "", fmt.Errorf("%s is checked out in %s. Run cplt there, or name another branch", branch, path)
		case err != nil || checkout.CommonDir != git.CommonDir:
			return "", fmt.Errorf("git lists %s as the worktree of %s, and it is no worktree of this repository. "+
				"See: git worktree list",
				path, branch)
		}
		return path, nil
	}
	return "", nil
}

// addWorktree checks a branch out in cplt's data folder. As with git switch, one that only a
// remote has is tracked. A new one starts at HEAD.
func addWorktree(place *resolve.Place, branch string) (string, error) {
	git := repo.Open(place.Checkout)
	name := strings.TrimSuffix(filepath.Base(strings.TrimSuffix(git.CommonDir, "/.git")), ".git")
	data := os.Getenv("XDG_DATA_HOME")
	if !filepath.IsAbs(data) {
		data = filepath.Join(place.Dirs.Home, ".local", "share")
	}
	parent := filepath.Join(symlinks.Of(data).Path, "cplt", "worktrees", name+"-"+config.Hash(git.CommonDir)[:8])
	path := filepath.Join(parent, url.PathEscape(branch))
	if checkout, err := repo.At(path); err == nil && checkout.CommonDir == git.CommonDir {
		warnf("The worktree of %s has another branch checked out by now. It is used as it is.", branch)
		return path, nil
	}
	args := []string{"worktree", "add", "--quiet", path, branch}
	known, _ := git.Run("for-each-ref", "--format=%(refname)", "refs/heads/"+branch, "refs/remotes/*/"+branch)
	if !hasRef(known, branch) {
		if _, err := git.Run("rev-parse", "--verify", "HEAD"); err != nil {
			return "", fmt.Errorf("%s has no commit to start %s from", place.Checkout.Root, branch)
		}
		args = []string{"worktree", "add", "--quiet", "-b", branch, path, "HEAD"}
	}
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return "", err
	}
	if _, err := git.Run(args...); err != nil {
		return "", err
	}
	notef("Made the worktree %s on the branch %s.", display.Tilde(place.Dirs.Home, path), branch)
	attributes, _ := safefile.Read(filepath.Join(path, ".gitattributes"), config.MaxSize)
	if bytes.Contains(attributes, []byte("filter=")) {
		warnf("cplt ran none of git's filters, so their files are as git stores them. " +
			"For Git LFS, run `git lfs pull` there.")
	}
	return path, nil
}

// hasRef reports whether a list of refs holds a branch itself, and not only refs below its name.
func hasRef(refs []byte, branch string) bool { return bytes.Contains(refs, []byte("/"+branch+"\n")) }
