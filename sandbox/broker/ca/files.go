package ca

import (
	"bytes"
	"encoding/json"
	"encoding/pem"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"cplt/policy/safefile"
)

// The files in the session folder.
const (
	Bundle       = "ca-bundle.pem" // The host's roots and the authority.
	NodeExtra    = "ca-node.pem"   // What Node adds to its own roots.
	NPMBundle    = "ca-npm.pem"    // In place of the cafile in an .npmrc.
	JavaStore    = "ca-java.jks"
	Anchor       = "ca.pem" // The authority alone.
	ChromePolicy = "ca-chrome.json"
)

// BundleVariables make programs read a bundle in place of their own roots.
var BundleVariables = []string{
	"SSL_CERT_FILE", "GIT_SSL_CAINFO", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE",
	"CARGO_HTTP_CAINFO", "NIX_SSL_CERT_FILE", "DENO_CERT",
}

// NodeVariable names NodeExtra.
const NodeVariable = "NODE_EXTRA_CA_CERTS"

var systemBundles = []string{
	"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem",
	// With the Keychain's roots.
	"/opt/homebrew/etc/ca-certificates/cert.pem", "/usr/local/etc/ca-certificates/cert.pem",
	"/etc/ssl/cert.pem",
}

// systemBundle returns the file of the system's roots, or "".
func systemBundle() string {
	for _, name := range systemBundles {
		if _, err := os.Stat(name); err == nil {
			return name
		}
	}
	return ""
}

// UserRoots returns the certificates that the user's variables, and the given files, add to the system's.
func UserRoots(files ...string) (roots []byte) {
	for _, name := range append([]string{NodeVariable}, BundleVariables...) {
		files = append(files, os.Getenv(name))
	}
	slices.Sort(files)
	for _, file := range slices.Compact(files) {
		if !slices.Contains(systemBundles, file) {
			roots = append(roots, certificatesIn(file)...)
		}
	}
	return roots
}

// certificatesIn returns only the certificates in a PEM file, which may also hold a key. It decodes nothing, since
// that is slow.
func certificatesIn(file string) (text []byte) {
	const begin, end = "-----BEGIN CERTIFICATE-----", "-----END CERTIFICATE-----"
	for _, rest := range bytes.Split(read(file), []byte(begin))[1:] {
		if body, _, whole := bytes.Cut(rest, []byte(end)); whole && !bytes.Contains(body, []byte("-----")) {
			text = append(append(append(text, begin...), body...), end+"\n"...)
		}
	}
	return text
}

const maxFile = 16 << 20

func read(file string) []byte {
	if file == "" {
		return nil
	}
	target, _ := filepath.EvalSymlinks(file)
	data, _ := safefile.Read(target, maxFile) // Outside, too, a file that cannot be read adds no trust.
	return data
}

func decode(text []byte) (certificates [][]byte) {
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			certificates = append(certificates, block.Bytes)
		}
	}
	return certificates
}

func encode(der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}

// Write puts Bundle, NodeExtra, Anchor and ChromePolicy in dir, and keeps the inode of any that is there.
// It parses none of the system's roots.
func (a *Authority) Write(dir string, userRoots []byte) error {
	bundle, err := os.Create(filepath.Join(dir, Bundle))
	if err != nil {
		return err
	}
	own := encode(a.der)
	_, err = bundle.Write(append(slices.Clip(own), userRoots...))
	if system, openErr := os.Open(systemBundle()); openErr == nil {
		_, copyErr := io.Copy(bundle, system)
		err = errors.Join(err, copyErr, system.Close())
	}
	chrome, _ := json.Marshal(struct{ CACertificates [][]byte }{append(decode(userRoots), a.der)})
	for name, content := range map[string][]byte{
		NodeExtra: slices.Concat(own, certificatesIn(os.Getenv(NodeVariable))), Anchor: own, ChromePolicy: chrome,
	} {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), content, 0o644))
	}
	return errors.Join(err, bundle.Close())
}

// Extend gives the name of a file in dir that has the authority and the certificates of npm's cafile.
func (a *Authority) Extend(dir, cafile string) (string, error) {
	if slices.Contains(systemBundles, cafile) {
		return Bundle, nil
	}
	return NPMBundle, os.WriteFile(filepath.Join(dir, NPMBundle),
		append(encode(a.der), certificatesIn(cafile)...), 0o644)
}
