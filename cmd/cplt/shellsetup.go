package main

import (
	"fmt"
	"slices"

	"cplt/policy"
	"cplt/policy/config"
	"cplt/policy/defaults"
	"cplt/policy/resolve"
)

// setupFlag returns what a flag of the Setup group does in place of a command, or nil.
func (c *cli) setupFlag() func() error {
	switch {
	case c.Version:
		return printVersion
	case c.ShellUninstall:
		return uninstallAliases
	case c.ShellInstall:
		return c.installAliases
	case c.ShellSetup:
		return c.printAliases
	}
	return nil
}

// printAliases prints lines that mean the same in bash, zsh and fish.
func (c *cli) printAliases() error {
	// Sessions do not nest, so a shell inside one must run the agent itself.
	if resolve.InSession() {
		return nil
	}
	agents, err := c.agentsToAlias()
	for _, agent := range agents {
		for _, binary := range agent.Binaries {
			fmt.Printf("alias %s='cplt --agent %s --'\n", binary, agent.Name)
		}
	}
	return err
}

// agentsToAlias returns the agent that --agent names. Without it, they are the
// installed ones and those whose row asks for it, less shell.skip. The latter
// count because a version manager may add them to PATH later in the startup file.
func (c *cli) agentsToAlias() ([]policy.AgentRow, error) {
	// A broken config is reported, but must not leave the agents unsandboxed.
	var global config.File
	place, err := resolve.Locate("/")
	if err == nil {
		global, err = config.Read(place.ConfigFile, policy.LayerGlobal)
	}
	if c.Agent == defaults.Shell {
		return nil, usagef("the shell gets no alias. Start a sandboxed one with: cplt --agent shell")
	} else if c.Agent != "" {
		agent, err := defaults.AgentNamed(c.Agent, global.Agents...)
		return []policy.AgentRow{agent}, err
	}
	installed := installedAgents(global.Agents...)
	return slices.DeleteFunc(slices.Concat(defaults.Agents, global.Agents), func(agent policy.AgentRow) bool {
		wanted := agent.Aliased ||
			slices.ContainsFunc(installed, func(a policy.Agent) bool { return a.Name == agent.Name })
		return !wanted || slices.ContainsFunc(global.Values("shell.skip"), func(name string) bool {
			skipped, _ := defaults.AgentNamed(name, global.Agents...)
			return skipped.Name == agent.Name
		})
	}), err
}
