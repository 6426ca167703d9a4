package broker

import (
	"slices"
	"strings"
	"sync"

	"cplt/classify/host"
	"cplt/classify/ssh"
	"cplt/policy"
	"cplt/sandbox/broker/login"
)

type kind int

const (
	kindGitHub   kind = iota + 1 // git and logins; on GitHub Enterprise Server also the API.
	kindAPI                      // REST and GraphQL.
	kindContent                  // Raw files.
	kindCopilot                  // Inference and MCP.
	kindForge                    // git on any other server.
	kindRegistry                 // Packages.
)

// site is a host that the broker answers for.
type site struct {
	kind   kind
	scheme string
	forge  string // The host whose login applies here.
	guest  bool   // Known only from a secret in a config file, so the user's login is not used.
}

const (
	copilotDomain  = "githubcopilot.com"
	packagesDomain = "pkg.github.com"
	githubNPM      = "npm." + packagesDomain
)

// sites is fixed once the authority has been made for it.
type sites struct {
	mu      sync.RWMutex
	known   map[host.Target]site
	copilot bool
	fixed   bool
}

func (s *sites) fill(p *policy.Policy) {
	s.known = map[host.Target]site{}
	add := func(k kind, forge string, names ...string) {
		for _, name := range names {
			if t, err := host.Parse(name, 443); err == nil {
				s.add(t, site{kind: k, scheme: "https", forge: forge})
			}
		}
	}
	for _, forge := range p.Guards.GH.Hosts {
		add(kindGitHub, forge, forge)
		if login.Cloud(forge) {
			add(kindAPI, forge, "api."+forge, "uploads."+forge)
			add(kindCopilot, forge, "copilot-api."+forge)
		}
		if forge == "github.com" {
			add(kindGitHub, forge, "gist.github.com")
			add(kindContent, forge, "raw.githubusercontent.com")
			add(kindRegistry, forge, githubNPM, "maven."+packagesDomain, "nuget."+packagesDomain, "rubygems."+packagesDomain)
			s.copilot = true
		}
	}
	for _, remote := range ssh.Trusted(p) {
		for _, address := range []string{remote.URL, remote.PushURL} {
			if t, ok := host.OfRemote(address); ok {
				scheme, _, _ := strings.Cut(strings.ToLower(address), ":")
				forge := site{kind: kindForge, scheme: scheme, forge: t.Name}
				if slices.Contains(p.Guards.GH.Hosts, t.Name) {
					forge.kind = kindGitHub
				}
				// GitHub's own token never travels unencrypted.
				if scheme == "https" || !login.Cloud(t.Name) {
					s.add(t, forge)
				}
			}
		}
	}
	for _, name := range p.Net.Registries {
		add(kindRegistry, name, name)
	}
}

func (s *sites) add(t host.Target, added site) {
	s.mu.Lock()
	defer s.mu.Unlock()
	const maxWithGuests = 100 // Each host lengthens the authority's certificate.
	if _, known := s.known[t]; !known && !s.fixed && (!added.guest || !t.Loopback() && len(s.known) < maxWithGuests) {
		s.known[t] = added
	}
}

func (s *sites) addGuest(scheme string, t host.Target) {
	s.add(t, site{kind: kindForge, scheme: scheme, forge: t.Name, guest: true})
}

func (s *sites) find(t host.Target) (site, bool) {
	if s.copilot && t.Port == 443 && strings.HasPrefix(t.Name, "api.") && strings.HasSuffix(t.Name, "."+copilotDomain) {
		return site{kind: kindCopilot, scheme: "https", forge: "github.com"}, true
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	found, ok := s.known[t]
	return found, ok
}

// fix ends the list. It returns the domains to certify, and the origins that speak git.
func (s *sites) fix() (domains, forges []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fixed = true
	if s.copilot {
		domains = []string{copilotDomain}
	}
	for t, site := range s.known {
		domains = append(domains, t.Name)
		if site.kind == kindGitHub || site.kind == kindForge && !site.guest {
			forges = append(forges, origin(site.scheme, t))
		}
	}
	slices.Sort(domains)
	slices.Sort(forges)
	return slices.Compact(domains), forges
}

// origin spells a target as in a URL.
func origin(scheme string, t host.Target) string {
	usual := ":443"
	if scheme == "http" {
		usual = ":80"
	}
	return scheme + "://" + strings.TrimSuffix(t.String(), usual)
}
