package linux

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cplt/policy"
	"cplt/sandbox/broker/ca"
)

// trustPlaces are where programs that read no variable look for roots. Each is used if one of its signs exists.
var trustPlaces = []struct{ file, path, signs string }{
	{ca.Bundle, "/etc/ssl/certs/ca-certificates.crt", ""},
	{ca.Bundle, "/etc/pki/tls/certs/ca-bundle.crt", ""},
	{ca.JavaStore, "/etc/ssl/certs/java/cacerts", ""},
	{ca.JavaStore, "/etc/pki/java/cacerts", ""},
	{ca.Anchor, "/etc/pki/ca-trust/source/anchors/cplt.pem", "/etc/pki/ca-trust"},
	{ca.Anchor, "/etc/pki/trust/anchors/cplt.pem", "/etc/pki/trust"},
	{ca.Anchor, "/etc/ca-certificates/trust-source/anchors/cplt.pem", "/etc/ca-certificates/trust-source"},
	{ca.ChromePolicy, "/etc/chromium/policies/managed/cplt.json", "/etc/chromium /usr/bin/chromium"},
	{ca.ChromePolicy, "/etc/opt/chrome/policies/managed/cplt.json", "/opt/google/chrome"},
	{ca.ChromePolicy, "/etc/opt/chrome_for_testing/policies/managed/cplt.json",
		"~/.cache/ms-playwright ~/.cache/puppeteer"},
}

// trustFiles maps names in /etc to the broker's files that take their place. A place without signs must itself exist.
func trustFiles(p *policy.Policy) map[string]string {
	exists := func(path string) bool {
		_, err := os.Stat(strings.Replace(path, "~", p.Dirs.Home, 1))
		return err == nil
	}
	files := map[string]string{}
	for _, place := range trustPlaces {
		path := place.path
		if place.signs == "" && exists(path) {
			if target, _ := filepath.EvalSymlinks(path); policy.Within(target, "/etc") {
				path = target // Other links lead there too.
			}
		} else if !slices.ContainsFunc(strings.Fields(place.signs), exists) {
			continue
		}
		files[strings.TrimPrefix(path, "/etc/")] = place.file
	}
	return files
}

// makeTrustFiles makes those that are mounted before the broker has written them. It writes in place.
func (v *view) makeTrustFiles() (err error) {
	for _, m := range v.trust {
		err = errors.Join(err, os.WriteFile(filepath.Join(v.folder.Host, filepath.Base(m.Source)), nil, 0o644))
	}
	return err
}

// bazelrc has Bazel's server use the session's roots. It brings its own JDK, and drops JAVA_TOOL_OPTIONS.
func bazelrc(insideDir string) string {
	var own []byte
	if info, err := os.Stat("/etc/bazel.bazelrc"); err == nil && info.Mode()&0o004 != 0 {
		own, _ = os.ReadFile("/etc/bazel.bazelrc")
	}
	return string(own) + "\nstartup --host_jvm_args=-Djavax.net.ssl.trustStore=" +
		filepath.Join(insideDir, ca.JavaStore) + "\n"
}
