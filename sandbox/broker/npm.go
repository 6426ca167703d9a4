package broker

import (
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cplt/classify/npm"
	"cplt/policy"
	"cplt/policy/safefile"
)

// configureNPM tells npm, pnpm and yarn what the withheld ~/.npmrc would have: where packages live.
func (s *setup) configureNPM() error {
	s.fillTokenVariables()
	var npmrc []byte
	settings := s.logins.NPMRC()
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if key != "registry" && !strings.HasSuffix(key, ":registry") {
			continue
		}
		if address, err := url.Parse(settings[key]); err == nil && address.Host != "" {
			address.User = nil
			npmrc = fmt.Appendf(npmrc, "%s=%s\n", key, address)
		}
	}
	target, _ := filepath.EvalSymlinks(s.logins.NPMRCPath())
	if npmrc == nil || s.policy.Files.GrantAt(target).Access.Has(policy.Read) {
		return nil
	}
	s.set("NPM_CONFIG_USERCONFIG", s.inside("npmrc"))
	return os.WriteFile(filepath.Join(s.hostDir, "npmrc"), s.Conceal(npmrc), 0o644)
}

// fillTokenVariables sets the token variables that a project's .npmrc names to a stand-in, since yarn gives up on
// one that is not set.
func (s *setup) fillTokenVariables() {
	for _, r := range s.policy.Repos {
		for key, name := range projectNPMRC(r.Root).TokenVariables() {
			registry, _, _ := strings.Cut(strings.TrimPrefix(key, "//"), "/")
			listed := slices.Contains(s.policy.Net.Registries, registry)
			if listed && s.get(name) == "" && !slices.Contains(s.policy.Env.Deny, name) {
				s.set(name, s.own)
			}
		}
	}
}

func projectNPMRC(dir string) npm.RC {
	data, _ := safefile.Read(filepath.Join(dir, ".npmrc"), 1<<20) // Most projects have none.
	return npm.ParseRC(data)
}
