package main

import (
	"os"

	"cplt/classify"
	"cplt/classify/variables"
	"cplt/policy"
	"cplt/policy/defaults"
	"cplt/policy/environ"
	"cplt/policy/resolve"
)

type checkEnvCmd struct {
	Name string `arg:"" help:"The name of a variable. Its value is never printed."`
}

func (checkEnvCmd) Help() string {
	return "Examples:\n\n\tcplt check env PKG_CONFIG_PATH\n\tcplt check env NPM_TOKEN"
}

func (cmd *checkEnvCmd) Run(c *cli) error {
	p, err := c.checkPolicy()
	if err != nil {
		return err
	}
	return printVerdict(c, p, judgeVariable(p, cmd.Name))
}

func judgeVariable(p *policy.Policy, name string) classify.Verdict {
	value, isSet := os.LookupEnv(name)
	_, verdict := variables.FilterOf(p).Judge(name, value)
	own := environ.Get(defaults.Environment(p, nil, defaults.Places{Scratch: "/"}), name) != ""
	switch inside := resolve.InSession(); {
	case (own || inside && isSet && !verdict.Passes()) && verdict.Rule != "sandbox.pass_env":
		return classify.Verdict{
			Decision: classify.Allowed, Subject: name, Reason: "The session gives it a value of its own.",
		}
	case isSet || !verdict.Passes():
	case inside:
		verdict.Reason = "Its name passes, so it was not set at launch, or its value was a credential."
	default:
		verdict.Reason = "Its name passes, but it is not set in this shell."
	}
	return verdict
}
