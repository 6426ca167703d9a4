package broker

import (
	"errors"
	"path/filepath"
	"strings"
	"time"

	"cplt/classify/git"
	"cplt/policy/repo"
	"cplt/sandbox/broker/trust"
)

// trust makes the authority, and has the sandbox trust it as well as all that the user trusts outside.
func (s *setup) trust(domains []string, config repo.Config) (err error) {
	cafile := s.logins.NPMCAFile()
	files := []string{cafile}
	for _, entry := range config {
		if section, _, name := entry.Split(); section == "http" && name == "sslcainfo" {
			files = append(files, entry.Path("/"))
		}
	}
	roots := trust.UserRoots(files...)
	s.gate.Trust(roots)
	if s.authority, err = trust.New(domains); err != nil {
		return err
	}
	for _, name := range trust.BundleVariables {
		s.set(name, s.inside(trust.Bundle))
	}
	s.set(trust.NodeVariable, s.inside(trust.NodeExtra))
	if err := errors.Join(s.authority.Write(s.hostDir, roots), s.trustInNPM(cafile)); err != nil {
		return err
	}
	s.trustInJava()
	return nil
}

func (s *setup) trustInNPM(cafile string) error {
	if own := projectNPMRC(s.policy.Dirs.Project)["cafile"]; filepath.IsAbs(own) {
		cafile = own
	} else if own != "" {
		cafile = filepath.Join(s.policy.Dirs.Project, own)
	}
	if cafile == "" {
		return nil
	}
	name, err := s.authority.Extend(s.hostDir, cafile)
	s.set("npm_config_cafile", s.inside(name))
	s.set("pnpm_config_cafile", s.inside(name))
	return err
}

func (s *setup) trustInJava() {
	const property = "-Djavax.net.ssl.trustStore"
	options, option := s.get("JAVA_TOOL_OPTIONS"), property+"="+s.inside(trust.JavaStore)
	if strings.ContainsAny(option, " '") {
		option = `"` + option + `"`
	}
	var roots [][]byte
	words, _ := git.SplitWords(options)
	for _, word := range words {
		if own, ok := strings.CutPrefix(word, property+"="); ok {
			roots = trust.JavaRoots(own)
			if roots == nil {
				return // Replacing a store that cannot be read would cut Java off from more than the broker.
			}
			option += " " + property + "Password=" + trust.JavaPassword
		}
	}
	s.set("JAVA_TOOL_OPTIONS", strings.TrimSpace(options+" "+option))
	s.javaStore = func() {
		if roots == nil {
			roots = trust.JavaRoots(trust.JDKStore())
		}
		_ = trust.WriteJavaStore(s.hostDir, roots) // Without it, Java keeps its own roots and refuses the broker.
	}
}

// AgentStarted has Java's truststore written soon. No JVM gets as far as TLS before that, and a short session is spared the work.
func (b *Broker) AgentStarted() {
	if b.javaStore == nil {
		return
	}
	b.running.Go(func() {
		select {
		case <-b.open.Done():
		case <-time.After(20 * time.Millisecond):
			b.javaStore()
		}
	})
}
