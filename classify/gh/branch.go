package gh

import (
	"cmp"
	"strings"

	"cplt/classify"
	"cplt/classify/git"
	"cplt/classify/git/gitline"
	"cplt/policy"
)

// movesBranch foretells the git guard's verdict on the two commands that have GitHub move a
// branch. Which branch that is may be known only to GitHub, so a real run leaves it to the broker.
func (j judge) movesBranch(l line) classify.Verdict {
	var branch string
	switch {
	case !j.Foretells:
		return classify.Allow("")
	case l.path == "issue develop":
		branch = l.value("-n", "--name")
	case l.path != "pr update-branch":
		return classify.Allow("")
	case len(l.operands) == 0:
		branch = strings.TrimSpace(j.Git(j.Dir, gitline.Line{}, "branch", "--show-current"))
	case !strings.Contains(l.operands[0], ":") && strings.Trim(l.operands[0], "#0123456789") != "":
		branch = l.operands[0]
	}
	guard := j.policy.Guards.Git
	if branch == "" && len(guard.AllowPush) > 0 {
		return classify.Verdict{
			Decision: classify.Allowed,
			Reason:   "It moves a branch, which the git guard judges when GitHub has named it.",
		}
	}
	update := git.RefUpdate{
		Remote: j.remoteID(j.targets(l)[0]), Ref: "refs/heads/" + cmp.Or(branch, "its branch"), Force: l.on("--rebase"),
	}
	v := git.Update(guard, j.policy.Repos, update)
	if branch == "" {
		v.Fix = ""
	}
	return v
}

// remoteID is the name under which the git guard knows a repository. A pull request to an upstream comes from origin.
func (j judge) remoteID(target string) string {
	for _, repo := range j.policy.Repos {
		for _, remote := range repo.Remotes {
			if _, _, ok := policy.SplitIdentity(remote.ID); ok && j.fromURL(remote.URL) == target {
				return repo.Main().ID
			}
		}
	}
	return target
}
