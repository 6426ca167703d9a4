package headstart

import (
	"os"
	"slices"

	"cplt/policy"
	"cplt/sandbox/warden/spawn"
)

func init() {
	if os.Getenv(policy.WrappedVar) == "" && looksLikeExec(os.Args) {
		spawn.Ahead()
	}
}

// looksLikeExec guesses, since the parser is not set up yet. A wrong guess costs only time.
func looksLikeExec(argv []string) bool {
	if end := slices.Index(argv, "--"); end >= 0 {
		argv = argv[:end]
	}
	return slices.Contains(argv, "exec") && !slices.Contains(argv, "check")
}
