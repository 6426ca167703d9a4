package main

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"cplt/policy"
	"cplt/policy/config"
	"cplt/policy/defaults"
	"cplt/policy/detect"
	"cplt/policy/display"
	"cplt/policy/repo"
	"cplt/policy/resolve"
)

type initCmd struct {
	Write  bool `help:"Write the file. Without this, init only prints it."`
	Merge  bool `xor:"existing" help:"With --write: add what an existing file lacks, and keep all that it holds."`
	Force  bool `xor:"existing" help:"With --write: replace an existing file."`
	Global bool `short:"g" help:"Scan your home folder for your own config, instead of the project."`
}

func (initCmd) Help() string {
	return `Scans the project and prints a .cplt.toml in which each setting names the file that caused it. With -q it prints the TOML alone.

Examples:

	cplt init
	cplt init --write
	cplt init --write --merge`
}

func (cmd *initCmd) Validate() error {
	if (cmd.Merge || cmd.Force) && !cmd.Write {
		return errors.New("--merge and --force need --write")
	}
	return nil
}

func (cmd *initCmd) Run(c *cli) error {
	if cmd.Write && resolve.InSession() {
		return errors.New("config cannot be changed from inside the sandbox. Run this in a terminal outside cplt")
	}
	place, err := resolve.Locate(c.ProjectDir)
	if err != nil {
		return err
	}
	draft, err := cmd.scan(place)
	if err != nil {
		return err
	}
	note := notef
	if c.Quiet {
		note = func(string, ...any) {}
	} else {
		printTools(draft.Tools)
	}
	switch {
	case len(draft.Tools) == 0, cmd.Global && len(draft.Findings) == 0:
		note("Found nothing that needs a setting.")
	case cmd.Write:
		err = cmd.write(draft, place, note)
	default:
		err = cmd.preview(draft, note)
	}
	for _, warning := range draft.Of(detect.Warning) {
		warnf("%s: %s", display.Text(warning.File), display.Text(warning.Why))
	}
	return err
}

func (cmd *initCmd) scan(place *resolve.Place) (draft, error) {
	home := place.Dirs.Home
	if cmd.Global {
		machine := detect.Machine{Home: home, SignsByGPG: signsByGPG()}
		for _, agent := range installedAgents() {
			tool := detect.Tool{Name: agent.Name, File: display.Tilde(home, agent.Path)}
			machine.Agents = append(machine.Agents, tool)
		}
		return draft{machine.Scan(), place.ConfigFile, policy.LayerGlobal}, nil
	}
	if defaults.UnsafeRoot(home, place.Checkout.Root) {
		return draft{}, fmt.Errorf(
			"%s is too wide to be a project. Run cplt init in a project, or cplt init --global for your own config",
			place.Checkout.Root)
	}
	result, err := detect.Project(place.Checkout)
	return draft{result, place.RepoFile(), policy.LayerRepo}, err
}

func signsByGPG() bool {
	git, _ := repo.Open(policy.Checkout{}).Config()
	return git.IsTrue("commit.gpgsign") && slices.Contains([]string{"", "openpgp"}, git.Get("gpg.format"))
}

func installedAgents(own ...policy.AgentRow) []policy.Agent {
	var installed []policy.Agent
	for _, known := range slices.Concat(defaults.Agents, own) {
		if agent, _ := defaults.FindAgent(known.Name, own...); agent.Path != "" && agent.Name != defaults.Shell {
			installed = append(installed, agent)
		}
	}
	return installed
}

// printTools writes comments, so that the whole preview is valid TOML.
func printTools(tools []detect.Tool) {
	if len(tools) == 0 {
		return
	}
	fmt.Println("# Detected:")
	for _, tool := range tools {
		fmt.Printf("#   %-16s %s\n", tool.Name, display.Text(tool.File))
	}
	fmt.Println()
}

func (cmd *initCmd) preview(d draft, note func(string, ...any)) error {
	text, _, err := d.mergeInto(nil)
	if err != nil {
		return err
	}
	if _, err := os.Stdout.Write(text); err != nil {
		return err
	}
	if _, err := os.Lstat(d.path); err == nil {
		note("Nothing is written. To add this to your file: %s --merge", cmd.writeCommand())
	} else {
		note("Nothing is written. To save this: %s", cmd.writeCommand())
	}
	return nil
}

func (cmd *initCmd) write(d draft, place *resolve.Place, note func(string, ...any)) error {
	name := display.Tilde(place.Dirs.Home, d.path)
	var (
		merged bool
		added  []detect.Finding
	)
	err := config.Update(d.path, d.layer, func(old []byte) (text []byte, err error) {
		if cmd.Force {
			old = nil
		} else if old != nil && !cmd.Merge {
			return nil, fmt.Errorf("%s exists already.\nAdd what it lacks: %[2]s --merge\n"+
				"Replace it:        %[2]s --force",
				name, cmd.writeCommand())
		}
		merged = old != nil
		text, added, err = d.mergeInto(old)
		return text, err
	})
	if err == nil && !cmd.Global {
		place.Store.NoteDraft(place.Checkout)
	}
	switch {
	case err != nil:
		return err
	case merged && len(added) == 0:
		note("%s lacks nothing that was found.", name)
		return nil
	case merged:
		for _, finding := range added {
			note("Added %s %s: %s", finding.Key, finding.Value, reason(finding))
		}
	}
	note("Wrote %s.", name)
	for _, finding := range added {
		if key, _ := config.Lookup(finding.Key); key.NeedsForce(finding.Value) {
			warnf("%s is dangerous: %s. Take it out unless you need it.", key.Name, key.Risk)
		}
	}
	if !cmd.Global {
		note("Read it, commit it, and then approve it: cplt trust accept --all")
	}
	return nil
}

func (cmd *initCmd) writeCommand() string {
	if cmd.Global {
		return "cplt init --global --write"
	}
	return "cplt init --write"
}
