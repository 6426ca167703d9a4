package broker

import (
	"encoding/xml"
	"fmt"
	"html"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"cplt/classify/host"
	"cplt/policy/agentfile"
	"cplt/policy/defaults"
	"cplt/policy/secret"
	"cplt/sandbox/broker/standin"
)

// buildFile is a build tool's file of logins. The tool picks the login, so each needs a stand-in of its own.
type buildFile struct {
	name    string
	conceal func(b *Broker, path, text string) string
	proxies string // Matches what would lead the tool past the gate.
}

var buildFiles = []buildFile{
	{"gradle.properties", concealGradle, `(?m)^[ \t]*systemProp\.https?\.(proxy|nonProxy).*\n?`},
	{"settings.xml", concealMaven, `(?s)<proxies>.*?</proxies>`},
	{"credentials.toml", concealCargo, ""},
	{"credentials", concealCargo, ""},
}

// buildVariables start the names of variables that hold such logins.
var buildVariables = []string{"ORG_GRADLE_PROJECT_", "UV_INDEX_", "CARGO_REGISTRIES_"}

// ConcealSettings swaps the credentials in one of the user's settings files. In a build
// tool's file of logins the stand-ins are good for downloads from allow.registries.
func (b *Broker) ConcealSettings(path string, content []byte) []byte {
	i := slices.IndexFunc(buildFiles, func(f buildFile) bool { return f.name == filepath.Base(path) })
	if i < 0 {
		return defaults.ConcealSetting(path, content)
	}
	file, text := buildFiles[i], string(content)
	if file.proxies != "" && strings.Contains(text, "prox") {
		text = regexp.MustCompile(file.proxies).ReplaceAllString(text, "")
	}
	if len(b.policy.Net.Registries) == 0 {
		return defaults.ConcealSetting(path, []byte(text))
	}
	return []byte(file.conceal(b, path, text))
}

// passBuildVariables gives the sandbox the variables that are the files' equals.
func (s *setup) passBuildVariables() {
	if len(s.policy.Net.Registries) == 0 {
		return
	}
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		starts := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
		if !slices.ContainsFunc(buildVariables, starts) ||
			s.logins.Getenv(name) == "" || standin.In(s.get(name)) != "" {
			continue
		}
		if value := s.logins.Getenv(name); secret.Name(name) {
			s.set(name, s.addLogin(name, value, ""))
		} else {
			s.set(name, s.concealLogins(name, value, strings.TrimSpace, nil))
		}
	}
}

func (b *Broker) concealLogins(source, text string, unescape func(string) string, servers map[string]string) string {
	count := 0
	return secret.Replace(text, secret.InSettings(text), func(span secret.Span, found string) string {
		if span.Form == secret.PrivateKey || span.Form == secret.Login {
			return secret.StandIn
		}
		count++
		value := unescape(found)
		return b.addLogin(fmt.Sprint(source, "#", count), value, serverFor(servers, value))
	})
}

// serverFor returns the server that a secret is for. It also finds a token that stands behind a scheme, as in
// "Bearer TOKEN".
func serverFor(servers map[string]string, value string) string {
	for known, url := range servers {
		if known == value || strings.HasSuffix(known, " "+value) {
			return url
		}
	}
	return ""
}

// addLogin returns the stand-in of a login for downloads, which goes no further than the user's settings point.
func (b *Broker) addLogin(slot, value, url string) string {
	login := standin.Secret{Value: value, Slot: slot, Row: defaults.OwnRegistries, Uses: forDownload}
	if server, ok := host.OfRemote(url); ok {
		login.Row, login.Host = defaults.ListedRegistries, server.Name
	} else if secret.IsGitHubToken(value) {
		login.Row = defaults.GitHubRegistries
	}
	return b.vault.Add(login)
}

// soleServers keeps the secrets that are for one server. Any other is for no server in particular.
type soleServers map[string]string

func (s soleServers) add(secret, url string) {
	earlier, known := s[secret]
	first, _ := host.OfRemote(earlier)
	if second, _ := host.OfRemote(url); known && first != second {
		url = ""
	}
	s[secret] = url
}

func unescapeProperty(value string) string {
	return regexp.MustCompile(`\\(u[0-9a-fA-F]{4}|.)`).ReplaceAllStringFunc(value, func(escape string) string {
		if text, err := strconv.Unquote(`"` + escape + `"`); err == nil && escape[1] == 'u' {
			return text
		}
		return escape[1:]
	})
}

// concealGradle gives a stand-in to each property that is concealed in any session,
// since a build may read a login under any name.
func concealGradle(b *Broker, path, text string) string {
	values := map[string]string{}
	property := regexp.MustCompile(`(?m)^\x{FEFF}?[ \t]*([^#!=:\s][^=:\s]*)[ \t]*[=: ][ \t]*(.*?)\r?$`)
	for _, match := range property.FindAllStringSubmatch(text, -1) {
		values[match[1]] = unescapeProperty(match[2])
	}
	var shown strings.Builder
	for line := range strings.Lines(string(defaults.ConcealSetting(path, []byte(text)))) {
		if name, ok := strings.CutSuffix(line, "="+secret.StandIn+"\n"); ok && values[name] != "" {
			line = name + "=" + b.addLogin(path+"#"+name, values[name], gradleServer(values, name)) + "\n"
		}
		shown.WriteString(line)
	}
	return shown.String()
}

// gradleServer finds the URL whose name starts as a login's does, as with nexusUrl and nexusPassword.
func gradleServer(values map[string]string, login string) string {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		stem, isURL := strings.CutSuffix(strings.ToLower(name), "url")
		stem = strings.TrimSuffix(stem, "context")
		if isURL && stem != "" && strings.HasPrefix(strings.ToLower(login), stem) {
			return values[name]
		}
	}
	return ""
}

// concealMaven ties a server's password to the mirror or repository that has its id.
func concealMaven(b *Broker, path, text string) string {
	type place struct {
		ID  string `xml:"id"`
		URL string `xml:"url"`
	}
	var settings struct {
		Servers []struct {
			ID       string `xml:"id"`
			Password string `xml:"password"`
		} `xml:"servers>server"`
		Mirrors      []place `xml:"mirrors>mirror"`
		Repositories []place `xml:"profiles>profile>repositories>repository"`
	}
	_ = xml.Unmarshal([]byte(text), &settings) // Maven reports a broken file itself.
	places, servers := slices.Concat(settings.Mirrors, settings.Repositories), soleServers{}
	for _, server := range settings.Servers {
		var url string
		if i := slices.IndexFunc(places, func(p place) bool { return p.ID == server.ID }); i >= 0 {
			url = strings.TrimSpace(places[i].URL)
		}
		servers.add(strings.TrimSpace(server.Password), url)
	}
	return b.concealLogins(path, text, html.UnescapeString, servers)
}

func concealCargo(b *Broker, path, text string) string {
	return b.concealLogins(path, text, strings.TrimSpace, cargoServers(b, text))
}

// cargoServers pairs a registry's token with its index in the user's config.
func cargoServers(b *Broker, text string) map[string]string {
	servers := soleServers{}
	tokens, err := agentfile.Parse(".toml", []byte(text))
	config, configErr := agentfile.Parse(".toml", []byte(b.logins.Settings("$CARGO_HOME/config.toml")))
	if err != nil || configErr != nil {
		return servers
	}
	servers.add(tokens.Text("/registry/token"), "https://crates.io")
	for _, name := range tokens.Members("/registries") {
		registry := agentfile.Pointer("/registries", name)
		index, sparse := strings.CutPrefix(config.Text(registry+"/index"), "sparse+")
		if !sparse { // A git index names another server for the downloads.
			index = ""
		}
		servers.add(tokens.Text(registry+"/token"), index)
	}
	return servers
}
