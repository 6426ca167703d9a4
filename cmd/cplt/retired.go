package main

import "errors"

// retiredCmd answers for a command of the Rust cplt that has no counterpart.
type retiredCmd struct {
	Args []string `arg:"" optional:"" passthrough:"all"`
}

type (
	settingsCmd    struct{ retiredCmd }
	updateCmd      struct{ retiredCmd }
	updateListsCmd struct{ retiredCmd }
)

func (settingsCmd) Run() error {
	return errors.New("cplt has no settings editor. " +
		"Use `cplt config show`, `cplt config explain` and `cplt config set`")
}

func (updateCmd) Run() error {
	return errors.New("cplt does not update itself. Upgrade it the way you installed it")
}

func (updateListsCmd) Run() error {
	return errors.New("cplt downloads no lists. " +
		"Save the list to a file, then run `cplt config set proxy.blocked_domains FILE`")
}
