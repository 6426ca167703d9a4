package sandbox

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"cplt/policy"
	"cplt/policy/defaults"
	"cplt/policy/display"
	"cplt/sandbox/backend"
	"cplt/sandbox/home"
	"cplt/sandbox/hostns"
	"cplt/sandbox/seatbelt"
	"cplt/sandbox/watch"
)

// Profile returns the rules that a launch would enforce on a platform: "linux", "macos", or "" for this one.
func Profile(p *policy.Policy, platform string) (string, error) {
	if platform == "macos" || platform != "linux" && p.Launch.Isolation == policy.Seatbelt {
		return macProfile(p)
	}
	states, err := watch.Survey(p)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	fmt.Fprintf(&out, "Isolation: %s. The longest path decides, and what is not listed is out of reach.\n\n",
		p.Launch.Isolation)
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	row := func(access, path, rule string) {
		fmt.Fprintf(table, "%s\t%s\t%s\n", access, rule, display.Text(display.Tilde(p.Dirs.Home, path)))
	}
	for _, grant := range append(defaults.Ambient(p, "linux"), p.Files.Grants...) {
		access := grant.Access.String()
		if grant.Rule == policy.RuleHome {
			access = "its own"
		} else if grant.OneWay {
			access = "one way"
		}
		row(access, grant.Path, grant.Rule)
	}
	for _, path := range states.Protected {
		row("no write", path, policy.RuleHostRun)
	}
	for _, path := range states.Hidden {
		row("none", path, "hidden")
	}
	for _, rule := range p.Files.Deny {
		row("none", rule.Pattern, "deny.paths")
	}
	table.Flush()
	return out.String(), nil
}

// macProfile returns the Seatbelt profile of the policy that a Mac would have.
func macProfile(p *policy.Policy) (string, error) {
	mac := *p
	mac.Launch.Isolation = policy.Seatbelt
	states, err := watch.Survey(&mac)
	if err != nil {
		return "", err
	}
	mac.Files.Grants = defaults.AsOnMac(p.Files.Grants)
	const dir = "/private/var/tmp/cplt-SESSION"
	folder := backend.Folder{Host: dir, Scratch: dir + "/tmp", Home: home.Folder(p)}
	return seatbelt.Profile(hostns.WithFolder(&mac, folder, dir+"/cplt"), states, p.Net.Port), nil
}
