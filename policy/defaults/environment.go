package defaults

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"cplt/policy"
)

var quietTools = []string{
	"DISABLE_AUTOUPDATER", "DO_NOT_TRACK", "NEXT_TELEMETRY_DISABLED", "TURBO_TELEMETRY_DISABLED",
	"GATSBY_TELEMETRY_DISABLED", "CHECKPOINT_DISABLE", "OMO_DISABLE_POSTHOG", "DOTNET_CLI_DO_NOT_USE_MSBUILD_SERVER",
}

// Places are where a session keeps what its environment points at, as the agent sees them.
type Places struct {
	Folder, Scratch string
	Home            string // The folder that holds its home, as the host sees it.
	ProxyPort       uint16
}

// Path is the user's PATH behind the shims.
func Path(folder string) string {
	return folder + "/bin:" + os.Getenv("PATH")
}

type environment struct {
	policy *policy.Policy
	values map[string]string
}

// Environment returns the variables that the agent starts with: those that it inherits, and cplt's own.
// deny.env has no say over the latter, since a repository sets that list and must not switch the hardening off.
func Environment(p *policy.Policy, inherited []string, at Places) []string {
	e := environment{p, map[string]string{}}
	for _, pair := range inherited {
		name, value, _ := strings.Cut(pair, "=")
		e.values[name] = value
	}
	e.harden()
	e.redirect(at)
	e.useProxy(at.ProxyPort)
	for _, pair := range p.Agent.Row.SetEnv {
		name, value, _ := strings.Cut(pair, "=")
		e.set(Expand(p, value), name)
	}
	e.values["PATH"], e.values["PWD"] = Path(at.Folder), p.Dirs.Work
	e.values[policy.WrappedVar], e.values[policy.TrustLockedVar] = "1", "1"
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(e.values)) {
		pairs = append(pairs, name+"="+e.values[name])
	}
	if !p.Allow.GPGSigning {
		pairs = WithGitConfig(WithGitConfig(pairs, "commit.gpgsign", "false"), "tag.gpgsign", "false")
	}
	return withGitCryptLocked(p, pairs)
}

// WithGitConfig adds a setting to those that an environment gives git.
func WithGitConfig(env []string, key, value string) []string {
	count := 0
	env = slices.DeleteFunc(env, func(pair string) bool {
		number, found := strings.CutPrefix(pair, "GIT_CONFIG_COUNT=")
		if found {
			count, _ = strconv.Atoi(number)
		}
		return found
	})
	return append(env, fmt.Sprint("GIT_CONFIG_KEY_", count, "=", key),
		fmt.Sprint("GIT_CONFIG_VALUE_", count, "=", value), fmt.Sprint("GIT_CONFIG_COUNT=", count+1))
}

// set gives variables a value, except those that the user passes by name.
func (e environment) set(value string, names ...string) {
	for _, name := range names {
		if _, kept := e.values[name]; !kept || !slices.Contains(e.policy.Env.Pass, name) {
			e.values[name] = value
		}
	}
}

func (e environment) harden() {
	e.set("1", quietTools...)
	e.set("0", "GIT_TERMINAL_PROMPT")
	if !e.policy.Allow.LifecycleScripts {
		e.set("true", "npm_config_ignore_scripts", "pnpm_config_ignore_scripts")
		e.set("false", "YARN_ENABLE_SCRIPTS")
	}
	if !e.policy.RunsInstallScripts() {
		e.values["pnpm_config_ignore_scripts"] = "true" // From version 11 pnpm ignores npm's variables.
	}
	if options, ok := e.values["NODE_OPTIONS"]; ok {
		e.set(withoutPreloads(options), "NODE_OPTIONS")
	}
}

// withoutPreloads drops the options that load a script of the host's, which the sandbox may not see.
func withoutPreloads(options string) string {
	var kept []string
	for words := strings.Fields(options); len(words) > 0; words = words[1:] {
		switch name, _, hasValue := strings.Cut(words[0], "="); name {
		case "-r", "--require", "--import", "--loader", "--conditions",
			"--experimental-loader", "--experimental-policy":
			if !hasValue && len(words) > 1 {
				words = words[1:]
			}
		case "--experimental-vm-modules":
		default:
			kept = append(kept, words[0])
		}
	}
	return strings.Join(kept, " ")
}

// NodeProxyVariable has Node use the proxy variables. It slows each start of Node,
// so it is set only where a direct connection cannot reach the gate.
const NodeProxyVariable = "NODE_USE_ENV_PROXY"

// useProxy points programs at the gate.
func (e environment) useProxy(port uint16) {
	proxies := []string{"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"}
	for _, name := range append(proxies, "ALL_PROXY", "all_proxy") {
		delete(e.values, name)
	}
	if !e.policy.Net.ProxyVars {
		return
	}
	e.set(fmt.Sprint("http://127.0.0.1:", port), proxies...)
	if !e.policy.Can().OwnNetwork {
		e.set("1", NodeProxyVariable)
	}
	own := "localhost,127.0.0.1,::1,0.0.0.0"
	// Clients match these as suffixes, which is harmless only where a direct connection meets the gate too.
	if name, _ := os.Hostname(); e.policy.Can().OwnNetwork && name != "" && name != "localhost" {
		own += "," + name
	}
	e.values["NO_PROXY"], e.values["no_proxy"] = own, own
	for _, scheme := range []string{"http", "https"} {
		e.addJavaOptions("-D"+scheme+".proxyHost=127.0.0.1", fmt.Sprint("-D", scheme, ".proxyPort=", port))
	}
	e.addJavaOptions("-Dhttp.nonProxyHosts=localhost|*.localhost|127.*|[::1]|::1|0.0.0.0")
}

func (e environment) addJavaOptions(options ...string) {
	for _, option := range options {
		if strings.Contains(option, " ") {
			option = `"` + option + `"`
		}
		e.values["JAVA_TOOL_OPTIONS"] = strings.TrimSpace(e.values["JAVA_TOOL_OPTIONS"] + " " + option)
	}
}
