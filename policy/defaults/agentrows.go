package defaults

import (
	"slices"
	"strings"

	"cplt/policy"
)

// Shell is the agent behind cplt exec.
const Shell = "shell"

// Agents lists the built-in rows in the order of detection. No code outside this file tests for one's name.
var Agents = []policy.AgentRow{copilot, openCode, antigravity, claude, codex, gemini, pi, goose, dsh, {Name: Shell}}

type (
	folder = policy.AgentFolder
	file   = policy.AgentFile
)

var copilotHosts = []string{
	"githubcopilot.com", "api.github.com", "github.com", "copilot-proxy.githubusercontent.com",
	"actions.githubusercontent.com", "default.exp2.cds.s9ch.io",
}

// withGitHub adds the hosts that a push and a pull request need.
func withGitHub(hosts ...string) []string { return append(hosts, "api.github.com", "github.com") }

// sharedSkills are read by most agents.
var sharedSkills = folder{Path: "~/.agents", Optional: true, Settings: []string{"*"}}

// Copilot has kept these in either of its files, and in two spellings.
var (
	copilotSaved = []string{
		"/model", "/effortLevel", "/reasoningEffort", "/reasoning_effort",
		"/theme", "/banner", "/beep", "/screenReader",
		"/renderMarkdown", "/firstLaunchAt",
	}
	copilotNoted = []string{"/hooks", "/statusLine", "/enabledPlugins", "/installedPlugins", "/mcpServers"}
)

var copilot = policy.AgentRow{
	Name: "copilot", Binaries: []string{"copilot"},
	Install: "npm install -g @github/copilot", Detect: true, Aliased: true,
	Hosts: copilotHosts, Credentials: []string{"copilot", "copilot-provider"},
	Folders: []folder{sharedSkills, {
		Path: "${COPILOT_HOME:-~/.copilot}", Variable: "COPILOT_HOME",
		Settings: []string{"*.md", "instructions", "hooks", "extensions", "skills", "agents", "lsp-config.json"},
		Seeds:    []string{"installed-plugins"},
		Files: []file{
			{
				Name: "config.json", Saved: copilotSaved, Noted: copilotNoted,
				Identity: []string{"/loggedInUsers", "/lastLoggedInUser", "/logged_in_users", "/last_logged_in_user"},
				Tokens:   []string{"/authTokens", "/copilotTokens", "/copilot_tokens"},
			},
			{Name: "settings.json", Saved: copilotSaved, Noted: copilotNoted},
			{Name: "mcp-config.json", Noted: []string{"/mcpServers"}},
			{Name: "permissions-config.json", ByProject: []string{"/locations"}},
		},
		Conversations: policy.Conversations{
			Path: "session-state/*", Key: "/cwd",
			Files: []string{
				"workspace.yaml", "events.jsonl", "session.db", "*.md", "checkpoints/**", "files/**", "research/**",
			},
			Masked: []string{
				"session.permissions_changed", "permission.requested",
				"permission.completed", "session.schedule_created",
			},
		},
	}},
	PassEnv: []string{"COPILOT_"},
	SetEnv:  []string{"COPILOT_CLI_SANDBOX_SUPPORT_OVERRIDE=unsupported"},
	Args:    []string{"--no-auto-update"},
	Resume: policy.Resume{
		Pick: []string{"--resume"}, ByID: []string{"--resume={}"}, Continue: []string{"--continue"},
		Name: []string{"--name", "{}"}, Remote: []string{"--remote"},
	},
	InstructionDirs: "COPILOT_CUSTOM_INSTRUCTIONS_DIRS",
	KeychainToken:   map[string]string{"COPILOT_GITHUB_TOKEN": "copilot-cli"},
}

// openCodeConfig describes each of the folders that OpenCode loads settings from.
func openCodeConfig(f folder) folder {
	f.Settings = []string{
		"*.md", "agent", "agents", "command", "commands", "mode", "modes", "plugin", "plugins", "skill", "skills",
		"tool", "tools", "themes", "prompts",
	}
	f.Seeds = []string{"package.json", "package-lock.json", "bun.lock", "node_modules"}
	for _, name := range []string{"opencode.json", "opencode.jsonc", "config.json", "tui.json", "cli.json"} {
		f.Files = append(f.Files, file{
			Name: name, Saved: []string{"/theme", "/theme/name"}, Noted: []string{"/mcp", "/plugin", "/plugins"},
		})
	}
	return f
}

// openCodeWith returns what both versions share, with the folders of one.
func openCodeWith(folders ...folder) policy.AgentRow {
	return policy.AgentRow{
		Name: "opencode", Binaries: []string{"opencode"},
		Install: "npm install -g @opencode/cli", Detect: true, Aliased: true,
		Hosts: slices.Concat([]string{"opencode.ai", "models.dev"}, copilotHosts), Credentials: anyProvider,
		Folders: append(folders, sharedSkills,
			folder{Path: "~/.claude", Optional: true, Settings: []string{"CLAUDE.md", "skills"}},
			// The host's also says where its daemon is, and how to log in to it.
			folder{Path: "$XDG_STATE_HOME/opencode", Seeds: []string{"model.json", "kv.json"}},
		),
		Reads: []string{"$OPENCODE_CONFIG"}, PassEnv: []string{"OPENCODE_"},
		Resume: policy.Resume{
			Pick: []string{"--continue"}, ByID: []string{"--session", "{}"}, Continue: []string{"--continue"},
		},
		InlineConfig: "OPENCODE_CONFIG_CONTENT",
	}
}

// openCodeLogin puts gh's login in the sandbox's database, once. The host's database stays outside, and
// with a token from a variable OpenCode does not ask which models the account has. A login made inside wins.
const openCodeLogin = `
mark=${XDG_DATA_HOME:-$HOME/.local/share}/opencode/cplt-login-$1
test -e "$mark" && exit
test "$1" = github.com || where=',"metadata":{"enterpriseUrl":"'$1'","apiEndpoint":"https://copilot-api.'$1'"}'
login='{"type":"oauth","methodID":"device","refresh":"'$2'","access":"'$2'","expires":0'$where'}'
echo '[{"id":"cred_'$1'","integrationID":"github-copilot","label":"gh","active":false,"value":'$login'}]' |
	"$3" auth import "${CPLT_JOIN:---standalone}" >/dev/null 2>&1 && : >"$mark"`

var openCode = func() policy.AgentRow {
	row := openCodeWith(
		openCodeConfig(folder{
			Path: "${OPENCODE_CONFIG_DIR:-$XDG_CONFIG_HOME/opencode}", Variable: "OPENCODE_CONFIG_DIR",
			// Its tools then run in a child, not in a daemon.
			Written: map[string]string{"service.json": `{"disabled": true}`},
		}),
		folder{Path: "$XDG_DATA_HOME/opencode", Kept: true, Database: policy.Database{
			Name:    "opencode.db",
			Earlier: []string{"$XDG_DATA_HOME/opencode/cplt.db", "$CPLT_STATE/agents/opencode/cplt.db"},
		}},
	)
	// Version 1 has no daemon, keeps its logins in a file, and loads the default folder whichever other it is given.
	older := openCodeWith(
		openCodeConfig(folder{Path: "$XDG_CONFIG_HOME/opencode"}),
		openCodeConfig(folder{Path: "$OPENCODE_CONFIG_DIR", Variable: "OPENCODE_CONFIG_DIR", Optional: true}),
		openCodeConfig(folder{Path: "~/.opencode", Optional: true}),
		folder{
			Path: "$XDG_DATA_HOME/opencode", Kept: true,
			Files: []file{{Name: "auth.json", Login: true}}, Database: policy.Database{Name: "opencode.db"},
		},
	)
	row.Setup = openCodeLogin
	row.Server = policy.OwnServer{
		Serve: []string{"serve", "--port={}"}, Join: "--server=http://127.0.0.1:{}", Password: "OPENCODE_PASSWORD",
		Without: strings.Fields("--server --standalone acp debug mcp pair plugin serve service uninstall upgrade"),
	}
	row.Older, row.Marker = &older, "OPENCODE_AUTH_CONTENT"
	return row
}()

var antigravity = policy.AgentRow{
	Name: "antigravity", Aliases: []string{"agy", "agi"},
	Binaries: []string{"antigravity", "agy"}, Detect: true, Aliased: true,
	Hosts: []string{
		"generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com", "oauth2.googleapis.com",
		"accounts.google.com", "antigravity.google",
	},
	Folders: []folder{
		{Path: "~/.gemini/config", Seeds: []string{"*"}},
		{Path: "~/.gemini/antigravity-cli", Kept: true, Seeds: []string{"settings.json", "keybindings.json", "bin"}},
	},
	Resume: policy.Resume{
		Pick: []string{"--continue"}, ByID: []string{"--conversation", "{}"}, Continue: []string{"--continue"},
	},
}

var claude = policy.AgentRow{
	Name: "claude", Aliases: []string{"cc", "claude-code"}, Binaries: []string{"claude"},
	Install: "npm install -g @anthropic-ai/claude-code", Detect: true,
	Hosts: withGitHub("api.anthropic.com", "console.anthropic.com",
		"statsig.anthropic.com", "claude.ai", "platform.claude.com"),
	Credentials: []string{"anthropic"},
	Folders: []folder{{
		Path: "${CLAUDE_CONFIG_DIR:-~/.claude}", Variable: "CLAUDE_CONFIG_DIR",
		Settings: []string{
			"*.md", "*.sh", "rules", "skills", "commands", "agents", "hooks",
			"output-styles", "themes", "workflows", "keybindings.json",
		},
		Seeds: []string{
			"plugins/*.json", "plugins/cache", "plugins/marketplaces", "agent-memory", "projects/{dashed}/memory",
		},
		Files: []file{
			{
				Name: "settings.json", Saved: []string{"/model", "/effortLevel", "/theme", "/alwaysThinkingEnabled"},
				Noted: []string{
					"/hooks", "/statusLine", "/enabledPlugins", "/permissions",
					"/env", "/apiKeyHelper", "/disableAllHooks",
				},
				Off: []string{"/sandbox/enabled"},
			},
			{
				Name: ".claude.json", From: "${CLAUDE_CONFIG_DIR:-~}/.claude.json", Login: true,
				Saved:    []string{"/theme", "/editorMode", "/hasCompletedOnboarding"},
				Identity: []string{"/oauthAccount"}, Noted: []string{"/mcpServers", "/projects/*/mcpServers"},
				// The first holds the end of each key that the user has approved.
				Withheld: []string{"/customApiKeyResponses", "/githubRepoPaths"}, ByProject: []string{"/projects"},
			},
			{Name: ".credentials.json", Keychain: "Claude Code-credentials",
				Login: true, Withheld: []string{"/mcpOAuth"}},
		},
		Note: []string{"rules/cplt-sandbox.md"},
		Conversations: policy.Conversations{
			Path: "projects/{dashed}/*.jsonl", Key: "/cwd", Masked: []string{"permission-mode", "permissionMode"},
		},
	}},
	PassEnv: []string{"ANTHROPIC_", "CLAUDE_CODE_", "DISABLE_"},
	SetEnv:  []string{"CLAUDE_CODE_PLUGIN_PREFER_HTTPS=1"},        // Or each start tries SSH to GitHub, and is refused.
	Args:    []string{`--settings={"sandbox":{"enabled":false}}`}, // It beats a project's settings too.
	Resume: policy.Resume{
		Pick: []string{"--resume"}, ByID: []string{"--resume", "{}"},
		Continue: []string{"--continue"}, Name: []string{"--name", "{}"},
	},
}

// codexIndex asks Codex for its conversations, upon which it adds those that its index lacks.
// "resume --last" reads only the index. The named pipe keeps Codex's input open until grep ends.
//
//nolint:lll // Each message is one line.
const codexIndex = `dir=$(mktemp -d) && mkfifo "$dir/answered" && {
	echo '{"id":1,"method":"initialize","params":{"clientInfo":{"name":"cplt","version":"1"}}}'
	echo '{"method":"initialized"}'
	echo '{"id":2,"method":"thread/list","params":{"limit":100,"sortKey":"updated_at","sourceKinds":["cli","exec","vscode"]}}'
	cat
} < "$dir/answered" | "$3" app-server -c features.plugins=false 2>/dev/null | grep -q '"id":2[,}]' 3> "$dir/answered"
rm -r "$dir"`

var codex = policy.AgentRow{
	Name: "codex", Binaries: []string{"codex"}, Install: "npm install -g @openai/codex", Detect: true,
	Hosts: withGitHub("api.openai.com", "auth.openai.com", "chatgpt.com"), Credentials: []string{"openai"},
	Folders: []folder{sharedSkills, {
		Path: "${CODEX_HOME:-~/.codex}", Variable: "CODEX_HOME",
		Settings: []string{"*.md", "*.config.toml", "skills", "prompts", "agents", "hooks", "hooks.json", "themes"},
		Seeds:    []string{"rules", "plugins/cache"},
		Files: []file{
			{
				Name: "config.toml", Saved: []string{"/model", "/model_reasoning_effort", "/personality"},
				Noted:     []string{"/mcp_servers", "/hooks", "/notify", "/model_providers"},
				ByProject: []string{"/projects"},
			},
			{Name: "auth.json", Login: true, Identity: []string{"/auth_mode", "/last_refresh"}},
			{Name: ".env"},
		},
		Note: []string{"AGENTS.override.md", "AGENTS.md"},
		Conversations: policy.Conversations{
			Path: "sessions/*/*/*/*.jsonl", Key: "/payload/cwd", Index: codexIndex,
			Masked: []string{
				"turn_context", "thread_settings_applied", "approval_policy", "approvals_reviewer", "sandbox_policy",
				"permission_profile", "runtime_workspace_roots",
			},
		},
	}},
	Setup: `rm "$CODEX_HOME/` + policy.Unindexed + `" 2>/dev/null || exit 0` + "\n" + codexIndex,
	Args:  []string{"--config=sandbox_mode=danger-full-access"},
	Rewrite: map[string]string{
		"workspace-write": "danger-full-access", "--sandbox=workspace-write": "--sandbox=danger-full-access",
	},
	Resume: policy.Resume{
		Pick: []string{"resume"}, ByID: []string{"resume", "{}"}, Continue: []string{"resume", "--last"},
	},
}

var gemini = policy.AgentRow{
	Name: "gemini", Aliases: []string{"gemini-cli"}, Binaries: []string{"gemini"},
	Install: "npm install -g @google/gemini-cli", Detect: true,
	Hosts: withGitHub("generativelanguage.googleapis.com",
		"cloudcode-pa.googleapis.com", "oauth2.googleapis.com"),
	Credentials: []string{"google"},
	Folders: []folder{sharedSkills, {
		Path: "${GEMINI_CLI_HOME:-~}/.gemini", Variable: "GEMINI_CLI_HOME",
		Settings: []string{"*.md", "commands", "skills", "agents", "hooks", "keybindings.json"},
		Seeds:    []string{"extensions", "policies", "trusted_hooks.json"},
		Files: []file{
			{
				Name: "settings.json", Saved: []string{"/model/name", "/ui/theme", "/general/vimMode"},
				Identity: []string{"/security/auth/selectedType"}, Noted: []string{"/hooks", "/mcpServers", "/tools"},
				Off: []string{"/tools/sandbox", "/security/toolSandboxing"},
			},
			{Name: "oauth_creds.json", Login: true},
			{Name: "google_accounts.json", Identity: []string{"/active", "/old"}},
			{Name: "trustedFolders.json"},
			{Name: "projects.json"}, // Whole, so that a new project takes a name that the host has free.
			{Name: ".env"},
		},
		Note: []string{"AGENTS.md", "GEMINI.md"},
		Conversations: policy.Conversations{
			Path: "tmp/*", Files: []string{".project_root", "chats/**"}, Masked: []string{"directories"},
		},
	}},
	PassEnv: []string{"GEMINI_", "GOOGLE_CLOUD_PROJECT", "GOOGLE_GENAI_"},
	SetEnv: []string{
		"SANDBOX=cplt",        // It then starts none of its own.
		"GIT_SSH_COMMAND=ssh", // Its shell tool empties core.sshCommand.
	},
	DropsGitHelpers: true,
	Resume: policy.Resume{
		Pick: []string{"--resume=latest"}, ByID: []string{"--resume={}"}, Continue: []string{"--resume=latest"},
	},
}

var pi = policy.AgentRow{
	Name: "pi", Binaries: []string{"pi"}, Install: "npm install -g @earendil-works/pi-coding-agent", Detect: true,
	Hosts: slices.Concat([]string{
		"api.anthropic.com", "platform.claude.com", "api.openai.com", "auth.openai.com", "chatgpt.com", "pi.dev",
	}, copilotHosts),
	Credentials: anyProvider,
	Folders: []folder{sharedSkills, {
		Path: "${PI_CODING_AGENT_DIR:-~/.pi/agent}", Variable: "PI_CODING_AGENT_DIR",
		Settings: []string{"*.md", "extensions", "skills", "prompts", "themes", "keybindings.json"},
		Seeds:    []string{"bin", "npm", "git"},
		Files: []file{
			{
				Name:  "settings.json",
				Saved: []string{"/defaultProvider", "/defaultModel", "/defaultThinkingLevel", "/theme"},
				Noted: []string{"/packages", "/extensions", "/skills", "/shellPath", "/shellCommandPrefix"},
				Shell: "/shellPath",
			},
			{Name: "models.json", Noted: []string{"/providers"}},
			{Name: "mcp.json", Noted: []string{"/mcpServers"}},
			{Name: "auth.json", Login: true},
		},
		Note:          []string{"APPEND_SYSTEM.md"},
		Conversations: policy.Conversations{Path: "sessions/-{flat}--/*.jsonl", Key: "/cwd"},
	}},
	PassEnv: []string{"PI_"},
	Resume: policy.Resume{
		Pick: []string{"--resume"}, ByID: []string{"--session", "{}"}, Continue: []string{"--continue"},
	},
}

var goose = policy.AgentRow{
	Name: "goose", Binaries: []string{"goose"},
	Folders: []folder{
		sharedSkills,
		{Path: "$XDG_CONFIG_HOME/goose", Seeds: []string{"*"}, Note: []string{".goosehints"}},
		{Path: "$XDG_DATA_HOME/goose", Kept: true},
		{Path: "$XDG_STATE_HOME/goose"},
	},
	Resume: policy.Resume{
		Pick: []string{"session", "--resume"}, ByID: []string{"session", "--resume", "--session-id", "{}"},
		Continue: []string{"session", "--resume"}, Name: []string{"session", "--name", "{}"},
	},
}

var dsh = policy.AgentRow{
	Name: "dsh", Aliases: []string{"deepseek", "deepseek-harness"},
	Binaries: []string{"dsh"}, Credentials: []string{"deepseek"},
	Folders: []folder{{
		Path: "${DSH_HOME:-~/.dsh}", Variable: "DSH_HOME", Kept: true,
		Seeds: []string{"*.md", "*.yml", "*.yaml", "skills"},
		Files: []file{{Name: ".env"}}, Note: []string{"AGENTS.md"},
	}},
}
