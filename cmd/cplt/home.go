package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"cplt/policy"
	"cplt/policy/defaults"
	"cplt/policy/display"
	"cplt/policy/resolve"
	"cplt/sandbox/home"
)

type homeCmd struct {
	List  homeListCmd  `cmd:"" default:"withargs" help:"List the homes, with their size and the work that lies in them."`
	Clear homeClearCmd `cmd:"" help:"Empty this repository's home."`
}

func (homeCmd) Help() string {
	return "Each repository's sessions share a home of their own, where tools keep their state.\n\n" +
		"Examples:\n\n\tcplt home\n\tcplt home clear --all"
}

type homeListCmd struct {
	JSON bool `help:"Print JSON."`
}

type homeClearCmd struct {
	All   bool `help:"Empty every repository's home."`
	Force bool `help:"Also remove the files, clones and worktrees that are no tool's state."`
}

// homes returns every home, and the owner of the one that a launch from here would use.
func (c *cli) homes() (dirs policy.Dirs, all []home.Info, owner string, err error) {
	if resolve.InSession() {
		return dirs, nil, "", errors.New("the homes are out of a session's reach: run cplt home outside the sandbox")
	}
	place, err := resolve.Locate(c.ProjectDir)
	if err != nil {
		return dirs, nil, "", err
	}
	return place.Dirs, home.List(place.Dirs), defaults.OwnerOf(place.Checkout, place.Dirs.Project), nil
}

func (cmd *homeListCmd) Run(c *cli) error {
	dirs, all, owner, err := c.homes()
	if err != nil {
		return err
	}
	for i := range all {
		all[i].Measure(dirs)
	}
	if cmd.JSON {
		return printJSON(append([]home.Info{}, all...))
	} else if len(all) == 0 {
		fmt.Println("There are no homes. A repository gets one at its first launch.")
		return nil
	}
	table := columns()
	fmt.Fprintln(table, "  REPOSITORY\tSIZE\tLAST USED\tFOLDER")
	var work []string
	for _, h := range all {
		mark, used := " ", h.Used.Format(time.DateOnly)
		if h.Owner == owner {
			mark = "*"
		}
		if h.Running {
			used = "in use"
		}
		fmt.Fprintf(table, "%s %s\t%s\t%s\t%s\n", mark,
			ownerName(dirs, h), size(h.Bytes), used, shortPath(dirs, h.Folder))
		work = append(work, h.Work...)
	}
	table.Flush()
	listWork(dirs, "\nThis is no tool's state, and stays until you move or remove it:", work)
	return nil
}

func (cmd *homeClearCmd) Run(c *cli) error {
	dirs, all, owner, err := c.homes()
	if err != nil {
		return err
	}
	all = slices.DeleteFunc(all, func(h home.Info) bool { return !cmd.All && h.Owner != owner })
	if len(all) == 0 {
		fmt.Println("There is no home to clear.")
	}
	for _, h := range all {
		left, failure := h.Clear(dirs, cmd.Force)
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("the home of %s was not cleared: %w", ownerName(dirs, h), failure))
			continue
		}
		fmt.Printf("Cleared the home of %s.\n", ownerName(dirs, h))
		listWork(dirs, "This is no tool's state, and was left. --force removes it too:", left)
	}
	return err
}

func listWork(dirs policy.Dirs, heading string, paths []string) {
	if len(paths) > 0 {
		fmt.Println(heading)
	}
	for _, path := range paths {
		fmt.Println(" ", shortPath(dirs, path))
	}
}

func ownerName(dirs policy.Dirs, h home.Info) string {
	return shortPath(dirs, strings.TrimSuffix(h.Owner, "/.git"))
}

func shortPath(dirs policy.Dirs, path string) string {
	return display.Text(display.Tilde(dirs.Home, path))
}

func size(bytes int64) string {
	switch {
	case bytes >= 1<<30:
		return fmt.Sprintf("%.1f GiB", float64(bytes)/(1<<30))
	case bytes >= 1<<20:
		return fmt.Sprintf("%d MiB", bytes>>20)
	}
	return fmt.Sprintf("%d KiB", bytes>>10)
}
