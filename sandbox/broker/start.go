package broker

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"cplt/policy/defaults"
	"cplt/policy/environ"
	"cplt/policy/repo"
	"cplt/policy/snapshot/ipc"
	"cplt/sandbox/backend"
	"cplt/sandbox/broker/login"
	"cplt/sandbox/broker/standin"
	"cplt/sandbox/gate"
	"cplt/sandbox/watch"
)

// setup is the sandbox's side of the broker in the making.
type setup struct {
	*Broker
	hostDir, insideDir string
	env                []string
}

// Start writes the broker's files to the session folder and begins to serve. It
// returns the sandbox's environment with stand-ins for tokens, and with the
// variables that have programs trust the broker and log in to it.
func (b *Broker) Start(folder backend.Folder, env []string) ([]string, error) {
	b.learned.dir = folder.Host
	s := &setup{b, folder.Host, folder.Inside, slices.Clone(env)}
	checkout := b.policy.LaunchCheckout()
	config, _ := repo.Open(checkout).Config() // git reports a broken config itself.
	// The copies of these files may be concealed later, and the authority must know their hosts now.
	for _, entry := range config {
		if section, subsection, name := entry.Split(); strings.Contains(entry.Key+entry.Value, "://") {
			b.Conceal(fmt.Appendf(nil, "[%s \"%s\"]\n%s = %s", section, subsection, name, entry.Value))
		}
	}
	domains, forges := b.sites.fix()
	if err := s.concealVariables(); err != nil {
		return nil, err
	}
	s.configureGit(config, forges)
	err := errors.Join(s.trust(domains, b.logins.GitConfig(checkout)),
		s.copyGitConfig(config), s.configureFolders(), s.configureSigning(config), s.configureGH(), s.configureNPM())
	if err == nil {
		err = s.listen()
	}
	if err != nil {
		return nil, fmt.Errorf("setting up the broker: %w", err)
	}
	return s.env, nil
}

func (s *setup) get(name string) string { return environ.Get(s.env, name) }

func (s *setup) set(name, value string) { s.env = environ.Set(s.env, name, value) }

func (s *setup) inside(name string) string { return filepath.Join(s.insideDir, name) }

func (s *setup) configureGit(config repo.Config, forges []string) {
	add := func(key, value string) { s.env = defaults.WithGitConfig(s.env, key, value) }
	for _, forge := range forges {
		// The empty value drops the user's own helpers, whose stores are out of reach.
		add("credential."+forge+".helper", "")
		key := "credential." + forge + ".helper"
		helper := "!echo username=cplt; echo password=" + s.own + "; true"
		add(key, helper)
		if s.policy.Agent.Row.DropsGitHelpers { // Git reads this variable after the numbered ones.
			s.set("GIT_CONFIG_PARAMETERS", strings.TrimSpace(s.get("GIT_CONFIG_PARAMETERS")+" '"+key+"="+helper+"'"))
		}
	}
	for _, entry := range config {
		// These would lead git past the ssh shim and the gate.
		switch section, _, name := entry.Split(); {
		case entry.Key == "core.sshcommand":
			add(entry.Key, "ssh")
		case name == "proxy" && (section == "http" || section == "remote"):
			add(entry.Key, s.get("HTTPS_PROXY"))
		}
	}
	s.set("CARGO_NET_GIT_FETCH_WITH_CLI", "true") // Cargo's own git cannot log in through the broker.
	if s.get("GIT_SSH_COMMAND") != "" {
		s.set("GIT_SSH_COMMAND", "ssh")
	}
}

// configureGH logs gh in through its config. A variable would override the agent's own login.
func (s *setup) configureGH() error {
	var settings map[string]any
	if yaml.Unmarshal(s.Conceal(s.logins.GHFile("config.yml")), &settings) != nil || settings == nil {
		settings = map[string]any{}
	}
	settings["version"] = "1" // Or gh tries to rewrite the files.
	delete(settings, "http_unix_socket")
	if !s.policy.Can().OwnNetwork {
		settings["http_unix_socket"] = s.inside(ipc.BrokerSocket) // On macOS, Go ignores SSL_CERT_FILE.
	}
	accounts := map[string]login.Account{}
	for _, forge := range s.policy.Guards.GH.Hosts {
		account := s.logins.GHAccount(forge)
		account.Token = standin.Like(cmp.Or(account.Token, s.own))
		if account.User == "" {
			account.User = "cplt"
		}
		accounts[forge] = account
	}
	config, configErr := yaml.Marshal(settings)
	hosts, hostsErr := yaml.Marshal(accounts)
	const name = watch.PrivateDir + "/gh" // Writable, for gh alias set and gh config set.
	dir := filepath.Join(s.hostDir, name)
	s.set("GH_CONFIG_DIR", s.inside(name))
	if err := errors.Join(configErr, hostsErr, os.Mkdir(dir, 0o755)); err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(filepath.Join(dir, "config.yml"), config, 0o644),
		os.WriteFile(filepath.Join(dir, "hosts.yml"), hosts, 0o644),
	)
}

func (s *setup) listen() error {
	listener, err := net.Listen("unix", filepath.Join(s.hostDir, ipc.BrokerSocket))
	if err == nil {
		go func() { _ = s.gate.NewServer(http.HandlerFunc(s.serveSocket)).Serve(gate.Persistent(listener)) }()
	}
	return err
}
