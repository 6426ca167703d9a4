package watch

import (
	"slices"

	"golang.org/x/sys/unix"

	"cplt/policy"
)

// pipes finds the named pipes and sockets in the trees that are granted for reading. A read-only mount does not stop
// a write to either, and Landlock's rules must leave room for later grants.
func (w *Watch) pipes() (findings []finding) {
	if !w.Can.Mounts || !slices.ContainsFunc(w.policy.Files.Grants, onlyReads) {
		return nil
	}
	for _, path := range w.found.hits {
		if isShutPipe(w.policy.Files, path) {
			findings = append(findings, finding{path: path, reason: denied})
		}
	}
	return findings
}

func onlyReads(grant policy.Grant) bool {
	return grant.Chosen() && grant.Dir && !grant.Writable() && !grant.Access.Has(policy.Connect)
}

func isShutPipe(grants policy.Files, path string) bool {
	return onlyReads(grants.GrantAt(path)) &&
		slices.Contains([]uint32{unix.S_IFIFO, unix.S_IFSOCK}, statOf(path).format)
}
