package confine

import (
	"slices"
	"strings"

	"cplt/classify/files"
	"cplt/policy"
	"cplt/sandbox/seatbelt"
)

// beyondProfile closes a session's servers, and lets SQLite resolve a path one folder at a time.
const beyondProfile = `(deny network-bind network-inbound network-outbound)
(allow file-read-metadata (vnode-type DIRECTORY))
`

func confined(dirs policy.Dirs, grants []policy.Grant, command []string) (path string, args []string) {
	slices.SortStableFunc(grants, func(a, b policy.Grant) int { return strings.Compare(a.Path, b.Path) })
	profile := seatbelt.Profile(&policy.Policy{Dirs: dirs, Files: policy.Files{Grants: grants}}, files.PathStates{}, 0)
	return seatbelt.Program, append([]string{seatbelt.Program, "-p", profile + beyondProfile}, command...)
}
