package main

import (
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"cplt/sandbox/broker/githubtest"
)

// github starts a fake GitHub over $HUB, and logs the host side in to it. $GITHUB_LOG lists the requests.
func init() {
	scriptCommands["github"] = func(ts *testscript.TestScript, _ bool, _ []string) {
		server, err := githubtest.Start(ts.Getenv("HUB"))
		ts.Check(err)
		ts.Defer(server.Close)
		for _, pair := range server.Env() {
			name, value, _ := strings.Cut(pair, "=")
			ts.Setenv(name, value)
		}
	}
}
