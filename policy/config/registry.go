package config

import "cplt/policy"

const (
	modes       = "block warn audit"
	machineWide = "it describes your machine, not one checkout."
	noFeeds     = "cplt downloads no lists. Save the list to a file and name it in proxy.blocked_domains"
	noMCPProxy  = "cplt runs no MCP proxy. Calls to GitHub's MCP server pass the broker like any other"
	reportsOnly = "cplt reports changes to agent and tool settings after the session"
)

// Keys is the registry, in the order that the manual lists it.
var Keys = []Key{
	{Name: "allow.read", Kind: Paths, Flag: "allow-read", Repo: "propose.allow.read", Help: "More files and folders to read."},
	{Name: "allow.write", Kind: Paths, Flag: "allow-write", Repo: "propose.allow.write", Help: "More files and folders to edit. Nothing in them can be run."},
	{Name: "allow.exec", Kind: Paths, Flag: "allow-exec", Help: "More programs to read and run. They may not lie in a writable tree.",
		Force: "*", Risk: "the agent can run whatever is there", NotRepo: "where programs are installed is true of your machine, not of the project."},
	{Name: "allow.socket", Kind: Paths, Flag: "allow-socket", Repo: "propose.allow.socket", Help: "Unix sockets of the host to connect to."},
	{Name: "allow.ports", Kind: Ports, Flag: "allow-port", Repo: "propose.allow.ports", Help: "More ports to reach on other hosts."},
	{Name: "allow.localhost", Kind: Ports, Flag: "allow-localhost", Repo: "propose.allow.localhost", Help: "Ports to reach on your own machine."},
	{Name: "allow.domains", Kind: Hosts, Flag: "allow-domain", Repo: "propose.allow.domains", Help: "More hosts for an allowlist that is on. It does not turn one on."},
	{Name: "allow.registries", Kind: Hosts, Flag: "allow-registry", Repo: "propose.allow.registries",
		Help: "Package registries whose downloads get your token, added outside the sandbox."},
	{Name: "credentials", Kind: Credentials,
		Help:    "Keys that are added to requests outside the sandbox, each as: env=NAME hosts=HOST methods=GET command=LINE.",
		NotRepo: "it says where your keys are sent and what runs outside the sandbox, which a repository cannot choose."},

	{Name: "deny.paths", Kind: Globs, Flag: "deny-path", Repo: "deny.paths", Help: "Files and folders to hide. This beats every grant."},
	{Name: "deny.env", Kind: Names, Flag: "deny-env", Repo: "deny.env", Help: "Variables to withhold. This beats sandbox.pass_env."},

	{Name: "sandbox.agent", Kind: Agent, Flag: "agent", Help: "The agent to run. Without it, the first that is installed."},
	{Name: "sandbox.preset", Kind: Choice, Choices: "strict standard permissive full-trust", Default: "standard", Flag: "preset",
		Help: "A set of defaults for other keys.", Force: "permissive full-trust", Risk: "it turns the guards off and opens localhost and install scripts",
		NotRepo: "composes multiple dangerous permissions (docker, tmp exec, ...). A repo must request individual keys so each can be reviewed and trusted."},
	{Name: "sandbox.repo_dirs", Kind: Paths, Flag: "repo-dir", Help: "More repositories to read, write, build and open pull requests in.",
		Only: policy.LayerLocal, OnlyWhy: "a list of repositories there would follow you into every session.",
		NotRepo: "naming other trees as project-grade roots is a path grant, and repo config cannot grant paths."},
	{Name: "repos", Kind: Repos, Repo: "propose.repos", Help: "Repositories, as owner/name, whose checkouts the project wants in the session.",
		Only: policy.LayerRepo, OnlyWhy: "it is how a project asks for repositories. `cplt link OWNER/NAME` adds one for you alone."},
	{Name: "sandbox.pass_env", Kind: Names, Flag: "pass-env", Repo: "propose.pass_env", Help: "More variables to pass in."},
	{Name: "sandbox.inherit_env", Kind: Switch, Default: "false", Flag: "inherit-env", Help: "Pass in the whole environment.",
		Force: "true", Risk: "the agent reads every secret in your environment"},
	{Name: "sandbox.allow_localhost_any", Kind: Switch, Default: "false", Flag: "allow-localhost-any", Off: "no-allow-localhost-any",
		Repo: "propose.allow_localhost_any", Help: "Reach every port on your own machine."},
	{Name: "sandbox.allow_own_ports", Kind: Switch, Default: "false", Repo: "propose.allow_own_ports",
		Help: "Reach servers that the agent starts on random ports. On macOS that opens every port of your machine. Linux needs nothing."},
	{Name: "sandbox.allow_env_files", Kind: Switch, Default: "false", Flag: "allow-env-files", Off: "no-allow-env-files",
		Repo: "propose.allow_env_files", Help: "Show .env files and private keys in the project."},
	{Name: "sandbox.allow_jvm_attach", Kind: Switch, Default: "false", Flag: "allow-jvm-attach",
		Repo: "propose.allow_jvm_attach", Help: "Let one JVM attach to another, as MockK and Mockito do. Only macOS needs this."},
	{Name: "sandbox.allow_msbuild", Kind: Switch, Default: "false", Flag: "allow-msbuild",
		Repo: "propose.allow_msbuild", Help: "Let MSBuild talk to its worker nodes. Only macOS needs this."},
	{Name: "sandbox.allow_docker", Kind: Switch, Default: "false", Flag: "allow-docker", Off: "no-allow-docker", Repo: "propose.allow_docker",
		Help: "Run containers of the session's own, through a filter.", Force: "true", Risk: "the agent can read your local images, and a flaw in the container runtime could let it out"},
	{Name: "sandbox.allow_lifecycle_scripts", Kind: Switch, Default: "false", Flag: "allow-lifecycle-scripts", Off: "no-allow-lifecycle-scripts",
		Repo: "propose.allow_lifecycle_scripts", Help: "Run the install scripts of npm packages.", Force: "true", Risk: "every dependency can run its own code in the sandbox"},
	{Name: "sandbox.allow_gpg_signing", Kind: Switch, Default: "false", Flag: "allow-gpg-signing", Repo: "propose.allow_gpg_signing",
		Help: "Sign commits through your GPG agent.", Force: "true", Risk: "the agent can sign anything as you"},
	{Name: "sandbox.allow_tmp_exec", Kind: Switch, Default: "false", Flag: "allow-tmp-exec", Off: "no-allow-tmp-exec", Repo: "propose.allow_tmp_exec",
		Help: "Run programs from the system's temp folders.", Force: "true", Risk: "the agent can run what it downloads there"},
	{Name: "sandbox.allow_browser", Kind: Switch, Default: "false", Flag: "allow-browser", Repo: "propose.allow_browser",
		Help: "Open your browser, for logins. On Linux, only at https addresses.", Force: "true", Risk: "what is opened runs outside the sandbox"},
	{Name: "sandbox.allow_build_credentials", Kind: Switch, Default: "false", Flag: "allow-build-credentials",
		Help: "Read ~/.npmrc, ~/.gradle/gradle.properties and ~/.m2/settings.xml.", Force: "true", Risk: "the agent reads every token in those files",
		NotRepo: "it opens every token in your build settings, not only those that the project needs."},
	{Name: "sandbox.allow_cache_exec", Kind: Words, Flag: "allow-cache-exec", Help: "Folders in your cache folder to run programs from, such as ms-playwright."},
	{Name: "sandbox.allow_cache_exec_any", Kind: Switch, Default: "false", Flag: "allow-cache-exec-any", Help: "Run programs from anywhere in your cache folder.",
		Force: "true", Risk: "the agent can run what it downloads there"},
	{Name: "sandbox.deny_clipboard", Kind: Switch, Default: "true", Flag: "deny-clipboard", Off: "allow-clipboard", Help: "Keep the clipboard from the agent. No effect on Linux, where it is out of reach."},
	{Name: "sandbox.isolation", Kind: Choice, Choices: "namespaces landlock", Default: "namespaces", Flag: "isolation", Help: "What confines the agent on Linux.",
		Force: "landlock", Risk: "without namespaces, cplt cannot hide files inside the project or give the agent a network of its own"},
	{Name: "sandbox.screen_key", Kind: Choice, Choices: "ctrl-] ctrl-^ ctrl-_ ctrl-b ctrl-g ctrl-o ctrl-q ctrl-t ctrl-x ctrl-y off",
		Default: "ctrl-]", Help: "The key that opens cplt's own screen during a session."},
	{Name: "sandbox.yes", Kind: Switch, Default: "false", Flag: "yes", Off: "no-yes", Help: "Do not ask before going ahead."},
	{Name: "sandbox.quiet", Kind: Switch, Default: "false", Flag: "quiet", Off: "no-quiet", Help: "Hide the summary and the report."},
	{Name: "sandbox.audit", Kind: Switch, Default: "true", Off: "no-audit", Help: "Report on the session when it ends.", Force: "false", Risk: "you are not told what the agent changed"},

	{Name: "proxy.enabled", Kind: Switch, Default: "true", Flag: "with-proxy", Off: "no-proxy", Help: "Set the proxy variables. Connections are judged either way.",
		Force: "false", Risk: "programs that need the proxy variables lose the network"},
	{Name: "proxy.forced", Kind: Switch, Default: "false", Flag: "proxy-forced", Off: "no-proxy-forced", Help: "Let nothing round the proxy. This cancels sandbox.allow_localhost_any.",
		Force: "false", Risk: "it undoes that part of the strict preset"},
	{Name: "proxy.default_allowlist", Kind: Switch, Default: "false", Flag: "default-allowlist", Help: "Reach only the agent's own hosts, package registries and allow.domains.",
		Force: "false", Risk: "it undoes that part of the strict preset"},
	{Name: "proxy.allowed_domains", Kind: FileName, Flag: "allowed-domains", Help: "A file of hosts, one a line. Only they, the agent's own hosts and allow.domains are reached."},
	{Name: "proxy.blocked_domains", Kind: FileName, Flag: "blocked-domains", Help: "A file of hosts to block, besides the built-in list."},
	{Name: "proxy.allow_private_domains", Kind: Networks, Flag: "allow-private-domain", Repo: "propose.proxy.allow_private_domains",
		Help: "Hosts that may resolve to a private address, and private addresses or subnets to reach."},
	{Name: "proxy.upstream", Kind: URL, Flag: "proxy-upstream", Help: "An http:// proxy to go through. Without it, your HTTPS_PROXY."},
	{Name: "proxy.upstream_no_proxy", Kind: Words, Flag: "proxy-upstream-no-proxy", Help: "Hosts to reach without that proxy, besides your NO_PROXY."},
	{Name: "proxy.port", Kind: Number, Default: "0", Flag: "proxy-port", Help: "The proxy's port. With 0, cplt picks one."},
	{Name: "proxy.timeout", Kind: Number, Default: "60", Flag: "proxy-timeout", Help: "Seconds to wait for a request's headers."},
	{Name: "proxy.log_file", Kind: FileName, Flag: "proxy-log", Help: "A file that gets a line for each connection."},
	{Name: "proxy.log_level", Kind: Choice, Choices: "none error blocked all", Default: "none", Flag: "proxy-log-level", Help: "Which connections to print on stderr."},

	{Name: "gh_guard.enabled", Kind: Switch, Default: "true", Flag: "gh-guard", Off: "no-gh-guard", Alias: "sandbox.gh_proxy", Repo: "propose.gh_guard",
		Help: "Judge gh commands and calls to GitHub's API.", Force: "false", Risk: "the agent can do on GitHub whatever you can"},
	{Name: "gh_guard.mode", Kind: Choice, Choices: modes, Default: "block", Help: "What the gh guard does with a forbidden command."},
	{Name: "gh_guard.scope_check", Kind: Switch, Default: "true", Help: "Allow writes only in the session's repositories.",
		Force: "false", Risk: "the agent can write to every repository that you can"},
	{Name: "gh_guard.unknown_command", Kind: Choice, Choices: "block allow", Default: "block", Help: "What to do with a gh command that cplt does not know.",
		Force: "allow", Risk: "extensions and new gh commands run unjudged"},
	{Name: "gh_guard.allow_api_write", Kind: Switch, Default: "false", Help: "Let gh api write in the session's repositories.",
		Force: "true", Risk: "the agent can change more than issues and pull requests"},
	{Name: "gh_guard.allow_pr_merge", Kind: Switch, Default: "false", Help: "Let the agent merge pull requests.", Force: "true", Risk: "the agent's work can reach the default branch"},
	{Name: "gh_guard.allow_run_rerun", Kind: Switch, Default: "false", Help: "Let the agent run a workflow again with gh run rerun.",
		Force: "true", Risk: "the agent can repeat any run, also one that deploys"},
	{Name: "gh_guard.allow_repos", Kind: Repos,
		Help: "More repositories, as owner/name, whose pull requests, issues and labels gh may change, such as a fork's upstream."},
	{Name: "gh_guard.hosts", Kind: Hosts, Default: "github.com", Help: "GitHub Enterprise hosts, besides github.com.", Only: policy.LayerGlobal, OnlyWhy: machineWide},

	{Name: "git_guard.enabled", Kind: Switch, Default: "true", Flag: "git-guard", Off: "no-git-guard", Alias: "sandbox.git_push_prevention", Repo: "propose.git_push_prevention",
		Help: "Judge git pushes.", Force: "false", Risk: "the agent can push wherever you can"},
	{Name: "git_guard.mode", Kind: Choice, Choices: modes, Default: "block", Help: "What the git guard does with a forbidden push."},
	{Name: "git_guard.prevent_push", Kind: Switch, Default: "true", Help: "Refuse pushes to protected branches.", Force: "false", Risk: "the agent can push to the default branch"},
	{Name: "git_guard.prevent_force_push", Kind: Switch, Default: "true", Help: "Refuse force pushes.", Force: "false", Risk: "the agent can overwrite pushed commits"},
	{Name: "git_guard.protect_default_branch_only", Kind: Switch, Default: "true", Help: "Protect only the default branch. With false, every push is refused."},
	{Name: "git_guard.allow_push", Kind: Rules, Help: "Pushes to allow all the same, each as: remote=NAME branches=GLOB force=true."},

	{Name: "npm_guard.enabled", Kind: Switch, Default: "true", Flag: "npm-guard", Off: "no-npm-guard", Help: "Judge npm, npx, pnpm and yarn commands.",
		Force: "false", Risk: "the agent can publish packages"},
	{Name: "npm_guard.mode", Kind: Choice, Choices: modes, Default: "block", Help: "What the npm guard does with a forbidden command."},
	{Name: "shell_guard.mode", Kind: Choice, Choices: modes + " off", Default: "audit", Help: "What to do with a risky command, such as rm -r or terraform apply."},
	{Name: "shell.skip", Kind: Words, Help: "Agents that --shell-setup leaves alone.", Only: policy.LayerGlobal, OnlyWhy: machineWide},

	{Name: "gh_guard.inject_token", Kind: Switch, Default: "false", Inert: "your token never enters the sandbox. The broker adds it to requests outside"},
	{Name: "gh_guard.block_auth_token", Kind: Switch, Default: "true", Inert: "inside, gh prints only a stand-in for your token"},
	{Name: "proxy.inject_github_token", Kind: Switch, Default: "true", Inert: "the broker always adds your token outside the sandbox"},
	{Name: "proxy.deny_dns", Kind: Switch, Default: "true", Inert: "cplt resolves names for the agent"},
	{Name: "proxy.netns", Kind: Switch, Default: "true", Inert: "sandbox.isolation decides whether the agent has a network of its own"},
	{Name: "proxy.subscriptions.refresh", Kind: Choice, Choices: "manual daily weekly", Default: "manual", Inert: noFeeds},
	{Name: "proxy.subscriptions.blocklists", Kind: Words, Inert: noFeeds},
	{Name: "sandbox.use_bubblewrap", Kind: Switch, Default: "true", Flag: "use-bubblewrap", Off: "no-bubblewrap", Inert: "cplt makes its own namespaces. See sandbox.isolation"},
	{Name: "sandbox.validate", Kind: Switch, Default: "true", Off: "no-validate", Inert: "a sandbox that cannot be enforced always stops the launch"},
	{Name: "sandbox.refuse_unenforced", Kind: Switch, Default: "true", Inert: "a sandbox that cannot be enforced always stops the launch"},
	{Name: "sandbox.refuse_invalid_repo_config", Kind: Switch, Default: "true", Inert: "a broken .cplt.toml always stops the launch"},
	{Name: "sandbox.scratch_dir", Kind: Switch, Default: "true", Flag: "scratch-dir", Off: "no-scratch-dir", Inert: "every session has a scratch folder"},
	{Name: "sandbox.brief", Kind: Switch, Default: "true", Flag: "brief", Off: "no-brief", Inert: "the agent always gets a note on what its sandbox allows"},
	{Name: "sandbox.agents_md", Kind: Switch, Default: "false", Flag: "agents-md", Off: "no-agents-md", Inert: "cplt writes nothing into the repository. The agent gets its note another way"},
	{Name: "sandbox.gradle_init", Kind: Switch, Default: "false", Repo: "propose.gradle_init", Inert: "cplt installs no Gradle init script"},
	{Name: "sandbox.allow_rootless_docker", Kind: Switch, Default: "false", Flag: "allow-rootless-docker", Off: "no-allow-rootless-docker", Repo: "propose.allow_rootless_docker",
		Inert: "use sandbox.allow_docker, or name the socket in allow.socket"},
	{Name: "sandbox.allow_git_worktrees", Kind: Switch, Default: "false", Inert: "the agent can add worktrees inside the project, and you can launch from any worktree"},
	{Name: "sandbox.worktree_walk_max_dirs", Kind: Number, Default: "100000", Inert: "cplt keeps no folder of worktrees"},
	{Name: "sandbox.deny_nested_git", Kind: Switch, Default: "false", Inert: "a repository that the agent makes is disarmed and reported"},
	{Name: "sandbox.keychain_substitute", Kind: Switch, Default: "true", Inert: "the agent gets a stand-in for your GitHub token"},
	{Name: "sandbox.github_mcp_proxy", Kind: Switch, Default: "true", Flag: "github-mcp-proxy", Off: "no-github-mcp-proxy", Inert: noMCPProxy},
	{Name: "sandbox.mcp_broker", Kind: Switch, Default: "false", Inert: "MCP servers run inside the sandbox"},
	{Name: "sandbox.allow_git_config_write", Kind: Switch, Default: "false", Inert: "cplt keeps branch tracking and new remotes, and reports other changes to git's config"},
	{Name: "sandbox.allow_copilot_host_persistence", Kind: Switch, Default: "false", Inert: "an agent's hooks, plugins and MCP servers never reach the host"},
	{Name: "sandbox.readonly_host_tool_paths", Kind: Switch, Default: "true", Inert: "the folders that your tools are installed in are always read-only"},
	{Name: "sandbox.deny_key_files_by_extension", Kind: Switch, Default: "true", Inert: "private keys in the project are hidden unless sandbox.allow_env_files is on"},
	{Name: "sandbox.refuse_cache_exec_links", Kind: Switch, Default: "false", Inert: "sandbox.allow_cache_exec has no stricter form"},
	{Name: "sandbox.protect_pnpm_config", Kind: Switch, Default: "false", Inert: "add the file to deny.paths to keep it from the agent"},
	{Name: "sandbox.skip_untrusted_opencode_config", Kind: Switch, Default: "false", Inert: reportsOnly},
	{Name: "sandbox.deny_copilot_dir_exec", Kind: Switch, Default: "false", Inert: "each agent's folders have fixed rules"},
	{Name: "sandbox.mask_missing_deny_paths", Kind: Switch, Default: "false", Inert: "cplt creates nothing in the project to mount on"},
	{Name: "sandbox.strip_otlp_vendor_auth", Kind: Switch, Default: "false", Inert: "add the variable to deny.env to keep it from the agent"},
}

// presetSettings returns the values that a preset gives other keys.
func presetSettings(name string) []Setting {
	var on, off []string
	switch name {
	case "strict":
		on, off = []string{"proxy.forced", "proxy.default_allowlist"}, []string{"git_guard.protect_default_branch_only"}
	case "full-trust":
		on = []string{"sandbox.allow_env_files", "sandbox.allow_docker"}
		fallthrough
	case "permissive":
		on = append(on, "sandbox.allow_localhost_any", "sandbox.allow_tmp_exec", "sandbox.allow_lifecycle_scripts")
		off = []string{"gh_guard.enabled", "git_guard.enabled", "npm_guard.enabled"}
	}
	var settings []Setting
	for _, key := range on {
		settings = append(settings, Setting{Key: named(key), Values: []string{"true"}})
	}
	for _, key := range off {
		settings = append(settings, Setting{Key: named(key), Values: []string{"false"}})
	}
	return settings
}
