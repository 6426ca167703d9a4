package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"cplt/policy/config"
	"cplt/policy/display"
	"cplt/policy/resolve"
	"cplt/policy/trust"
)

type trustCmd struct {
	Show   trustShowCmd   `cmd:"" default:"withargs" help:"Show what .cplt.toml asks for, and what you have approved."`
	Accept trustAcceptCmd `cmd:"" help:"Approve proposals on this machine."`
	Revoke trustRevokeCmd `cmd:"" help:"Withdraw approvals."`
}

func (trustCmd) Help() string { return example("cplt trust", "cplt trust accept --all") }

// heldName is what accept calls the loss of restrictions.
const heldName = "deny"

func openTrust(place *resolve.Place) (*trust.Repo, trust.Standing, error) {
	opened, err := place.Store.Open(place.Checkout)
	if err != nil {
		return nil, 0, err
	}
	trees, err := place.Store.Trees(place.Checkout.Root)
	return opened, opened.Standing(trees), err
}

// trustStatus is the JSON that launchers read.
type trustStatus struct {
	Version     int            `json:"version"`
	State       trust.State    `json:"state"`
	ContentHash *string        `json:"content_hash"`
	Command     *string        `json:"command"`
	Message     string         `json:"message"`
	Proposed    []trustRequest `json:"proposed"`
}

type trustRequest struct {
	Key      string `json:"key"`
	Detail   string `json:"detail"`
	Effect   string `json:"effect"`
	Approved bool   `json:"approved"`
}

func statusOf(r *trust.Repo, standing trust.Standing) trustStatus {
	status := trustStatus{Version: 1, Proposed: []trustRequest{}}
	status.State, status.Message = r.State()
	if hash := r.Shown().Hash; hash != "" {
		status.ContentHash = &hash
	}
	for _, proposal := range r.Proposals(r.Shown()) {
		key := proposal.Key
		effect := key.Help
		if key.Risk != "" {
			effect += " Risk: " + key.Risk + "."
		}
		if proposal.LeavesRepo() {
			effect += " It reaches outside the repository."
		}
		status.Proposed = append(status.Proposed, trustRequest{
			key.TrustName(), strings.Join(proposal.Values, ", "), effect, proposal.Approved,
		})
	}
	if held := r.Held(); len(held.Settings) > 0 {
		status.Proposed = append(status.Proposed, trustRequest{
			Key: heldName, Detail: "without " + resolve.Describe(held),
			Effect: "The file no longer has this. It holds until you accept.",
		})
	}
	if standing >= trust.Doubtful {
		status.Message += " An earlier session could have written this checkout's .git, so accept only if it is yours."
	}
	if standing >= trust.Doubtful ||
		slices.ContainsFunc(status.Proposed, func(p trustRequest) bool { return !p.Approved }) {
		status.Command = new("cplt trust accept")
	}
	return status
}

// printTrust shows a repository's file. Launchers take the word "pending" to mean that something is not approved.
func printTrust(r *trust.Repo, standing trust.Standing) error {
	status := statusOf(r, standing)
	fmt.Printf("%s\n  %s\n", paint(os.Stdout, bold, "Repo Config (.cplt.toml)"), display.Text(status.Message))
	table := columns()
	if standing >= trust.Doubtful {
		fmt.Fprintf(table, "  %s\tgit folder\t%s\n", paint(os.Stdout, yellow, "pending "), display.Text(r.GitDir))
		for _, remote := range r.Remotes {
			fmt.Fprintf(table, "  %s\tremote %s\t%s\n", paint(os.Stdout, yellow, "pending "),
				display.Text(remote.Name), display.Text(remote.PushID))
		}
	}
	for _, setting := range r.Shown().Settings {
		if setting.Key.Tightens {
			fmt.Fprintf(table, "  %s\t%s\t%s\n", paint(os.Stdout, green, "applies "),
				setting.Key.TrustName(), display.Text(strings.Join(setting.Values, ", ")))
		}
	}
	for _, request := range status.Proposed {
		answer := paint(os.Stdout, yellow, "pending ")
		if request.Approved {
			answer = paint(os.Stdout, green, "approved")
		}
		fmt.Fprintf(table, "  %s\t%s\t%s  %s\n", answer, request.Key,
			display.Text(request.Detail), paint(os.Stdout, dim, "# "+request.Effect))
	}
	return table.Flush()
}

type trustShowCmd struct {
	JSON bool `help:"Print JSON."`
}

func (trustShowCmd) Help() string { return example("cplt trust show --json") }

func (cmd trustShowCmd) Run(c *cli) error {
	place, err := c.placeToChange()
	if err != nil {
		return err
	}
	opened, standing, err := openTrust(place)
	switch {
	case err != nil && cmd.JSON:
		return printJSON(trustStatus{
			Version: 1, State: trust.Invalid, Message: err.Error(), Proposed: []trustRequest{},
		})
	case err != nil:
		return err
	case cmd.JSON:
		return printJSON(statusOf(opened, standing))
	}
	warnProblems(opened.Shown())
	if err := printTrust(opened, standing); err != nil {
		return err
	}
	if command := statusOf(opened, standing).Command; command != nil {
		notef("To approve: %s", *command)
	}
	return nil
}

func warnProblems(file config.File) {
	warnAll(file.Problems)
	for _, setting := range file.Settings {
		warnInert(setting.Key)
	}
}

type trustRevokeCmd struct {
	Keys []string `arg:"" optional:"" name:"key" help:"The proposals to withdraw your approval of."`
	All  bool     `help:"Withdraw every approval for this repository."`
}

func (trustRevokeCmd) Help() string { return example("cplt trust revoke allow_docker") }

func (cmd trustRevokeCmd) Run(c *cli) error {
	if cmd.All == (len(cmd.Keys) > 0) {
		return usagef("name the keys to revoke, or use --all")
	}
	place, err := c.placeToChange()
	if err != nil {
		return err
	}
	opened, err := place.Store.OpenApprovals(place.Checkout)
	if err != nil {
		return err
	}
	approved := opened.ApprovedKeys()
	names, err := trustNames(cmd.Keys, approved, "approved")
	switch {
	case err != nil:
		return err
	case len(approved) == 0:
		notef("Nothing is approved for this repository.")
		return nil
	case cmd.All:
		names = approved
	}
	if err := opened.Revoke(names); err != nil {
		return err
	}
	notef("Revoked %s.", strings.Join(names, ", "))
	return nil
}

// trustNames reads keys, in any of their spellings, that must be among the known ones.
func trustNames(keys, known []string, adjective string) ([]string, error) {
	var names []string
	for _, name := range keys {
		if key, err := config.Lookup(name); err == nil {
			name = key.TrustName()
		}
		if len(known) == 0 {
			return nil, errors.New("nothing is " + adjective + " here. See `cplt trust show`")
		} else if !slices.Contains(known, name) {
			return nil, fmt.Errorf("%s is not %s here. These are: %s", name, adjective, strings.Join(known, ", "))
		}
		names = append(names, name)
	}
	return names, nil
}
