package main

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"strings"

	"cplt/classify"
	"cplt/policy"
	"cplt/policy/display"
	"cplt/policy/resolve"
	"cplt/policy/snapshot"
	"cplt/sandbox/control"
)

type checkCmd struct {
	JSON    bool   `help:"Print JSON."`
	Session string `placeholder:"ID" help:"The running session to answer for. By default this checkout's, if it has one."`

	Live checkLiveCmd `cmd:"" default:"withargs" hidden:""`
	Path checkPathCmd `cmd:"" help:"Say whether a path can be read, written or run."`
	Exec checkExecCmd `cmd:"" help:"Say whether the guards allow a command."`
	Net  checkNetCmd  `cmd:"" help:"Say whether the sandbox may connect to a host."`
	Env  checkEnvCmd  `cmd:"" help:"Say whether a variable reaches the agent."`
}

func (checkCmd) Help() string {
	return "With no subcommand, probe a live sandbox.\n\nExamples:\n\n\tcplt check\n" +
		"\tcplt check net registry.example.com"
}

// checkPolicy is the policy to judge by: that of the session, from inside or outside.
// With none running, or with flags that describe a launch, it is that of a launch from here.
func (c *cli) checkPolicy() (*policy.Policy, error) {
	if resolve.InSession() {
		return snapshot.Policy()
	}
	if c.Check.Session == "" && (len(c.flags.Settings) > 0 || c.AcceptRepoConfig || c.AllowAllDomains) {
		return c.policy("")
	}
	place, err := resolve.Locate(c.ProjectDir)
	if err != nil {
		return nil, err
	}
	session, err := sessionToCheck(place, c.Check.Session)
	if err != nil {
		return nil, err
	} else if session == nil {
		return c.policy("")
	}
	p, err := session.Policy()
	if err != nil && c.Check.Session == "" {
		warnf("This is the answer for a new launch: %v.", err)
		return c.policy("")
	} else if err == nil {
		notef("This is the answer for the running session %s.", session.ID)
	}
	return p, err
}

// sessionToCheck returns the session that an ID names, or else the checkout's newest.
func sessionToCheck(place *resolve.Place, id string) (*control.Session, error) {
	if id == "" {
		if sessions := sessionsOf(place); len(sessions) > 0 {
			return &sessions[len(sessions)-1], nil
		}
		return nil, nil
	}
	session, err := pickSession(place, id)
	if err == nil && session == nil {
		err = fmt.Errorf("no session %q is running: see `cplt ps`", id)
	}
	return session, err
}

// The decisions of cplt check.
const (
	allowed      = "allowed"
	blocked      = "blocked"
	inconclusive = "inconclusive"
)

// checkReport is the JSON that launchers parse.
type checkReport struct {
	Agent       string      `json:"agent"`
	Preset      string      `json:"preset"`
	Platform    string      `json:"platform"`
	Battery     bool        `json:"battery"`
	Enforcing   bool        `json:"enforcing"`
	Verified    int         `json:"verified"`
	OverBlocked int         `json:"over_blocked"`
	Items       []checkItem `json:"items"`
}

type checkItem struct {
	Name     string `json:"name"`
	Category string `json:"category"`
	Target   string `json:"target"`
	Decision string `json:"decision"`
	Expected string `json:"expected,omitempty"`
	Reason   string `json:"reason"`
	Rule     string `json:"rule,omitempty"`
	Layer    string `json:"layer,omitempty"`
	Fix      string `json:"fix,omitempty"`
	Note     string `json:"note,omitempty"`
}

func (r checkReport) print(p *policy.Policy) error {
	r.Agent = p.Agent.Name
	r.Preset = p.Preset
	r.Platform = strings.Replace(runtime.GOOS, "darwin", "macos", 1)
	return printJSON(r)
}

func itemOf(p *policy.Policy, category string, v classify.Verdict) checkItem {
	item := checkItem{
		Name: v.Subject, Category: category, Target: v.Subject,
		Decision: blocked, Reason: v.Reason, Rule: v.Rule, Fix: v.Fix,
	}
	if v.Rule != "" {
		item.Layer = string(p.LayerOf(v.Rule, v.Element))
	}
	switch v.Decision {
	case classify.Warned:
		item.Note = "It breaks the rule, and runs with a warning."
	case classify.Audited:
		item.Note = "It breaks the rule, and is only logged."
	}
	if v.Passes() {
		item.Decision, item.Reason = allowed, cmp.Or(v.Reason, "No rule forbids it.")
	}
	return item
}

// printVerdict answers a cplt check question.
func printVerdict(c *cli, p *policy.Policy, v classify.Verdict) error {
	category := strings.NewReplacer("path", "filesystem", "net", "network", "env", "environment").Replace(c.selected)
	item := itemOf(p, category, v)
	if c.Check.JSON {
		return checkReport{Items: []checkItem{item}}.print(p)
	}
	fmt.Printf("%s: %s\n", display.Text(item.Target), paintDecision(item.Decision, item.Decision == allowed))
	rule := item.Rule + when(item.Rule != "", " ("+item.Layer+")")
	for _, line := range [][2]string{{"Reason", item.Reason}, {"Rule", rule}, {"Note", item.Note}, {"Fix", item.Fix}} {
		if line[1] != "" {
			fmt.Printf("%s: %s\n", line[0], display.Text(line[1]))
		}
	}
	return nil
}

func paintDecision(decision string, good bool) string {
	color := red
	if good {
		color = green
	}
	return paint(os.Stdout, color, strings.ToUpper(decision))
}
