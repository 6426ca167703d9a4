// Package shims is cplt under another program's name, inside the sandbox: it
// judges the call, reports it, and becomes the real program. Importing it is
// enough, for it runs from init and does not return.
package shims

import (
	"slices"

	"cplt/classify/npm"
	"cplt/policy/snapshot"
	"cplt/policy/snapshot/ipc"
	"cplt/shims/early"
)

// A shim is given the call and ends the process.
type shim func(*early.Call)

func shimFor(tool string) shim {
	switch {
	case tool == "ssh":
		return sshShim
	case tool == "git":
		return gitShim
	case tool == "jj":
		return jjShim
	case tool == ipc.Opener:
		return openerShim
	case tool == "gh":
		return ghShim
	case npm.Manager(tool) != "":
		return npmShim
	case ipc.IsShell(tool):
		return shellShim
	case slices.Contains(ipc.CacheTools, tool):
		return passThrough
	default:
		return operationsShim
	}
}

func init() {
	call := early.Current
	if call == nil {
		return
	}
	if call.Dir == "" {
		fail(call, snapshot.ErrNoSession)
	}
	cloneCaches(call)
	shimFor(call.Tool)(call)
}

func fail(call *early.Call, err error) { early.Exit(1, "cplt: "+call.Tool+": "+err.Error()+"\n") }
