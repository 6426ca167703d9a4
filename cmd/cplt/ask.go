package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"cplt/policy/snapshot/ipc"
	"cplt/sandbox/live"
)

type askCmd struct {
	Key    string        `arg:"" help:"A config key, such as allow.read or allow.localhost."`
	Values []string      `arg:"" name:"value" help:"Its value."`
	Why    string        `required:"" placeholder:"TEXT" help:"What it is needed for. The user reads this."`
	Wait   time.Duration `default:"100s" help:"How long to wait for the answer, at most 10m."`
}

const (
	maxWait      = 10 * time.Minute
	pollInterval = 40 * time.Millisecond
)

func (askCmd) Help() string {
	return "This runs inside a session, and exits with 0 only if the user allows it.\n\n" +
		example("cplt ask allow.localhost 5432 --why 'the tests need Postgres'")
}

func (cmd askCmd) Run(*cli) error {
	session, inside := ipc.Locate()
	if !inside {
		return errors.New("cplt ask is for the agent, inside a session. From outside, use cplt allow")
	}
	if cmd.Wait < 0 || cmd.Wait > maxWait {
		return usagef("--wait takes from 0s to 10m")
	}
	grants, err := parseGrants(cmd.Key, cmd.Values)
	if err != nil {
		return err
	} else if len(grants) > 1 {
		return usagef("ask for one value at a time")
	}
	grant := grants[0]
	reply, err := session.Ask(ipc.Message{Op: ipc.Request, Words: []string{grant.Key, grant.Value, cmd.Why}})
	number, state, _ := strings.Cut(reply, " ")
	later := fmt.Sprintf("The operator can still run `cplt allow %s` outside. "+
		"Make a note of it, and go on with other work", number)
	switch {
	case err != nil:
		return fmt.Errorf("asking the session: %w", err)
	case number == "0":
		return errors.New(state)
	case state != ipc.Waiting:
		return fmt.Errorf("nobody can answer, since this session has no terminal. %s", later)
	}
	for deadline := time.Now().Add(cmd.Wait); ; time.Sleep(pollInterval) {
		reply, err := session.Ask(ipc.Message{Op: ipc.Answer, Words: []string{number}})
		switch answer := live.Answer(reply); {
		case err != nil:
			return fmt.Errorf("asking the session: %w", err)
		case answer == live.No:
			return fmt.Errorf("the user has not allowed %s in this session. Do not ask again", grant)
		case answer != "":
			fmt.Println(grant.Receipt(answer.Span()))
			return nil
		case time.Now().After(deadline):
			return fmt.Errorf("no answer came within %s. %s", cmd.Wait, later)
		}
	}
}
