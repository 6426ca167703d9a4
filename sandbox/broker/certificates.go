package broker

import (
	"errors"
	"path/filepath"
	"strings"

	"cplt/classify/git"
	"cplt/policy/repo"
	"cplt/sandbox/broker/ca"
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
	roots := ca.UserRoots(files...)
	s.gate.Trust(roots)
	roots = append(roots, ca.KeychainRoots(filepath.Join(s.policy.Dirs.Cache, "keychain-roots"))...)
	if s.authority, err = ca.New(domains); err != nil {
		return err
	}
	for _, name := range ca.BundleVariables {
		s.set(name, s.inside(ca.Bundle))
	}
	s.set(ca.NodeVariable, s.inside(ca.NodeExtra))
	return errors.Join(s.authority.Write(s.hostDir, roots), s.trustInNPM(cafile), s.trustInJava(roots))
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

func (s *setup) trustInJava(userRoots []byte) error {
	const property = "-Djavax.net.ssl.trustStore"
	options, option := s.get("JAVA_TOOL_OPTIONS"), property+"="+s.inside(ca.JavaStore)
	if strings.ContainsAny(option, " '") {
		option = `"` + option + `"`
	}
	store := ca.JDKStore()
	words, _ := git.SplitWords(options)
	for _, word := range words {
		if own, ok := strings.CutPrefix(word, property+"="); ok && ca.JavaRoots(own) == nil {
			option = "" // Replacing a store that cannot be read would cut Java off from more than the broker.
		} else if ok {
			store, option = own, option+" "+property+"Password="+ca.JavaPassword
		}
	}
	s.set("JAVA_TOOL_OPTIONS", strings.TrimSpace(options+" "+option))
	return s.authority.WriteJavaStore(s.hostDir, userRoots, store, filepath.Join(s.policy.Dirs.Cache, "java-roots"))
}
