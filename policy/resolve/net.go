package resolve

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"cplt/policy"
	"cplt/policy/config"
	"cplt/policy/defaults"
)

func (l *Layers) net(p *policy.Policy, r Request) error {
	v := l.Values
	file := func(key string) string { return l.Absolute(v.Get(key)[0]) }
	port, _ := strconv.ParseUint(v.Text("proxy.port"), 10, 16)
	seconds, _ := strconv.Atoi(v.Text("proxy.timeout"))
	p.Net = policy.Net{
		ProxyVars:   v.On("proxy.enabled"),
		Forced:      v.On("proxy.forced"),
		Port:        uint16(port),
		Timeout:     time.Duration(seconds) * time.Second,
		Ports:       ports(v.List("allow.ports")),
		Localhost:   ports(v.List("allow.localhost")),
		Blocked:     defaults.Blocklist,
		BlockedFile: file("proxy.blocked_domains"),
		Private:     v.List("proxy.allow_private_domains"),
		Registries:  v.List("allow.registries"),
		LogFile:     file("proxy.log_file"),
		LogLevel:    v.Text("proxy.log_level"),
	}
	if p.Net.Forced && !p.Net.ProxyVars {
		return errors.New("proxy.forced is on and proxy.enabled is off. Add --with-proxy or --no-proxy-forced")
	}
	if p.Net.Forced && p.Allow.LocalhostAny {
		p.Allow.LocalhostAny = false
		l.warn("proxy.forced cancels sandbox.allow_localhost_any. " +
			"Name the ports of your own services in allow.localhost.")
	}
	p.Net.Allowed = slices.Concat(p.Agent.Row.Hosts, v.List("allow.domains"), defaults.WithRedirects(p.Net.Registries))
	if !r.AllowAllDomains {
		p.Net.AllowedFile = file("proxy.allowed_domains")
		p.Net.Allowlist = p.Net.AllowedFile != "" || v.On("proxy.default_allowlist")
		if v.On("proxy.default_allowlist") {
			hosts, err := l.RegistryHosts()
			p.Net.Allowed = defaults.WithRedirects(append(p.Net.Allowed, hosts...))
			if err != nil {
				l.warn("%v", err)
			}
		}
	}
	addDataResidency(p)
	if err := l.credentials(p, r.Flags); err != nil {
		return err
	}
	return l.upstream(&p.Net)
}

func ports(texts []string) []uint16 {
	var numbers []uint16
	for _, text := range texts {
		n, _ := strconv.ParseUint(text, 10, 16)
		numbers = append(numbers, uint16(n))
	}
	return numbers
}

func (l *Layers) upstream(n *policy.Net) error {
	text := cmp.Or(l.Values.Text("proxy.upstream"), os.Getenv("HTTPS_PROXY"), os.Getenv("https_proxy"))
	if text == "" {
		return nil
	}
	proxy, err := config.ProxyURL(text)
	if err != nil {
		return fmt.Errorf("cannot go through your HTTPS_PROXY: %w. Unset it, or set proxy.upstream", err)
	}
	n.Upstream = proxy.String()
	lists := append(l.Values.List("proxy.upstream_no_proxy"), os.Getenv("NO_PROXY"), os.Getenv("no_proxy"))
	direct := strings.Join(lists, ",")
	separates := func(r rune) bool { return r == ',' || r == ' ' }
	for host := range strings.FieldsFuncSeq(strings.ToLower(direct), separates) {
		if strings.Count(host, ":") == 1 {
			host, _, _ = strings.Cut(host, ":")
		}
		// A lone star names no host.
		host = strings.Trim(host, "*.")
		if host != "" && !slices.Contains(n.UpstreamNoProxy, host) {
			n.UpstreamNoProxy = append(n.UpstreamNoProxy, host)
		}
	}
	return nil
}
