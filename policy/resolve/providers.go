package resolve

import (
	"cmp"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"cplt/policy"
	"cplt/policy/agentfile"
	"cplt/policy/defaults"
	"cplt/policy/safefile"
	"cplt/policy/symlinks"
)

const maxAgentFile = 16 << 20

// providers are the agent's credential rows, as the user's environment and the agent's settings have them.
type providers struct {
	policy *policy.Policy
	rows   []policy.Credential
	files  []*agentfile.File // Its settings and logins.
	moved  map[string]bool   // By row.
}

func readProviders(p *policy.Policy) (*providers, error) {
	agent := p.Agent.Row
	ps := &providers{policy: p, moved: map[string]bool{}}
	for _, name := range append([]string{defaults.GitHubCredential}, agent.Credentials...) {
		row, ok := defaults.CredentialNamed(name)
		if !ok {
			return nil, fmt.Errorf("the agent %s names the credential %q, which is not built in. "+
				"Give its key a [[credentials]] row",
				agent.Name, name)
		}
		ps.rows = append(ps.rows, row)
		for _, variable := range row.BaseURL {
			ps.move(len(ps.rows)-1, getenv(p, variable), "")
		}
	}
	for _, path := range defaults.AgentFiles(p) {
		if file := ps.read(path); file != nil {
			ps.apply(path, file)
		}
	}
	// Where the broker cannot come between the agent and a local server, the key is the user's to pass.
	ps.rows = slices.DeleteFunc(ps.rows, func(row policy.Credential) bool {
		return !p.Can().OwnNetwork && slices.ContainsFunc(row.URLs, isLoopbackURL)
	})
	// A local server that takes no key is not the broker's business.
	for i, row := range ps.rows {
		if ps.moved[row.Name] && !ps.holdsSecret(row) {
			ps.rows[i].URLs = slices.DeleteFunc(row.URLs, isLoopbackURL)
		}
	}
	return ps, nil
}

// read returns nil for a file that is missing or broken. The agent reports the latter itself.
func (ps *providers) read(path string) *agentfile.File {
	content, err := safefile.Read(symlinks.Of(path).Path, maxAgentFile)
	if err != nil {
		return nil
	}
	file, err := agentfile.Parse(path, content)
	if err != nil {
		return nil
	}
	ps.files = append(ps.files, file)
	return file
}

// apply takes the base URLs in a settings file.
func (ps *providers) apply(path string, file *agentfile.File) {
	for i, row := range ps.rows {
		for _, variable := range row.BaseURL {
			ps.move(i, file.Text("/env/"+variable), path)
			ps.move(i, file.Text("/"+strings.ToLower(variable)), path) // As Codex has openai_base_url.
		}
	}
	for _, table := range defaults.ProviderTables {
		for _, name := range file.Members("/" + table.Name) {
			ps.define(path, file, table, name)
		}
	}
}

// define takes one entry of a table of providers.
// It adds to the row with that name or that variable, or makes a new one.
func (ps *providers) define(path string, file *agentfile.File, table defaults.ProviderTable, name string) {
	entry := agentfile.Pointer("/"+table.Name, name)
	baseURL := file.Text(entry + table.BaseURL)
	key := file.Text(entry + table.Key)
	if variable, ok := agentfile.Variable(baseURL); ok {
		baseURL = getenv(ps.policy, variable)
	}
	variable, named := agentfile.Variable(key)
	i := slices.IndexFunc(ps.rows, func(row policy.Credential) bool {
		return named && slices.Contains(row.Env, variable) || !named && row.Name == name
	})
	if i < 0 {
		i = slices.IndexFunc(ps.rows, func(row policy.Credential) bool { return row.Name == name })
	}
	switch {
	case i >= 0 && ps.rows[i].GitHub, i < 0 && baseURL == "":
		return
	case i < 0:
		i, ps.rows = len(ps.rows), append(ps.rows, defaults.OwnProvider(name))
	}
	row := &ps.rows[i]
	if named && !slices.Contains(row.Env, variable) {
		row.Env = append(slices.Clone(row.Env), variable)
	} else if !named && key != "" {
		pointer := entry + table.Key
		cut := strings.LastIndexByte(pointer, '/')
		row.Logins = append(slices.Clone(row.Logins), policy.Login{Object: pointer[:cut], Key: pointer[cut+1:]})
	}
	if row.Name != name {
		ps.moved[row.Name] = true // Another provider shares the key, and the first keeps its own server.
	}
	ps.move(i, baseURL, path)
}

// move sends a row's secret to the server of a base URL, in place of its own. path is the file that says so.
func (ps *providers) move(i int, baseURL, path string) {
	parsed, err := url.Parse(strings.TrimSpace(baseURL))
	if err != nil || usualPort[parsed.Scheme] == "" || parsed.Hostname() == "" {
		return
	}
	origin := parsed.Scheme + "://" + strings.TrimSuffix(strings.ToLower(parsed.Host), ":"+usualPort[parsed.Scheme])
	row := &ps.rows[i]
	if slices.ContainsFunc(row.URLs, func(url string) bool { return strings.HasPrefix(url+"/", origin+"/") }) {
		return
	}
	if !ps.moved[row.Name] {
		row.URLs = nil
	}
	row.URLs, ps.moved[row.Name] = append(slices.Clone(row.URLs), origin), true
	row.File = cmp.Or(path, row.File)
}

// holdsSecret reports whether the user has a key or a login for a row.
func (ps *providers) holdsSecret(row policy.Credential) bool {
	var pointers []string
	for _, name := range row.Env {
		if getenv(ps.policy, name) != "" {
			return true
		}
		pointers = append(pointers, "/env/"+name)
	}
	for _, login := range row.Logins {
		for _, member := range login.Secrets() {
			pointers = append(pointers, login.Object+"/"+member)
		}
	}
	return slices.ContainsFunc(ps.files, func(file *agentfile.File) bool {
		return slices.ContainsFunc(pointers, func(pointer string) bool { return file.Text(pointer) != "" })
	})
}

func isLoopbackURL(address string) bool {
	parsed, _ := url.Parse(address)
	addr, _ := netip.ParseAddr(parsed.Hostname())
	return addr.IsLoopback() || addr.IsUnspecified() || strings.HasSuffix("."+parsed.Hostname(), ".localhost")
}
