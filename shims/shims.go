// Package shims is cplt under another program's name, inside the sandbox: it
// judges the call, reports it, and becomes the real program. Importing it is
// enough, for it runs from init and does not return.
package shims

import (
	"os"

	"cplt/policy/snapshot"
	"cplt/shims/early"
)

// A shim is given the call and ends the process.
type shim func(*early.Call)

func shimFor(tool string) shim {
	switch tool {
	case "ssh":
		return passThrough
	default:
		return passThrough
	}
}

func init() {
	call := early.Current
	if call == nil {
		return
	}
	if call.Dir == "" {
		early.Exit(1, "cplt: "+call.Tool+": "+snapshot.ErrNoSession.Error()+"\n")
	}
	shimFor(call.Tool)(call)
}

func passThrough(call *early.Call) { call.Exec(os.Environ()) }
