// Package git judges git command lines and the ref updates that they lead to.
package git

import (
	"path"
	"slices"
	"strings"

	"cplt/classify"
	"cplt/policy"
	"cplt/policy/display"
)

const (
	heads = "refs/heads/"
	tags  = "refs/tags/"

	useFeatureBranch = "Push a feature branch and open a pull request instead."
)

// RefUpdate is one change that a push asks of a remote.
type RefUpdate struct {
	Remote string // The policy.Identity of the URL.
	Ref    string // The full name of the destination.
	Delete bool
	Force  bool

	OnlyOwn       bool   // It discards no commit that the session did not push there itself.
	MayBeTag      bool   // A deletion by a short name that only the remote knows.
	DefaultBranch string // The server's own answer, if it was asked. It is protected too.
}

// Update judges one ref update, for the shim and the broker alike.
func Update(guard policy.GitGuard, repos []policy.Repo, u RefUpdate) classify.Verdict {
	return judgeUpdate(guard, repos, u).Under(guard.Mode)
}

// WithOptions turns an allowed update's verdict into a refusal if a push option would have GitLab or Gerrit merge.
func WithOptions(guard policy.GitGuard, v classify.Verdict, options []string) classify.Verdict {
	for _, option := range options {
		name, _, _ := strings.Cut(option, "=")
		switch strings.TrimPrefix(strings.TrimPrefix(strings.TrimSpace(name), "merge_request."), "mr.") {
		case "merge_when_pipeline_succeeds", "auto_merge", "submit":
			v.Decision, v.Rule = classify.Refused, "git_guard.prevent_push"
			v.Reason = "The push option " + display.Text(name) + " would merge the branch."
			v.Instead = "Push without it."
		}
	}
	return v.Under(guard.Mode)
}

func judgeUpdate(guard policy.GitGuard, repos []policy.Repo, u RefUpdate) classify.Verdict {
	name, isBranch := strings.CutPrefix(u.Ref, heads)
	remote, inScope := findRemote(repos, u.Remote)
	ruled, forceRuled := ruledBy(guard.AllowPush, u, inScope)
	mayForce := forceRuled || !guard.PreventForcePush || u.OnlyOwn && !u.Delete
	verdict := classify.Verdict{Subject: u.subject(), Rule: "git_guard.allow_push"}
	if remote.Name != "" {
		verdict.Fix = allowPush(remote.Name, u)
	}

	switch {
	case ruled || !guard.PreventPush:
	case !inScope:
		verdict.Reason = u.Remote + " is not a repository in scope."
		if len(repos) > 0 && repos[0].Main().Name != "" {
			verdict.Instead = "Push a feature branch of " +
				repos[0].Name() + " to " + repos[0].Main().Name + " instead."
		}
		if _, repo, onForge := policy.SplitIdentity(u.Remote); remote.Name == "" && onForge {
			verdict.Rule, verdict.Fix = "sandbox.repo_dirs", display.Shell("cplt", "link", repo)
		}
		return verdict
	case !guard.DefaultBranchOnly:
		verdict.Rule = "git_guard.protect_default_branch_only"
		verdict.Reason = "The git guard blocks every push."
		verdict.Instead = "Commit locally and leave the push to the operator."
		return verdict
	case u.Delete:
		verdict.Reason = "The git guard blocks deleting " + name + " from the remote."
		return verdict
	case !isBranch:
		verdict.Reason = "The git guard lets only branches be pushed, and " + u.Ref + " is not one."
		verdict.Instead = "Push the branch alone."
		return verdict
	case slices.ContainsFunc(protected(remote, u), func(branch string) bool { return strings.EqualFold(branch, name) }):
		verdict.Rule = "git_guard.prevent_push"
		verdict.Reason = "The git guard protects the default branch, main and master, " +
			"and this push would update " + name + "."
		verdict.Instead = useFeatureBranch
		return verdict
	}
	if (u.Force || u.Delete && guard.PreventPush) && !mayForce {
		verdict.Rule = "git_guard.prevent_force_push"
		verdict.Reason = "The git guard blocks force pushes, which could discard commits on " + name + "."
		verdict.Instead = "Add a commit on top, or push to a new branch. " +
			"--force-with-lease may replace what this session pushed."
		return verdict
	}
	return classify.Allow(verdict.Subject)
}

func (u RefUpdate) subject() string {
	name := strings.TrimPrefix(u.Ref, heads)
	switch {
	case u.Delete:
		return "git push --delete " + u.Remote + " " + name
	case u.Force:
		return "git push --force " + u.Remote + " " + name
	}
	return "git push " + u.Remote + " " + name
}

func protected(remote policy.Remote, u RefUpdate) []string {
	return []string{"main", "master", remote.DefaultBranch, u.DefaultBranch}
}

// findRemote returns the remote that had this identity at launch.
func findRemote(repos []policy.Repo, id string) (found policy.Remote, inScope bool) {
	for _, repo := range repos {
		for _, remote := range repo.Remotes {
			if !remote.Is(id) {
				continue
			}
			if remote == repo.Main() {
				return remote, true
			}
			found = remote
		}
	}
	return found, false
}

// ruledBy reports whether a rule covers the update, and whether one lets it be forced.
func ruledBy(rules []policy.PushRule, u RefUpdate, inScope bool) (covered, force bool) {
	name, isBranch := strings.CutPrefix(u.Ref, heads)
	for _, rule := range rules {
		remote := rule.Remote == "" && inScope ||
			slices.ContainsFunc(rule.Targets, func(id string) bool { return strings.EqualFold(id, u.Remote) })
		ref := isBranch && len(rule.Branches) == 0 || slices.ContainsFunc(rule.Branches, func(glob string) bool {
			if strings.HasPrefix(glob, "refs/") {
				return matchGlob(glob, u.Ref)
			}
			return isBranch && matchGlob(glob, name)
		})
		if remote && ref {
			covered, force = true, force || rule.Force
		}
	}
	return covered, force
}

// matchGlob is path.Match with wildcards that cross slashes, as in a refspec.
func matchGlob(glob, name string) bool {
	matched, _ := path.Match(strings.ReplaceAll(glob, "/", "\x00"), strings.ReplaceAll(name, "/", "\x00"))
	return matched
}

func allowPush(remote string, u RefUpdate) string {
	name, isBranch := strings.CutPrefix(u.Ref, heads)
	rule := "remote=" + remote + " branches=" + name
	if u.MayBeTag && isBranch {
		rule += " branches=" + tags + name
	}
	if u.Force && !u.OnlyOwn || u.Delete {
		rule += " force=true"
	}
	return display.SetLocal("git_guard.allow_push", rule)
}
