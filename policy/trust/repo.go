package trust

import (
	"path/filepath"

	"cplt/policy"
	"cplt/policy/config"
	"cplt/policy/repo"
)

// Repo is a checkout's .cplt.toml with what the user has said about it.
// A project that is no checkout has only a Root, and only a working copy.
type Repo struct {
	policy.Checkout
	Remotes []policy.Remote
	Head    config.File // As committed.
	Work    config.File // As it lies in the working tree.

	store     Store
	approvals approvals
	rules     rules
	headCopy  string // For KeepHead, if git had to be asked.
}

// Open reads all that bears on a checkout.
func (s Store) Open(checkout policy.Checkout) (*Repo, error) {
	r := &Repo{Checkout: checkout, store: s, Head: config.File{Layer: policy.LayerRepo}}
	path := filepath.Join(checkout.Root, config.RepoFile)
	head, remotes := make(chan error, 1), make(chan error, 1)
	if checkout.GitDir == "" {
		close(head)
		close(remotes)
	} else {
		go func() { head <- r.readHead(path) }()
		go func() {
			var err error
			r.Remotes, err = repo.Open(checkout).Remotes()
			remotes <- err
		}()
	}
	var work, approved, remembered error
	r.Work, work = config.Read(path, policy.LayerRepo)
	r.approvals, approved = load[approvals](s.approvalsPath(checkout))
	r.rules, remembered = load[rules](s.rulesPath(checkout))
	for _, err := range []error{<-remotes, work, <-head, approved, remembered} {
		if err != nil {
			return nil, err
		}
	}
	return r, nil
}

// OpenApprovals reads only the approvals, so that they can be revoked even when the file is broken.
func (s Store) OpenApprovals(checkout policy.Checkout) (*Repo, error) {
	approved, err := load[approvals](s.approvalsPath(checkout))
	return &Repo{Checkout: checkout, store: s, approvals: approved}, err
}

// Origin returns the identity of the remote called origin, or "".
func (r *Repo) Origin() string { return policy.Repo{Remotes: r.Remotes}.Origin().ID }

// Shown returns the file that the user is asked about: the working copy, if there is one.
func (r *Repo) Shown() config.File {
	if r.Work.Path != "" {
		return r.Work
	}
	return r.Head
}

// Committed reports whether HEAD holds the file that is shown.
func (r *Repo) Committed() bool { return r.Shown().Hash == r.Head.Hash }
