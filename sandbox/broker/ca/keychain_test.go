package ca

import (
	"bytes"
	"crypto/x509"
	"os"
	"slices"
	"testing"
)

func script(t *testing.T, text string) string {
	t.Helper()
	path := t.TempDir() + "/program"
	if err := os.WriteFile(path, []byte("#!/bin/sh\n"+text), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestOnlyAKeychainsTrustedRootsAreTaken(t *testing.T) {
	company, _ := New([]string{"company.test"})
	untrusted, _ := New([]string{"other.test"})
	leaf, _ := company.Certificate("company.test")
	dir := t.TempDir()
	k := keychain{program: script(t, `cat "$4"`), file: dir + "/keychain", trusted: x509.NewCertPool()}
	k.trusted.AppendCertsFromPEM(encode(company.der))
	for _, c := range []struct{ held, want []byte }{
		{slices.Concat(encode(untrusted.der), encode(leaf.Certificate[0]), encode(company.der)), encode(company.der)},
		{encode(untrusted.der), nil},
	} {
		if err := os.WriteFile(k.file, c.held, 0o600); err != nil {
			t.Fatal(err)
		}
		for range 2 { // The second time from the cache.
			if got := k.roots(dir + "/cache"); !bytes.Equal(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		}
	}
}

func TestAMacsJavaStubIsAskedForItsJDK(t *testing.T) {
	locator := script(t, "echo /Library/Java/JavaVirtualMachines/21.jdk/Contents/Home")
	for java, want := range map[string]string{
		"/usr/bin/java":     "/Library/Java/JavaVirtualMachines/21.jdk/Contents/Home",
		"/opt/jdk/bin/java": "/opt/jdk",
	} {
		if got := homeOf(java, locator); got != want {
			t.Errorf("%s: got %s, want %s", java, got, want)
		}
	}
}
