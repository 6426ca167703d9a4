package main

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"cplt/policy"
	"cplt/policy/defaults"
	"cplt/policy/resolve"
	"cplt/policy/symlinks"
	"cplt/sandbox/selftest"
)

// selfTest launches cplt in a made-up home, where the same command runs the probes.
func (c *cli) selfTest() error {
	if resolve.InSession() {
		if os.Getenv("BROKERED") == "" {
			return usagef("the self-test starts sandboxes of its own: run it from a terminal outside")
		}
		return selftest.Inside()
	}
	fmt.Printf("cplt %s, %s\n%s\n", version(), runtime.GOARCH, strings.Join(selftest.Facts(), "\n"))
	agent, err := defaults.FindAgent(strings.Join(c.flags.Values("sandbox.agent"), ""))
	if err == nil && agent.Path != "" {
		fmt.Printf("Agent: %s, at %s\n", agent.Name, selftest.Anonymous(symlinks.Of(agent.Path).Path))
	}
	fmt.Println()
	flags := slices.DeleteFunc(slices.Clone(os.Args[1:]), func(arg string) bool {
		return arg == "doctor" || arg == "--self-test"
	})
	if !selftest.Run(os.Stdout, policy.Isolation(strings.Join(c.flags.Values("sandbox.isolation"), "")), agent, flags) {
		fmt.Println("\nThe self-test failed. Paste all of this into a bug report.")
		return exitStatus(1)
	}
	fmt.Println("\nThe self-test passed. SECURITY.md describes each known limit.")
	return nil
}
