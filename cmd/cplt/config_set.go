package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cplt/policy"
	"cplt/policy/config"
	"cplt/policy/defaults"
	"cplt/policy/display"
	"cplt/policy/repo"
	"cplt/policy/resolve"
	"cplt/sandbox/control"
)

type configSetCmd struct {
	Key    string   `arg:"" help:"The key. cplt config explain lists them."`
	Values []string `arg:"" optional:"" name:"value" help:"The value. Values for a list are added to it."`
	layerFlags
	Force  bool `help:"Store a value that weakens the sandbox."`
	Unset  bool `help:"Remove these values from the list or, given none, the key."`
	Append bool `hidden:""` // Lists always grow.
}

func (configSetCmd) Help() string {
	return example(
		"cplt config set --repo allow.localhost 8080",
		"cplt config set --local sandbox.repo_dirs ~/src/model",
		"cplt config set git_guard.allow_push remote=fork 'branches=agent/*'",
		"cplt config set credentials env=SHOP_KEY hosts=api.shop.example",
		"cplt config set --local allow.read --unset",
	)
}

func (cmd configSetCmd) Run(c *cli) error {
	place, err := c.placeToChange()
	if err != nil {
		return err
	}
	key, err := config.Lookup(cmd.Key)
	if err != nil {
		return err
	}
	cmd.Values = append(cmd.Values, c.passthrough...)
	if key.IsTables() && len(cmd.Values) > 0 {
		cmd.Values = []string{config.JoinPairs(cmd.Values)}
	}
	if cmd.Unset {
		if err = cmd.unset(place, key); err == nil {
			cmd.noteRunning(place, key, nil)
		}
		return err
	}
	values, err := cmd.checked(place, key)
	if err != nil {
		return err
	}
	path, err := editLayer(place, cmd.layer(), func(e *config.Editor) error { return e.Set(key, "", values...) })
	if err != nil {
		return err
	}
	notef("Set %s = %s in %s.", key.Name, key.Display(strings.Join(values, ", ")), display.Tilde(place.Dirs.Home, path))
	cmd.advise(place, key, values)
	cmd.noteRunning(place, key, values)
	return nil
}

// noteRunning says that a session which the change concerns has read its config already.
func (cmd configSetCmd) noteRunning(place *resolve.Place, key *config.Key, values []string) {
	here := sessionsOf(place)
	if len(here) == 0 && (cmd.layer() != policy.LayerGlobal || len(control.Running(place.Dirs.State)) == 0) {
		return
	}
	advice := "It applies from the next launch."
	if len(here) > 0 && len(values) > 0 && resolve.IsLive(key.Name) {
		line := display.Shell(slices.Concat([]string{"cplt", "allow", key.Name}, values)...) +
			when(cmd.Force, " --force")
		advice = "To have it there too: " + line
	}
	warnf("A running session is not affected, since config is read at launch. %s", advice)
}

// checked returns the values as they are to be stored, or the reason not to.
func (cmd configSetCmd) checked(place *resolve.Place, key *config.Key) ([]string, error) {
	layer := cmd.layer()
	switch {
	case key.NameIn(layer) == "":
		reason, instead := key.WhyNot(layer)
		return nil, fmt.Errorf("%s is not valid in %s config.\nReason: %s\nInstead: %s",
			key.Name, layer, reason, cmd.line(key, instead))
	case len(cmd.Values) == 0:
		return nil, usagef("%s needs a value, or --unset. See `cplt config explain %[1]s`", key.Name)
	case len(cmd.Values) > 1 && !key.IsList(), cmd.Append && !key.IsList():
		return nil, usagef("%s is no list, and takes one value", key.Name)
	}
	var values []string
	for _, text := range cmd.Values {
		everywhere := key.Name == "deny.paths" && layer == policy.LayerGlobal &&
			strings.Contains(text, "*") && !strings.HasPrefix(text, "./") && filepath.IsLocal(text)
		if key.IsPath() && text != "" && !everywhere {
			text = storedPath(place, layer, text)
		}
		value, err := key.ParseIn(layer, text)
		switch {
		case err != nil:
		case key.Kind == config.Agent:
			global, _ := config.Read(place.ConfigFile, policy.LayerGlobal) // A broken one defines none.
			_, err = defaults.AgentNamed(value, global.Agents...)
		case !key.IsTables() && isCommaList(place, key, value):
			err = fmt.Errorf("%s: %q holds a comma. Give each value as an argument of its own", key.Name, text)
		case layer == policy.LayerRepo && value == "false" && key.Kind == config.Switch:
			err = fmt.Errorf("a repository can only propose %s = true. "+
				"To withdraw that: cplt config set --repo %[1]s --unset", key.Name)
		case key.NeedsForce(value) && !cmd.confirmed(key):
			err = fmt.Errorf("%s = %s weakens the sandbox: %s.\nIf you mean it: %s",
				key.Name, value, key.Risk, cmd.line(key, layer))
		case key.Name == "sandbox.repo_dirs":
			_, err = place.NamedCheckout(config.Absolute(value, place.Dirs.Home, "/"))
			if errors.Is(err, fs.ErrNotExist) {
				err = nil
			}
		case key.Kind == config.Paths:
			// A grant that no launch would accept is better refused now.
			grant := policy.Grant{
				Path: config.Absolute(value, place.Dirs.Home, place.Checkout.Root), Access: policy.Read, Rule: key.Name,
			}
			_, _, err = defaults.Grants(&policy.Policy{Dirs: place.Dirs}, []policy.Grant{grant})
		}
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, nil
}

// confirmed reports whether the user has said that they mean it. nav-pilot's
// wizard asks about each of these switches by name, and never passes --force.
func (cmd configSetCmd) confirmed(key *config.Key) bool {
	asked := []string{"sandbox.allow_docker", "sandbox.allow_browser", "sandbox.allow_tmp_exec"}
	return cmd.Force || slices.Contains(asked, key.Name) && parentName() == "nav-pilot"
}

// line returns the command that stores the values in a layer.
func (cmd configSetCmd) line(key *config.Key, layer policy.Layer) string {
	words := slices.Concat([]string{"cplt", "config", "set", "--" + string(layer), key.Name}, cmd.Values)
	if slices.ContainsFunc(cmd.Values, func(v string) bool { return key.NeedsForce(strings.ToLower(v)) }) {
		words = append(words, "--force")
	}
	return display.Shell(words...)
}

func isCommaList(place *resolve.Place, key *config.Key, value string) bool {
	if !key.IsList() || !strings.Contains(value, ",") || strings.Contains(value, "{") {
		return false
	}
	_, err := os.Lstat(config.Absolute(value, place.Dirs.Home, place.Checkout.Root))
	return err != nil
}

// storedPath spells a path from the command line so that it names the same file when read from the layer's file.
func storedPath(place *resolve.Place, layer policy.Layer, text string) string {
	here, _ := filepath.Abs(".")
	if resolved, err := filepath.EvalSymlinks(here); err == nil {
		here = resolved
	}
	path, root := config.Absolute(text, place.Dirs.Home, here), place.Checkout.Root
	_, missing := os.Lstat(path)
	switch {
	case layer != policy.LayerRepo && config.IsAnchored(text) && !strings.Contains(text, ".."):
		return text
	case layer != policy.LayerRepo:
		return path
	case !config.IsAnchored(text) && (missing != nil || !policy.Within(path, root)):
		return text // Meant from the top of the repository, as in the file.
	case policy.Within(path, root):
		relative, _ := filepath.Rel(root, path)
		return relative
	}
	return display.Tilde(place.Dirs.Home, path)
}

// editLayer changes a layer's file, and returns its path.
func editLayer(place *resolve.Place, layer policy.Layer, change func(*config.Editor) error) (string, error) {
	path, err := fileOf(place, layer)
	if err != nil {
		return "", err
	}
	if layer == policy.LayerRepo {
		defer place.Store.NoteDraft(place.Checkout)
	}
	if layer != policy.LayerLocal {
		return path, config.Edit(path, layer, change)
	}
	origin, err := originOf(place.Checkout)
	if err != nil {
		return "", err
	}
	old, _ := config.Read(path, layer)
	if old.Meta["local.remote"] != "" && old.Meta["local.remote"] != origin && len(old.Settings) > 0 {
		defer warnf("This local config was written for %s. "+
			"It now applies here, with all that it holds: see `cplt config show`.",
			display.Text(old.Meta["local.remote"]))
	}
	return path, config.Edit(path, layer, func(e *config.Editor) error {
		if err := e.StampLocal(place.Checkout.Root, origin); err != nil {
			return err
		}
		return change(e)
	})
}

func originOf(checkout policy.Checkout) (string, error) {
	remotes, err := repo.Open(checkout).Remotes()
	return policy.Repo{Remotes: remotes}.Origin().ID, err
}

// advise says what stands between a stored value and its effect.
func (cmd configSetCmd) advise(place *resolve.Place, key *config.Key, values []string) {
	warnInert(key)
	for _, value := range values {
		if (key.Kind == config.Paths || strings.HasSuffix(key.Name, "_domains")) && key.IsPath() && value != "" {
			if _, err := os.Stat(config.Absolute(value, place.Dirs.Home, place.Checkout.Root)); err != nil {
				warnf("%s does not exist yet. The value is stored all the same.", value)
			}
		}
	}
	local, _ := config.Read(place.LocalFile(), policy.LayerLocal)
	localValues := local.Values(key.Name)
	overridden := !key.IsList() && len(localValues) > 0 && !slices.Equal(localValues, values)
	switch {
	case key.Inert != "":
	case overridden && !cmd.Local:
		warnf("Local config overrides it in this checkout. To drop that: cplt config set --local %s --unset", key.Name)
	case cmd.Repo && key.Tightens:
		notef("It applies from the next launch. Commit .cplt.toml, and it does so for everyone.")
	case cmd.Repo:
		accept := "--all"
		if (config.Setting{Key: key, Values: values}).LeavesRepo() {
			accept = key.TrustName()
		}
		notef("It is a proposal. Approve it on this machine with `cplt trust accept %s`, and commit .cplt.toml.",
			accept)
	}
}
