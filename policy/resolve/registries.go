package resolve

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"cplt/policy"
	"cplt/policy/config"
	"cplt/policy/defaults"
	"cplt/policy/repo"
)

// packageTool is a program that knows which hosts the user's packages come from.
type packageTool struct {
	name      string
	args      []string
	variables []string // Those that can change its answer.
	files     []string // Likewise.
	addresses func(output []byte) []string
}

func (pl *Place) packageTools() []packageTool {
	userConfig, _ := os.UserConfigDir()
	npm := packageTool{
		name: "npm",
		args: []string{"config", "list", "--json", "--logs-max=0", "--no-update-notifier", "--cache=" + os.DevNull},
		files: []string{
			cmp.Or(os.Getenv("npm_config_userconfig"), os.Getenv("NPM_CONFIG_USERCONFIG"), pl.Dirs.Home+"/.npmrc"),
		},
		addresses: npmRegistries,
	}
	// Under `npm run`, these variables hold the project's settings.
	if os.Getenv("npm_lifecycle_event") == "" {
		npm.variables = []string{
			"npm_config_registry", "NPM_CONFIG_REGISTRY", "npm_config_userconfig", "NPM_CONFIG_USERCONFIG",
		}
	}
	return []packageTool{npm, {
		name: "go", args: []string{"env", "GOPROXY", "GOSUMDB"},
		variables: []string{"GOPROXY", "GOSUMDB", "GOENV", "XDG_CONFIG_HOME"},
		files:     []string{cmp.Or(os.Getenv("GOENV"), userConfig+"/go/env")},
		addresses: goProxies,
	}}
}

func npmRegistries(output []byte) []string {
	var settings map[string]json.RawMessage
	var addresses []string
	_ = json.Unmarshal(output, &settings)
	for name, raw := range settings {
		var address string
		if (name == "registry" || strings.HasSuffix(name, ":registry")) && json.Unmarshal(raw, &address) == nil {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

func goProxies(output []byte) []string {
	var addresses []string
	separates := func(r rune) bool { return strings.ContainsRune(",| \n", r) }
	for word := range strings.FieldsFuncSeq(string(output), separates) {
		if !strings.Contains(word, "://") {
			name, _, _ := strings.Cut(word, "+") // A checksum database may carry its key.
			word = "https://" + name
		}
		if !strings.HasSuffix(word, "//direct") && !strings.HasSuffix(word, "//off") {
			addresses = append(addresses, word)
		}
		if strings.HasSuffix(strings.TrimRight(word, "/"), ".golang.org") {
			addresses = append(addresses, "https://"+defaults.GoDownloads)
		}
	}
	return addresses
}

// RegistryHosts returns the package hosts of the default allowlist, those of
// the user's own npm and Go among them. With an error, some are missing.
func (pl *Place) RegistryHosts() ([]string, error) {
	tools := pl.packageTools()
	hosts, faults := make([][]string, len(tools)), make([]error, len(tools))
	var wait sync.WaitGroup
	for i, tool := range tools {
		wait.Go(func() { hosts[i], faults[i] = pl.hostsOf(tool) })
	}
	wait.Wait()
	all := slices.Concat(append(hosts, defaults.Registries)...)
	slices.Sort(all)
	return slices.Compact(all), errors.Join(faults...)
}

// hostsOf asks a tool, unless nothing that it reads has changed since the last time.
func (pl *Place) hostsOf(tool packageTool) ([]string, error) {
	path, err := repo.HostTool(tool.name, pl.Checkout.Root)
	if err != nil {
		return nil, nil // It is not installed, so nothing is fetched with it.
	}
	search := filepath.Dir(path) + ":/usr/bin:/bin"
	if node, err := repo.HostTool("node", pl.Checkout.Root); err == nil {
		search = filepath.Dir(node) + ":" + search
	}
	env := []string{"HOME=" + pl.Dirs.Home, "PATH=" + search, "GOTOOLCHAIN=local"}
	for _, name := range tool.variables {
		if value := os.Getenv(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	inputs := strings.Join(env, "\n")
	for _, file := range append(tool.files, path, filepath.Join(path, "../../etc/npmrc")) {
		if info, err := os.Stat(file); err == nil {
			inputs += fmt.Sprintln(file, info.Size(), info.ModTime().UnixNano())
		}
	}
	const format = "2" // Of what tool.addresses makes of the output.
	cache := filepath.Join(pl.Dirs.State, "registries", tool.name)
	stamp := config.Hash(format+inputs) + "\n"
	if kept, _ := os.ReadFile(cache); strings.HasPrefix(string(kept), stamp) {
		return strings.Fields(string(kept[len(stamp):])), nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, path, tool.args...)
	cmd.Dir, cmd.Env = "/", env // No project's settings reach the root folder.
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("`%s %s` failed (%w), so its registry is not on the allowlist. Add it to allow.domains",
			tool.name, strings.Join(tool.args, " "), err)
	}
	var hosts []string
	for _, address := range tool.addresses(output) {
		if parsed, err := url.Parse(address); err == nil && parsed.Hostname() != "" {
			hosts = append(hosts, strings.ToLower(parsed.Hostname()))
		}
	}
	// Without the cache, the next launch only asks again.
	_ = config.Update(cache, policy.LayerGlobal, func([]byte) ([]byte, error) {
		return []byte(stamp + strings.Join(hosts, "\n")), nil
	})
	return hosts, nil
}
