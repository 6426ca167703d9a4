package ca

import (
	"crypto/x509"
	"io"
	"os/exec"

	"cplt/policy/safefile"
)

// keychain is where a Mac's administrator installs a company's roots. No bundle of Apple's has them.
type keychain struct {
	program, file, trustSettings string
	trusted                      *x509.CertPool // Nil asks the system.
}

// KeychainRoots returns the authorities in a Mac's system keychain that the system trusts. It keeps them in cache.
func KeychainRoots(cache string) []byte {
	return keychain{
		program: "/usr/bin/security", file: "/Library/Keychains/System.keychain",
		trustSettings: "/Library/Security/Trust Settings/Admin.plist",
	}.roots(cache)
}

func (k keychain) roots(cache string) []byte {
	if !safefile.Exists(k.file) {
		return nil
	}
	kept := cached(cache, stampOf(k.file, k.trustSettings), func() (roots []byte) {
		listed, _ := exec.Command(k.program, "find-certificate", "-a", "-p", k.file).Output()
		for _, der := range decode(listed) {
			certificate, err := x509.ParseCertificate(der)
			if err != nil || !certificate.IsCA {
				continue
			}
			if _, err := certificate.Verify(x509.VerifyOptions{Roots: k.trusted}); err == nil {
				roots = append(roots, encode(der)...)
			}
		}
		return roots
	})
	defer kept.Close()
	roots, _ := io.ReadAll(kept)
	return roots
}
