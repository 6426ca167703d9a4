package resolve

import (
	"cmp"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/cli/go-gh/v2/pkg/auth"

	"cplt/policy"
	"cplt/policy/config"
	"cplt/policy/defaults"
)

// credentials lists the session's rows: GitHub's, the agent's and the user's. It opens the way to their servers.
func (l *Layers) credentials(p *policy.Policy, flags config.File) error {
	providers, err := readProviders(p)
	if err != nil {
		return err
	}
	own := l.ownCredentials(p)
	for _, row := range providers.rows {
		// The user's row has the last word on a variable.
		row.Env = slices.DeleteFunc(slices.Clone(row.Env), func(name string) bool {
			return slices.ContainsFunc(own, func(c policy.Credential) bool { return c.Name == name })
		})
		row.Issuers = onCloudForges(p, row.Issuers)
		p.Credentials = append(p.Credentials, row)
		if !row.GitHub && providers.holdsSecret(row) {
			openServers(p, row)
		}
	}
	for _, row := range own {
		p.Credentials = append(p.Credentials, row)
		openServers(p, row)
	}
	if len(p.Net.Registries) > 0 {
		p.Credentials = append(p.Credentials, registryRows(p, l.Global, l.Inherited, l.Local, flags)...)
	}
	return nil
}

// registryRows returns the rows for allow.registries, given the layers that are the user's own.
func registryRows(p *policy.Policy, own ...config.File) []policy.Credential {
	row := func(name string, keep func(host string) bool) policy.Credential {
		c := policy.Credential{Name: name, Headers: defaults.RegistryHeaders}
		for _, host := range p.Net.Registries {
			if keep(host) {
				c.URLs = append(c.URLs, "https://"+host)
			}
		}
		return c
	}
	onGitHub := func(host string) bool {
		return slices.ContainsFunc(p.Guards.GH.Hosts, func(forge string) bool {
			return strings.HasSuffix("."+host, "."+forge)
		})
	}
	listedByUser := func(host string) bool {
		return slices.ContainsFunc(own, func(file config.File) bool {
			return slices.Contains(file.Values("allow.registries"), host)
		})
	}
	return []policy.Credential{
		row(defaults.ListedRegistries, func(string) bool { return true }),
		row(defaults.GitHubRegistries, onGitHub),
		row(defaults.OwnRegistries, listedByUser),
	}
}

// ownCredentials returns the [[credentials]] rows. Of two for one variable, the later counts.
func (l *Layers) ownCredentials(p *policy.Policy) (rows []policy.Credential) {
	for _, file := range []config.File{l.Global, l.Inherited, l.Local} {
		for _, text := range file.Values("credentials") {
			parsed, _ := config.ParseCredential(text)
			row := parsed.Credential()
			row.File, row.Line = file.Path, file.Lines[text]
			rows = slices.DeleteFunc(rows, func(earlier policy.Credential) bool { return earlier.Name == row.Name })
			if !slices.Contains(p.Env.Deny, row.Name) {
				rows = append(rows, row)
			}
		}
	}
	return rows
}

func onCloudForges(p *policy.Policy, urls []string) (expanded []string) {
	for _, url := range urls {
		for _, forge := range p.Guards.GH.Hosts {
			each := strings.ReplaceAll(url, defaults.Forge, forge)
			if !auth.IsEnterprise(forge) && !slices.Contains(expanded, each) {
				expanded = append(expanded, each)
			}
		}
	}
	return expanded
}

func openServers(p *policy.Policy, row policy.Credential) {
	for _, address := range slices.Concat(row.URLs, row.Issuers) {
		parsed, _ := url.Parse(address)
		server := net.JoinHostPort(parsed.Hostname(), cmp.Or(parsed.Port(), usualPort[parsed.Scheme]))
		if !slices.Contains(p.Net.Servers, server) {
			p.Net.Servers = append(p.Net.Servers, server)
		}
		if _, port, _ := net.SplitHostPort(server); isLoopbackURL(address) {
			p.Net.Localhost = append(p.Net.Localhost, ports([]string{port})...)
		}
	}
}

var usualPort = map[string]string{"http": "80", "https": "443"}

// getenv is os.Getenv less deny.env.
func getenv(p *policy.Policy, name string) string {
	if slices.Contains(p.Env.Deny, name) {
		return ""
	}
	return os.Getenv(name)
}
