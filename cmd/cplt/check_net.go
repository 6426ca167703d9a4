package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"cplt/classify"
	"cplt/classify/host"
	"cplt/policy"
	"cplt/policy/snapshot/ipc"
	"cplt/sandbox/gate"
	"cplt/sandbox/live"
)

type checkNetCmd struct {
	Host      string `arg:"" help:"HOST, HOST:PORT or a URL. The port is 443 unless given."`
	NoConnect bool   `help:"Judge the name alone: look nothing up, and connect to nothing."`
}

func (checkNetCmd) Help() string {
	return "Examples:\n\n  cplt check net example.com\n  cplt check net localhost:5432 --no-connect"
}

func (cmd *checkNetCmd) Run(c *cli) error {
	target, err := host.Parse(cmd.Host, 443)
	if address, urlErr := url.Parse(cmd.Host); urlErr == nil && strings.Contains(cmd.Host, "://") {
		target, err = host.ParseURL(address.Scheme, address.Host)
	}
	if err != nil {
		return usagef("%v: name a host, as in: cplt check net example.com:443", err)
	}
	p, err := c.checkPolicy()
	if err != nil {
		return err
	}
	session, inside := ipc.Locate()
	if !inside {
		return printVerdict(c, p, judgeHost(p, target, !cmd.NoConnect))
	}
	verdict, err := cmd.askSession(session, target)
	if err != nil {
		return err
	}
	return printVerdict(c, p, verdict)
}

// judgeHost asks a gate that serves nobody.
func judgeHost(p *policy.Policy, target host.Target, connect bool) classify.Verdict {
	g, err := gate.NewSilent(live.NewRules(p))
	if err != nil {
		return classify.Verdict{Subject: target.String(), Reason: err.Error()}
	}
	defer g.Close()
	return g.Check(context.Background(), target, connect)
}

// askSession asks the running gate, since the list files and real addresses are out of sight inside.
func (cmd *checkNetCmd) askSession(session ipc.Session, target host.Target) (verdict classify.Verdict, err error) {
	dial := func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("unix", session.Dir+"/"+ipc.BrokerSocket)
	}
	client := http.Client{Transport: &http.Transport{DialContext: dial}}
	query := url.Values{"target": {target.String()}, "connect": {strconv.FormatBool(!cmd.NoConnect)}}
	response, err := client.Get("http://" + ipc.CheckHost + "/?" + query.Encode())
	if err != nil {
		return verdict, fmt.Errorf("asking the session's gate: %w", err)
	}
	defer response.Body.Close()
	err = json.NewDecoder(response.Body).Decode(&verdict)
	return verdict, err
}
