package trust

import (
	"path/filepath"
	"slices"
	"time"

	"cplt/policy/config"
)

// approvals are shared by a repository's worktrees. There is one, or two while
// an approved change waits for its commit: older ones would let an agent revert to them.
type approvals struct {
	GitDir   string     `json:"git_dir"`
	Origin   string     `json:"origin"`
	Accepted []approval `json:"accepted"` // The newest is last.
}

type approval struct {
	ContentHash string    `json:"content_hash"`
	Keys        []string  `json:"keys"`
	Linked      []Link    `json:"linked,omitempty"`
	ApprovedAt  time.Time `json:"approved_at"`
}

// Link is the checkout that the user approved for a proposed repository.
type Link struct {
	Identity string `json:"identity"`
	Path     string `json:"path"`
}

// Proposal is a setting of a .cplt.toml that would loosen the sandbox.
type Proposal struct {
	config.Setting
	Approved bool
}

func (r *Repo) foreign() bool { return r.approvals.Origin != "" && r.approvals.Origin != r.Origin() }

func (r *Repo) approvalOf(file config.File) approval {
	i := slices.IndexFunc(r.approvals.Accepted, func(a approval) bool { return a.ContentHash == file.Hash })
	if i < 0 || r.foreign() {
		return approval{}
	}
	return r.approvals.Accepted[i]
}

// Proposals lists what a file asks for.
func (r *Repo) Proposals(file config.File) []Proposal {
	var proposals []Proposal
	approved := r.approvalOf(file).Keys
	for _, setting := range file.Settings {
		if key := setting.Key; !key.Tightens && key.Inert == "" {
			proposals = append(proposals, Proposal{setting, slices.Contains(approved, key.TrustName())})
		}
	}
	return proposals
}

// Granted returns the committed proposals that count. With all, those that stay in the repository need no approval.
func (r *Repo) Granted(all bool) config.File {
	file := r.Head
	file.Settings = nil
	for _, proposal := range r.Proposals(r.Head) {
		if proposal.Approved || all && !proposal.LeavesRepo() {
			file.Settings = append(file.Settings, proposal.Setting)
		}
	}
	return file
}

// Linked returns the checkouts approved for the committed file's repos.
func (r *Repo) Linked() []Link { return r.approvalOf(r.Head).Linked }

// Answered reports whether the user has approved any of the committed file.
func (r *Repo) Answered() bool { return len(r.approvalOf(r.Head).Keys) > 0 }

// Accept approves keys of the file that is shown. They count once HEAD holds it.
func (r *Repo) Accept(keys []string, linked []Link) error {
	return r.updateApprovals(func() {
		next := r.approvalOf(r.Shown())
		next.ContentHash, next.ApprovedAt = r.Shown().Hash, time.Now().UTC().Truncate(time.Second)
		next.Keys = slices.Compact(slices.Sorted(slices.Values(slices.Concat(next.Keys, keys))))
		if linked != nil {
			next.Linked = linked
		}
		var kept []approval
		if current := r.approvalOf(r.Head); current.ContentHash != "" && !r.Committed() {
			kept = append(kept, current)
		}
		r.approvals = approvals{GitDir: r.CommonDir, Origin: r.Origin(), Accepted: append(kept, next)}
	})
}

// Revoke withdraws the approval of keys or, given none, of all.
func (r *Repo) Revoke(keys []string) error {
	return r.updateApprovals(func() {
		for i := range r.approvals.Accepted {
			a := &r.approvals.Accepted[i]
			a.Keys = slices.DeleteFunc(a.Keys, func(key string) bool {
				return len(keys) == 0 || slices.Contains(keys, key)
			})
			if !slices.Contains(a.Keys, "repos") {
				a.Linked = nil
			}
		}
		r.approvals.Accepted = slices.DeleteFunc(r.approvals.Accepted,
			func(a approval) bool { return len(a.Keys) == 0 })
	})
}

// ApprovedKeys lists every key that has an approval, for whichever content.
func (r *Repo) ApprovedKeys() []string {
	var keys []string
	for _, a := range r.approvals.Accepted {
		keys = append(keys, a.Keys...)
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// Settle drops the older approval once HEAD holds the newer one's content.
func (r *Repo) Settle() error {
	overtaken := func() bool {
		return len(r.approvals.Accepted) > 1 && r.approvals.Accepted[1].ContentHash == r.Head.Hash
	}
	if !overtaken() {
		return nil
	}
	return r.updateApprovals(func() {
		if overtaken() {
			r.approvals.Accepted = r.approvals.Accepted[1:]
		}
	})
}

func (r *Repo) updateApprovals(change func()) error {
	return update(r.store.approvalsPath(r.Checkout), func(stored *approvals) {
		r.approvals = *stored
		change()
		*stored = r.approvals
	})
}

// State sums up a repository's file in one word. Launchers read it.
type State string

// The states.
const (
	None        State = "none"        // Nothing is proposed.
	Approved    State = "approved"    // All of it.
	Pending     State = "pending"     // Some of it waits for an answer.
	Changed     State = "changed"     // Since it was approved, or it has lost a restriction.
	Foreign     State = "foreign"     // The approval was for another origin.
	Outlived    State = "outlived"    // The approved file is gone.
	Uncommitted State = "uncommitted" // HEAD does not hold what is proposed.
	Invalid     State = "invalid"     // It cannot be read.
)

// State returns the state of the file that is shown, and a sentence about it.
func (r *Repo) State() (State, string) {
	shown := r.Shown()
	proposals := r.Proposals(shown)
	hadApproval := len(r.ApprovedKeys()) > 0
	switch {
	case len(r.Held().Settings) > 0:
		return Changed, "It has lost restrictions, which hold until you accept that."
	case shown.Path == "" && hadApproval:
		return Outlived, "The file that you approved is gone."
	case shown.Path == "":
		return None, "There is no " + filepath.Join(r.Root, config.RepoFile) + ". `cplt init` proposes one."
	case !r.Committed() && len(proposals)+len(r.Proposals(r.Head)) > 0:
		return Uncommitted, "It is not committed. Its [deny] applies now, " +
			"and approved proposals apply once you commit it."
	case len(proposals) == 0:
		return None, "It proposes nothing that needs approval."
	case !slices.ContainsFunc(proposals, func(p Proposal) bool { return !p.Approved }):
		return Approved, "All its proposals are approved."
	case hadApproval && r.foreign():
		return Foreign, "The approval here was given for " + r.approvals.Origin + ", which is no longer the origin."
	case hadApproval && !r.Answered():
		return Changed, "It has changed since you approved it."
	}
	return Pending, "It has proposals that wait for your approval."
}
