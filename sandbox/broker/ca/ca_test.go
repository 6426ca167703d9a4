package ca

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"cplt/sandbox/sandboxtest"
)

func TestTheAuthorityCountsOnlyForItsHosts(t *testing.T) {
	a, err := New([]string{"github.com"})
	if err != nil {
		t.Fatal(err)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(encode(a.der))
	for name, valid := range map[string]bool{
		"github.com": true, "api.github.com": true, "bank.test": false, "1.1.1.1": false,
	} {
		certificate, err := a.Certificate(name)
		if err != nil {
			t.Fatal(err)
		}
		leaf, _ := x509.ParseCertificate(certificate.Certificate[0])
		if _, err := leaf.Verify(x509.VerifyOptions{DNSName: name, Roots: roots}); (err == nil) != valid {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// Apple's verifier, which Copilot's client uses on a Mac, asks more of a certificate than Go's and OpenSSL's do.
func TestACertificateMeetsApplesRules(t *testing.T) {
	a, err := New([]string{"github.com"})
	if err != nil {
		t.Fatal(err)
	}
	certificate, err := a.Certificate("api.github.com")
	if err != nil {
		t.Fatal(err)
	}
	leaf, _ := x509.ParseCertificate(certificate.Certificate[0])
	for rule, holds := range map[string]bool{
		"names its host":       slices.Equal(leaf.DNSNames, []string{"api.github.com"}),
		"is for a server":      slices.Contains(leaf.ExtKeyUsage, x509.ExtKeyUsageServerAuth),
		"lasts under 398 days": leaf.NotAfter.Sub(leaf.NotBefore) < 398*24*time.Hour,
		"is signed with SHA-2": leaf.SignatureAlgorithm == x509.ECDSAWithSHA256,
	} {
		if !holds {
			t.Errorf("it is not so that the certificate %s", rule)
		}
	}
}

func TestAKeyBesideTheUsersRootsStaysOutside(t *testing.T) {
	file := filepath.Join(t.TempDir(), "both.pem")
	err := os.WriteFile(file,
		append(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY"}), encode([]byte("root"))...), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	roots := string(UserRoots(file))
	if strings.Contains(roots, "PRIVATE") || !strings.Contains(roots, string(encode([]byte("root")))) {
		t.Errorf("got %q", roots)
	}
}

func TestKeytoolReadsTheJavaStoreWhateverIsCached(t *testing.T) {
	keytool, dir := sandboxtest.Need(t, "keytool"), t.TempDir()
	for _, userRoots := range []int{0, 0, 2, 2, 0} {
		var roots []byte
		var all []*Authority
		for range userRoots + 1 {
			a, err := New([]string{"a.test"})
			if err != nil {
				t.Fatal(err)
			}
			all = append(all, a)
		}
		for _, a := range all[1:] {
			roots = append(roots, encode(a.der)...)
		}
		if err := all[0].WriteJavaStore(dir, roots, JDKStore(), dir+"/cache"); err != nil {
			t.Fatal(err)
		}
		// With a password, it checks the digest.
		out, err := exec.Command(keytool, "-list", "-rfc", "-keystore", dir+"/"+JavaStore, "-storepass", JavaPassword).Output()
		if err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		listed := decode(out)
		wanted := JavaRoots(JDKStore())
		for _, a := range all {
			wanted = append(wanted, a.der)
		}
		for i, der := range wanted {
			if !slices.ContainsFunc(listed, func(have []byte) bool { return bytes.Equal(have, der) }) {
				t.Errorf("with %d roots of the user's, certificate %d of %d is missing", userRoots, i+1, len(wanted))
			}
		}
	}
}

func BenchmarkJavaStore(b *testing.B) {
	a, err := New([]string{"github.com"})
	dir := b.TempDir()
	if err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		if err := a.WriteJavaStore(dir, nil, JDKStore(), dir+"/cache"); err != nil {
			b.Fatal(err)
		}
	}
}
