package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"cplt/policy"
	"cplt/policy/config"
	"cplt/policy/display"
	"cplt/policy/resolve"
	"cplt/policy/symlinks"
	"cplt/report"
	"cplt/sandbox/live"
)

type allowCmd struct {
	What    string   `arg:"" optional:"" name:"number-or-key" help:"A refusal's number, or a config key."`
	Rest    []string `arg:"" optional:"" name:"value" help:"More numbers, or the key's values."`
	Once    bool     `xor:"span" help:"Allow one use."`
	Save    bool     `xor:"span" help:"Also store it in local config."`
	No      bool     `xor:"span" help:"Turn the refusal or request down instead."`
	Force   bool     `help:"Allow a value that weakens the sandbox."`
	Session string   `placeholder:"ID" help:"The session, or the start or end of its ID. By default this checkout's."`
}

func (allowCmd) Help() string {
	return "With no argument, step through the open refusals, or the last session's.\n\n" +
		example("cplt allow 3", "cplt allow 3 --once", "cplt allow --save allow.read ~/lib", "cplt allow")
}

// granter takes orders: a running session does, and so does what is left of one that has ended.
type granter interface {
	Items() ([]live.Item, error)
	Do(live.Order) (string, error)
}

func (cmd allowCmd) Run(c *cli) error {
	place, err := c.placeOutside()
	if err != nil {
		return err
	}
	words := slices.Concat(cmd.Rest, c.passthrough)
	if cmd.What != "" {
		words = slices.Insert(words, 0, cmd.What)
	}
	orders, err := cmd.orders(words)
	if err != nil {
		return err
	}
	running, err := pickSession(place, cmd.Session)
	if err != nil {
		return err
	}
	var d granter = endedSession{place, cmd.Session}
	if running != nil {
		d = running
		if running.Checkout != place.Checkout.Root {
			notef("This is session %s, in %s.", running.ID, display.Tilde(place.Dirs.Home, running.Project))
		}
	}
	if len(orders) == 0 {
		return stepThrough(d, running != nil)
	}
	for _, order := range orders {
		outcome, err := d.Do(order)
		if err != nil {
			return err
		}
		fmt.Println(outcome)
	}
	return nil
}

func (cmd allowCmd) orders(words []string) (orders []live.Order, err error) {
	order := live.Order{Answer: live.Session, Force: cmd.Force}
	for answer, chosen := range map[live.Answer]bool{live.Once: cmd.Once, live.Always: cmd.Save, live.No: cmd.No} {
		if chosen {
			order.Answer = answer
		}
	}
	if len(words) == 0 {
		if order.Answer != live.Session {
			return nil, usagef("name a refusal by its number, or run `cplt allow` alone to be asked about each")
		}
		return nil, nil
	}
	if _, err := strconv.Atoi(words[0]); err != nil && !cmd.No {
		order.Grants, err = parseGrants(words[0], words[1:])
		return []live.Order{order}, err
	}
	for _, word := range words {
		if order.Number, err = strconv.Atoi(word); err != nil || order.Number < 1 {
			return nil, usagef("%q is not the number of a refusal. `cplt allow` lists them", word)
		}
		orders = append(orders, order)
	}
	return orders, nil
}

// parseGrants reads a key and its values from a command line.
func parseGrants(name string, texts []string) (grants live.Grants, err error) {
	key, err := config.Lookup(name)
	switch {
	case err != nil:
		return nil, err
	case len(texts) == 0:
		return nil, usagef("%s needs a value. See `cplt config explain %[1]s`", key.Name)
	case key.Kind == config.Rules:
		texts = []string{strings.Join(texts, " ")}
	case len(texts) > 1 && !key.IsList():
		return nil, usagef("%s is no list, and takes one value", key.Name)
	}
	home := symlinks.Of(os.Getenv("HOME")).Path
	for _, text := range texts {
		if key.IsPath() && text != "" {
			text = display.Tilde(home, config.Absolute(text, home, symlinks.Here()))
		}
		grant, err := live.NewGrant(key.Name, text)
		if err != nil {
			return nil, err
		}
		grants = append(grants, grant)
	}
	return grants, nil
}

// endedSession has the refusals in a session's log. A grant can only be saved.
type endedSession struct {
	place *resolve.Place
	id    string // Empty for the checkout's last.
}

func (s endedSession) Items() ([]live.Item, error) {
	refusals, err := s.refusals()
	local, _ := config.Read(s.place.LocalFile(), policy.LayerLocal)
	unsaved := func(g live.Grant) bool { return !slices.Contains(local.Values(g.Key), g.Value) }
	var items []live.Item
	for _, group := range refusals {
		item := live.Item{Kind: group.Kind, Verdict: group.Verdict, Count: group.Count}
		if grants := live.GrantsOf(item.Fix); len(grants) > 0 && !slices.ContainsFunc(grants, unsaved) {
			item.Answer = live.Always
		}
		if item.Number != 0 && !slices.ContainsFunc(items, func(i live.Item) bool { return i.Number == item.Number }) {
			items = append(items, item)
		}
	}
	slices.SortFunc(items, func(a, b live.Item) int { return cmp.Compare(a.Number, b.Number) })
	return items, err
}

func (s endedSession) refusals() ([]*report.Group, error) {
	header, refusals, err := report.Archive{Dirs: s.place.Dirs}.Refusals(s.id)
	if err == nil && !policy.Within(string(header.Project), s.place.Checkout.Root) {
		return nil, fmt.Errorf("session %s has ended, and ran in %s. Run this there", header.ID, header.Project)
	}
	return refusals, err
}

func (s endedSession) Do(o live.Order) (string, error) {
	switch {
	case o.Answer == live.No:
		return fmt.Sprintf("Number %d stays as it is.", o.Number), nil
	case o.Answer != live.Always && s.id != "":
		return "", fmt.Errorf("no session %q is running: see `cplt ps`. "+
			"With --save, a grant holds from the next launch", s.id)
	case o.Answer != live.Always:
		return "", errors.New("no session is running in this checkout: see `cplt ps`. " +
			"With --save, a grant holds from the next launch")
	case o.Number != 0:
		items, err := s.Items()
		i := slices.IndexFunc(items, func(item live.Item) bool { return item.Number == o.Number })
		if i < 0 {
			return "", cmp.Or(err, fmt.Errorf("the last session had no refusal %d. `cplt allow` lists them", o.Number))
		}
		if o.Grants, err = items[i].Lift(o.Force); err != nil {
			return "", err
		}
	}
	if err := o.Grants.Check(o.Force); err != nil {
		return "", err
	}
	for _, grant := range o.Grants {
		if err := saveGrant(s.place, grant); err != nil {
			return "", err
		}
	}
	return o.Grants.Join(func(g live.Grant) string { return g.Receipt(live.NextLaunch) }, "\n"), nil
}

// saveGrant stores a grant in local config, with the checks of config set.
// It prints nothing, since the agent may have the terminal.
func saveGrant(place *resolve.Place, grant live.Grant) error {
	if grant.Key == live.LinkKey {
		link, err := findCheckout(place, grant.Value, "")
		if err != nil {
			return err
		}
		grant = live.Grant{Key: "sandbox.repo_dirs", Value: display.Tilde(place.Dirs.Home, link.Path)}
	}
	key, err := config.Lookup(grant.Key)
	if err != nil {
		return err
	}
	set := configSetCmd{Values: []string{grant.Value}, layerFlags: layerFlags{Local: true}, Force: true}
	values, err := set.checked(place, key)
	if err != nil {
		return err
	}
	// A local list of these takes the place of the global one, whose entries must not be lost by that.
	local, _ := config.Read(place.LocalFile(), policy.LayerLocal)
	if key.ReplacesGlobal() && len(local.Values(key.Name)) == 0 {
		global, _ := config.Read(place.ConfigFile, policy.LayerGlobal)
		values = slices.Concat(global.Values(key.Name), values)
	}
	_, err = editLayer(place, policy.LayerLocal, func(e *config.Editor) error { return e.Set(key, "", values...) })
	return err
}
