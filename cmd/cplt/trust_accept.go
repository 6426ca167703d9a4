package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"cplt/policy/display"
	"cplt/policy/resolve"
	"cplt/policy/trust"
)

type trustAcceptCmd struct {
	Keys []string `arg:"" optional:"" name:"key" help:"The proposals to approve. Without any, cplt asks."`
	All  bool     `help:"Approve everything but paths outside the repository, which are approved by name."`
}

func (trustAcceptCmd) Help() string {
	return example("cplt trust accept --all", "cplt trust accept allow.socket")
}

// decision is what the user says yes to.
type decision struct {
	general bool     // All that need not be named.
	named   []string // Trust names.
}

func (d decision) covers(p trust.Proposal) bool {
	return slices.Contains(d.named, p.Key.TrustName()) || d.general && !p.LeavesRepo()
}

func (cmd trustAcceptCmd) Run(c *cli) error {
	place, err := c.placeToChange()
	if err != nil {
		return err
	}
	opened, standing, err := openTrust(place)
	if err != nil {
		return err
	}
	status := statusOf(opened, standing)
	var proposed []string
	for _, request := range status.Proposed {
		proposed = append(proposed, request.Key)
	}
	d := decision{general: cmd.All || c.Yes && len(cmd.Keys) == 0}
	if d.named, err = trustNames(cmd.Keys, proposed, "proposed"); err != nil {
		return err
	}
	warnProblems(opened.Shown())
	if err := printTrust(opened, standing); err != nil {
		return err
	}
	if status.Command == nil {
		notef("Nothing waits for your approval.")
		return awaitCommit(opened)
	}
	waiting := slices.DeleteFunc(opened.Proposals(opened.Shown()), func(p trust.Proposal) bool { return p.Approved })
	if !d.general && len(d.named) == 0 {
		if d, err = askDecision(waiting, len(opened.Held().Settings) > 0 || standing >= trust.Doubtful); err != nil {
			return err
		}
	}
	if d.general && standing >= trust.Doubtful {
		if err := opened.Vouch(); err != nil {
			return err
		}
		notef("Accepted %s as a checkout of your own.", opened.Root)
	}
	if held := opened.Held(); len(held.Settings) > 0 && (d.general || slices.Contains(d.named, heldName)) {
		if err := opened.Release(); err != nil {
			return err
		}
		notef("Let go of %s.", resolve.Describe(held))
	}
	return approve(place, opened, waiting, d)
}

func askDecision(waiting []trust.Proposal, more bool) (decision, error) {
	var d decision
	var err error
	if more || slices.ContainsFunc(waiting, func(p trust.Proposal) bool { return !p.LeavesRepo() }) {
		question := "Approve this?"
		if slices.ContainsFunc(waiting, trust.Proposal.LeavesRepo) {
			question = "Approve this, apart from what reaches outside the repository?"
		}
		d.general, err = confirm(question)
	}
	for _, proposal := range waiting {
		if name := proposal.Key.TrustName(); proposal.LeavesRepo() && err == nil {
			var yes bool
			question := fmt.Sprintf("Approve %s, outside the repository: %s?",
				name, strings.Join(proposal.Values, ", "))
			if yes, err = confirm(question); yes {
				d.named = append(d.named, name)
			}
		}
	}
	if err != nil {
		return d, fmt.Errorf("%w. Name the keys to approve, or use --all", err)
	} else if !d.general && len(d.named) == 0 {
		return d, errors.New("nothing was approved")
	}
	return d, nil
}

func approve(place *resolve.Place, opened *trust.Repo, waiting []trust.Proposal, d decision) error {
	var names, left []string
	var linked []trust.Link
	var notFound error
	for _, proposal := range waiting {
		if !d.covers(proposal) {
			left = append(left, proposal.Key.TrustName())
			continue
		}
		if proposal.Key.Name == "repos" {
			if linked, notFound = findCheckouts(place, proposal.Values); notFound != nil {
				continue
			}
		}
		names = append(names, proposal.Key.TrustName())
	}
	if len(names) > 0 {
		if opened.GitDir == "" {
			return fmt.Errorf("proposals are read from HEAD, and %s is no git checkout. "+
				"Run `git init`, and commit .cplt.toml", opened.Root)
		}
		if err := opened.Accept(names, linked); err != nil {
			return err
		}
		notef("Approved %s.", strings.Join(names, ", "))
	}
	if len(left) > 0 && d.general {
		warnf("Left out what reaches outside the repository. To approve it: cplt trust accept %s",
			strings.Join(left, " "))
	}
	if notFound != nil {
		return notFound
	}
	return awaitCommit(opened)
}

func findCheckouts(place *resolve.Place, names []string) (linked []trust.Link, err error) {
	for _, name := range names {
		link, err := findCheckout(place, name, "")
		if err != nil {
			return nil, err
		}
		notef("%s is %s, a new read/write/exec tree.", name, display.Tilde(place.Dirs.Home, link.Path))
		linked = append(linked, link)
	}
	return linked, nil
}

// awaitCommit warns that an approval waits for a commit. But for a draft it also fails, so that no script takes
// the grants to be in force.
func awaitCommit(opened *trust.Repo) error {
	if opened.Committed() ||
		!slices.ContainsFunc(opened.Proposals(opened.Shown()), func(p trust.Proposal) bool { return p.Approved }) {
		return nil
	}
	warnf("The approval applies once you commit the file as it is: git add .cplt.toml && git commit")
	if opened.IsDraft() {
		return nil
	}
	return exitStatus(1)
}
