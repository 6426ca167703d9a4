package defaults

import (
	"slices"

	"cplt/policy"
)

// GitHubCredential names the row that every session has.
const GitHubCredential = "github"

// The rows of the logins in build tools' files, which are for downloads from allow.registries.
const (
	ListedRegistries = "registries"        // For a login that the user's settings tie to one of them.
	GitHubRegistries = "GitHub's packages" // For a token of GitHub's.
	OwnRegistries    = "own registries"    // For any other: those that the user listed, and no repository.
)

// GitHubPackages is the domain of GitHub's registries.
const GitHubPackages = "pkg.github.com"

// RegistryHeaders are those in which registries take a login.
var RegistryHeaders = []string{"Authorization", "Private-Token", "Deploy-Token", "Job-Token", "X-Jfrog-Art-Api"}

// Forge, in a row's URL, stands for each host of GitHub's cloud in gh_guard.hosts.
const Forge = "{forge}"

// keyHeaders are those in which model providers take a key. A server could quote any other.
var keyHeaders = []string{"Authorization", "X-Api-Key", "X-Goog-Api-Key", "Api-Key"}

// listed is an entry of the auth.json that pi and OpenCode keep, by provider.
func listed(provider string) policy.Login {
	return policy.Login{Object: "/" + provider, Key: "key", Access: "access", Refresh: "refresh", Expires: "expires"}
}

// apiKey is the row of a provider that takes nothing but a key.
func apiKey(name, variable, url string) policy.Credential {
	return policy.Credential{
		Name: name, Env: []string{variable}, Logins: []policy.Login{listed(name)},
		URLs: []string{url}, Headers: keyHeaders,
	}
}

// Credentials are the built-in rows. An agent's row names those that it uses.
var Credentials = []policy.Credential{
	{Name: GitHubCredential, Env: []string{"GH_TOKEN", "GITHUB_TOKEN"}, GitHub: true},
	{
		Name: "copilot", Env: []string{"COPILOT_GITHUB_TOKEN"}, GitHub: true,
		Logins:  []policy.Login{listed("github-copilot")},
		Issuers: []string{"https://api." + Forge + "/copilot_internal/v2/token"},
	},
	{
		Name:    "copilot-provider",
		Env:     []string{"COPILOT_PROVIDER_API_KEY", "COPILOT_PROVIDER_BEARER_TOKEN"},
		BaseURL: []string{"COPILOT_PROVIDER_BASE_URL"},
		Headers: keyHeaders,
	},
	{
		Name: "anthropic",
		Env: []string{
			"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_OAUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN",
		},
		BaseURL: []string{"ANTHROPIC_BASE_URL"},
		Logins: []policy.Login{
			{Object: "/claudeAiOauth", Access: "accessToken", Refresh: "refreshToken", Expires: "expiresAt"},
			{Key: "primaryApiKey"},
			listed("anthropic"),
		},
		URLs:    []string{"https://api.anthropic.com"},
		Headers: keyHeaders,
		Closed: []string{
			"https://api.anthropic.com/v1/organizations",
			"https://api.anthropic.com/v1/sessions", // Work in Anthropic's cloud, with the user's GitHub login.
		},
		Issuers: []string{
			"https://platform.claude.com/v1/oauth/token",
			"https://console.anthropic.com/v1/oauth/token",
			"https://api.anthropic.com/api/oauth/claude_cli/create_api_key",
		},
	},
	{
		Name:    "openai",
		Env:     []string{"OPENAI_API_KEY", "CODEX_API_KEY"},
		BaseURL: []string{"OPENAI_BASE_URL"},
		Logins: []policy.Login{
			{Object: "/tokens", Access: "access_token", Refresh: "refresh_token", ID: "id_token"},
			{Key: "OPENAI_API_KEY"},
			listed("openai"),
			listed("openai-codex"),
		},
		URLs:    []string{"https://api.openai.com", "https://chatgpt.com/backend-api"},
		Headers: keyHeaders,
		Closed: []string{
			"https://api.openai.com/v1/organization",
			"https://api.openai.com/v1/realtime/client_secrets",
			"https://api.openai.com/v1/realtime/sessions",
			"https://chatgpt.com/backend-api/conversation",
			"https://chatgpt.com/backend-api/conversations",
			"https://chatgpt.com/backend-api/wham/tasks", // Work in OpenAI's cloud.
		},
		Issuers: []string{"https://auth.openai.com/oauth/token"},
	},
	{
		Name:    "google",
		Env:     []string{"GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"},
		BaseURL: []string{"GOOGLE_GEMINI_BASE_URL"},
		Logins: []policy.Login{
			{Access: "access_token", Refresh: "refresh_token", ID: "id_token", Expires: "expiry_date"},
			listed("google"),
		},
		// A login is good for all of Google Cloud, so the paths matter.
		URLs: []string{
			"https://generativelanguage.googleapis.com",
			"https://cloudcode-pa.googleapis.com",
			"https://oauth2.googleapis.com/tokeninfo",
			"https://www.googleapis.com/oauth2/v2/userinfo",
		},
		Headers: keyHeaders,
		Closed: []string{
			"https://generativelanguage.googleapis.com/v1alpha/auth_tokens",
			"https://generativelanguage.googleapis.com/v1beta/auth_tokens",
		},
		Issuers: []string{"https://oauth2.googleapis.com/token"},
		Client:  "681255809395-", // Gemini CLI.
	},
	{
		Name:    "openrouter",
		Env:     []string{"OPENROUTER_API_KEY"},
		BaseURL: []string{"OPENROUTER_BASE_URL"},
		Logins:  []policy.Login{listed("openrouter")},
		URLs:    []string{"https://openrouter.ai/api"},
		Headers: keyHeaders,
		Closed:  []string{"https://openrouter.ai/api/v1/keys", "https://openrouter.ai/api/v1/auth/keys"},
	},
	apiKey("cerebras", "CEREBRAS_API_KEY", "https://api.cerebras.ai"),
	apiKey("deepseek", "DEEPSEEK_API_KEY", "https://api.deepseek.com"),
	apiKey("groq", "GROQ_API_KEY", "https://api.groq.com"),
	apiKey("mistral", "MISTRAL_API_KEY", "https://api.mistral.ai"),
	apiKey("opencode", "OPENCODE_API_KEY", "https://opencode.ai/zen"),
	apiKey("xai", "XAI_API_KEY", "https://api.x.ai"),
}

// anyProvider names the rows of an agent that works with every provider.
var anyProvider = []string{
	"copilot", "anthropic", "openai", "google", "openrouter",
	"cerebras", "deepseek", "groq", "mistral", "opencode", "xai",
}

// CredentialNamed returns a built-in row.
func CredentialNamed(name string) (policy.Credential, bool) {
	i := slices.IndexFunc(Credentials, func(c policy.Credential) bool { return c.Name == name })
	if i < 0 {
		return policy.Credential{}, false
	}
	return Credentials[i], true
}

// OwnProvider is the row of a provider that the user has defined in an agent's settings.
func OwnProvider(name string) policy.Credential {
	return policy.Credential{Name: name, Logins: []policy.Login{listed(name)}, Headers: keyHeaders}
}

// ProviderTable is a table of model providers in an agent's settings. Its fields are JSON pointers into one entry.
type ProviderTable struct {
	Name    string
	BaseURL string
	Key     string // The key, or a reference to the variable that holds it.
}

// ProviderTables are those of Codex, pi and OpenCode.
var ProviderTables = []ProviderTable{
	{"model_providers", "/base_url", "/env_key"},
	{"providers", "/baseUrl", "/apiKey"},
	{"provider", "/options/baseURL", "/options/apiKey"},
}
