package toolsetup

import (
	"fmt"
	"strings"

	"cplt/policy"
	"cplt/policy/display"
)

// Note tells the agent what it would otherwise spend turns on finding out. It is in every prompt, so it is short.
func Note(p *policy.Policy) string {
	var out strings.Builder
	out.WriteString("# You run in the cplt sandbox\n\n")
	say := func(applies bool, text string) {
		if applies {
			fmt.Fprintln(&out, "-", text)
		}
	}
	var writable []string
	for _, grant := range p.Files.Grants {
		if grant.Chosen() && grant.Access.Has(policy.Write) {
			writable = append(writable, fmt.Sprintf("%q", display.Text(grant.Path)))
		}
	}
	git, gh := p.Guards.Git, p.Guards.GH
	guardsPushes := git.Mode == policy.Block && git.PreventPush
	say(true, "You can write in "+strings.Join(writable, ", ")+" and $TMPDIR.")
	say(true, "~ is the sandbox's own home, not the user's. "+
		"Tools can keep their state there, but do not leave work or edit dotfiles there: the user will not see it.")
	hides := !p.Allow.EnvFiles && p.Can().DenyReads
	say(hides, "Files such as .env and private keys are hidden.")
	say(hides && p.Can().Mounts, "A new .env file stays readable while its values are plainly harmless.")
	say(hides && !p.Can().Mounts, "A new .env file cannot be read back, so put examples in .env.example.")
	say(p.Can().OnlyGate && !p.Can().PrivateTemp && !p.Allow.TmpExec, "/tmp is closed.")
	say(true, "git and gh are logged in. Any token that you see is a stand-in that works only here.")
	say(p.Can().DenyWrites, "Git hooks and .cplt.toml are read-only.")
	say(guardsPushes && git.DefaultBranchOnly,
		"Pushes to the default branch are refused: push another branch and open a pull request.")
	say(guardsPushes && !git.DefaultBranchOnly, "Pushes are refused: commit, and leave the push to the user.")
	say(git.Mode == policy.Block && git.PreventForcePush, "Force pushes are refused.")
	say(gh.Mode == policy.Block && !gh.AllowPRMerge, "Merging a pull request is left to the user.")
	say(!p.Allow.LifecycleScripts, "The install scripts of npm packages do not run.")
	say(!p.Allow.Docker, "Docker is out of reach.")
	say(p.Allow.Docker, "Docker shows only this session's containers, and they end with it. "+
		"A bind mount is a copy, made when the container starts: "+
		"what it writes there does not come back, so use docker cp.")
	say(p.Net.Allowlist, "Only the hosts on an allowlist can be reached.")
	say(!p.Allow.LocalhostAny && len(p.Net.Localhost) == 0,
		"Services that run on the user's localhost are out of reach.")
	say(!p.Allow.LocalhostAny && len(p.Net.Localhost) > 0,
		fmt.Sprint("Of the services on the user's localhost, you reach only the ports ", p.Net.Localhost, "."))
	say(true, "When something is refused, `cplt check path PATH`, "+
		"`cplt check net HOST` or `cplt check exec COMMAND` says why. "+
		"Do not work around it: tell the user its number or its fix. They can lift it without a restart.")
	say(true, "To ask for what you need, run `cplt ask KEY VALUE --why TEXT`, "+
		"with a key such as allow.read, allow.write, "+
		"allow.localhost or allow.domains. It waits for the user's answer.")
	return out.String()
}
