package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cplt/policy"
	"cplt/policy/config"
	"cplt/policy/defaults"
	"cplt/policy/display"
	"cplt/policy/resolve"
	"cplt/sandbox"
)

type configCmd struct {
	Show     configShowCmd     `cmd:"" default:"withargs" help:"Show every value that applies here, and its layer."`
	Get      configGetCmd      `cmd:"" help:"Print one value."`
	Set      configSetCmd      `cmd:"" help:"Change a value in global, local or repo config."`
	Explain  configExplainCmd  `cmd:"" help:"Say what a key does, or list them all."`
	Validate configValidateCmd `cmd:"" help:"Check the config files that apply here."`
	Path     configPathCmd     `cmd:"" help:"Print where a config file is."`
	Init     configInitCmd     `cmd:"" help:"Create a global config with every key commented out."`
	Hosts    configHostsCmd    `cmd:"" help:"List the hosts of the default allowlist."`
	Local    configLocalCmd    `cmd:"" help:"Look after local config."`
}

func (configCmd) Help() string {
	return example("cplt config set --local allow.localhost 3000", "cplt config show")
}

// layers loads the config that applies here.
func (c *cli) layers() (*resolve.Layers, error) {
	place, err := resolve.Locate(c.ProjectDir)
	if err != nil {
		return nil, err
	}
	if resolve.InSession() {
		warnf("Your config files are hidden inside a session, so this is not what applies. " +
			"`cplt check` knows the session's rules.")
	}
	return place.Load(c.request())
}

// placeToChange locates the project for a command that changes config or trust, and fails inside a session.
func (c *cli) placeToChange() (*resolve.Place, error) {
	if resolve.InSession() {
		return nil, errors.New("config and trust cannot be changed inside a session. " +
			"Ask the human operator to run this outside")
	}
	return resolve.Locate(c.ProjectDir)
}

// layerFlags choose the file that a command is about.
type layerFlags struct {
	Global bool `short:"g" xor:"layer" help:"Your config for every project. This is the default."`
	Local  bool `short:"l" xor:"layer" help:"Your config for this checkout."`
	Repo   bool `short:"r" xor:"layer" help:"The project's .cplt.toml, which you commit."`
}

func (f layerFlags) layer() policy.Layer {
	switch {
	case f.Local:
		return policy.LayerLocal
	case f.Repo:
		return policy.LayerRepo
	}
	return policy.LayerGlobal
}

func fileOf(place *resolve.Place, layer policy.Layer) (string, error) {
	switch {
	case layer == policy.LayerGlobal:
		return place.ConfigFile, nil
	case place.Checkout.GitDir == "":
		return "", fmt.Errorf("--%s needs a git checkout, and %s is in none. Run `git init`, or use --global",
			layer, place.Dirs.Project)
	case layer == policy.LayerLocal:
		return place.LocalFile(), nil
	}
	return place.RepoFile(), nil
}

type configPathCmd struct{ layerFlags }

func (configPathCmd) Help() string { return example("cplt config path --local") }

func (cmd configPathCmd) Run(c *cli) error {
	place, err := resolve.Locate(c.ProjectDir)
	if err != nil {
		return err
	}
	path, err := fileOf(place, cmd.layer())
	if err == nil {
		fmt.Println(display.Text(path))
	}
	return err
}

type configInitCmd struct{}

func (configInitCmd) Help() string { return example("cplt config init") }

func (configInitCmd) Run(c *cli) error {
	place, err := c.placeToChange()
	if err != nil {
		return err
	}
	err = config.Update(place.ConfigFile, policy.LayerGlobal, func(old []byte) ([]byte, error) {
		if old != nil {
			return nil, fmt.Errorf("%s exists already, and is left as it is. Change it with `cplt config set`",
				place.ConfigFile)
		}
		return []byte(config.Template()), nil
	})
	if err == nil {
		notef("Wrote %s.", place.ConfigFile)
	}
	return err
}

type configValidateCmd struct{}

func (configValidateCmd) Help() string { return example("cplt config validate") }

func (configValidateCmd) Run(c *cli) error {
	l, err := c.layers()
	if err != nil {
		return err
	}
	warnAll(l.Warnings)
	for _, file := range []config.File{l.Global, l.Inherited, l.Local, l.Managed, l.Repo.Shown()} {
		if len(file.Problems) > 0 {
			err = exitStatus(1)
		} else if file.Path != "" {
			fmt.Printf("%s: valid\n", display.Text(file.Path))
		}
	}
	if err != nil {
		return err
	}
	// Where no launch could start whatever the config, there is no more to check.
	if !resolve.InSession() && !defaults.UnsafeRoot(l.Dirs.Home, l.Dirs.Project) {
		p, err := c.policy(defaults.Shell)
		if err == nil {
			err = sandbox.Vet(p)
		}
		if err != nil {
			return err
		}
	}
	if cmp.Or(l.Global.Path, l.Inherited.Path, l.Local.Path, l.Managed.Path, l.Repo.Shown().Path) == "" {
		fmt.Println("No config file applies here.")
	}
	return nil
}

type configHostsCmd struct {
	JSON bool `help:"Print JSON."`
}

func (configHostsCmd) Help() string { return example("cplt config hosts --agent opencode --json") }

func (cmd configHostsCmd) Run(c *cli) error {
	place, err := resolve.Locate(c.ProjectDir)
	if err != nil {
		return err
	}
	l, err := place.Load(c.request())
	if err != nil && c.Agent == "" {
		return err
	} else if err != nil { // A launcher still gets the hosts of the agent that it names.
		l = &resolve.Layers{}
	}
	found, err := defaults.FindAgent(cmp.Or(c.Agent, l.Values.Text("sandbox.agent")), l.Global.Agents...)
	if err != nil {
		return err
	}
	agent := found.Row
	registries, err := place.RegistryHosts()
	if err != nil {
		warnf("%v", err)
	}
	all := defaults.WithRedirects(slices.Concat(agent.Hosts, registries))
	if !cmd.JSON {
		fmt.Println(strings.Join(all, "\n"))
		return nil
	}
	return printJSON(struct {
		Version          int      `json:"version"`
		Agent            string   `json:"agent"`
		AgentHosts       []string `json:"agent_hosts"`
		DefaultAllowlist []string `json:"default_allowlist"`
	}{1, agent.Name, append([]string{}, agent.Hosts...), all})
}

type configLocalCmd struct {
	List configLocalListCmd `cmd:"" default:"1" help:"List the checkouts that have local config."`
}

func (configLocalCmd) Help() string { return configLocalListCmd{}.Help() }

type configLocalListCmd struct{}

func (configLocalListCmd) Help() string { return example("cplt config local list") }

func (configLocalListCmd) Run(c *cli) error {
	place, err := resolve.Locate(c.ProjectDir)
	if err != nil {
		return err
	}
	dir := filepath.Dir(place.LocalFile())
	entries, _ := os.ReadDir(dir)
	var rows []string
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".toml" {
			continue
		}
		file, err := config.Read(filepath.Join(dir, entry.Name()), policy.LayerLocal)
		if err != nil {
			warnf("%v", err)
			continue
		}
		root := file.Meta["local.path"]
		row := display.Text(display.Tilde(place.Dirs.Home, root)) + "\t" + display.Text(file.Meta["local.remote"])
		if _, err := os.Stat(root); err != nil {
			row += "\tpath no longer exists; its file is " + display.Text(file.Path)
		}
		rows = append(rows, row+"\n")
	}
	if len(rows) == 0 {
		notef("No checkout has local config. `cplt config set --local KEY VALUE` starts one.")
	}
	slices.Sort(rows)
	table := columns()
	fmt.Fprint(table, strings.Join(rows, ""))
	return table.Flush()
}
