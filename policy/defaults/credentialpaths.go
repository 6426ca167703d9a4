package defaults

import (
	"slices"

	"cplt/policy"
)

// HoldsCredentials reports whether a path is, or lies in, one of the places where credentials are kept.
func HoldsCredentials(p *policy.Policy, path string) bool {
	logins := agentLogins(p, func(string) bool { return true })
	return slices.ContainsFunc(slices.Concat(neverGranted, credentialDirs, privateFiles, logins),
		func(place string) bool {
			place = Expand(p, place)
			return place != "" && policy.Within(path, place)
		})
}
