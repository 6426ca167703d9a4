package detect

import (
	"path/filepath"

	"cplt/policy/defaults"
)

// Machine is what a scan of the home folder needs to be told.
type Machine struct {
	Home       string
	Agents     []Tool // The installed agents, each with its path.
	SignsByGPG bool   // The user's git config signs commits with GPG.
}

// homeDetectors apply when one of their files, relative to the home folder, exists and passes their conditions.
func homeDetectors(signsByGPG bool) []detector {
	gpg := Finding{Kind: Optional, Key: "sandbox.allow_gpg_signing", Value: "true", Why: "signs commits with GPG"}
	if signsByGPG {
		gpg.Kind = Proposal
	}
	// A token that is granted globally follows the user into every project.
	local := []Finding{warn("its tokens are withheld from the agent; in a project that needs one, run: " +
		"cplt config set --local allow.registries HOST")}
	return []detector{
		{tool: "Playwright", files: []string{".cache/ms-playwright"}}, // On Linux its browsers need no grant.
		{tool: "Playwright", files: []string{"Library/Caches/ms-playwright"}, finds: []Finding{
			{Key: keyCacheExec, Value: "ms-playwright", Why: "runs Playwright's browsers"},
		}},
		{tool: "GPG", files: []string{".gnupg"}, finds: []Finding{gpg}},
		{tool: "Gradle wrapper", files: []string{".gradle/wrapper/dists"}, finds: []Finding{
			warn("what Gradle needs belongs in each project's .cplt.toml: run cplt init there"),
		}},
		{tool: "Gradle registry", files: []string{".gradle/gradle.properties"},
			mentions: []string{"password", "token", "gpr.key", "repo", "nexus", "artifactory"}, finds: local},
		{tool: "Maven registry", files: []string{".m2/settings.xml"},
			mentions: []string{"<server>", "<mirror>", "<repository>"}, finds: local},
		{tool: "npm registry", files: []string{".npmrc"}, mentions: []string{"registry", "_auth"}, finds: local},
	}
}

// Scan finds the settings that belong in the user's own config.
func (m Machine) Scan() *Result {
	var result Result
	for _, d := range homeDetectors(m.SignsByGPG) {
		for _, name := range d.files {
			// The home folder is the user's own, and dotfiles are often symlinks.
			target, err := filepath.EvalSymlinks(filepath.Join(m.Home, name))
			if err != nil {
				continue
			}
			text, _ := readText(target)
			if ok, _ := d.recognises(newFile(m.Home, name, text)); ok {
				result.add(d.tool, "~/"+name, d.finds...)
			}
		}
	}
	for _, agent := range m.Agents {
		result.add(agent.Name, agent.File)
	}
	if len(m.Agents) == 1 && m.Agents[0].Name != defaults.Agents[0].Name {
		result.add("", m.Agents[0].File, Finding{
			Key: "sandbox.agent", Value: m.Agents[0].Name, Why: "the only agent installed",
		})
	}
	return &result
}
