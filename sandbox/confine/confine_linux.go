package confine

import (
	"cplt/policy"
	"cplt/sandbox/warden"
)

func confined(_ policy.Dirs, grants []policy.Grant, command []string) (path string, args []string) {
	rules := []warden.Rule{{Path: "/proc", Access: policy.Read}}
	for _, device := range policy.Devices {
		rules = append(rules, warden.Rule{Path: device, Access: policy.Read | policy.Write})
	}
	for _, grant := range grants {
		rules = append(rules, warden.Rule{Path: grant.Path, Access: grant.Access})
	}
	return warden.Helper(rules, command)
}
