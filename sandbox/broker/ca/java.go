package ca

import (
	"bytes"
	"cmp"
	"crypto/sha1"
	"encoding/asn1"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
)

// JavaPassword opens JavaStore.
const JavaPassword = "changeit"

// JDKStore is the roots of the user's Java, to which companies often add their own.
func JDKStore() string {
	home := os.Getenv("JAVA_HOME")
	if java, err := exec.LookPath("java"); err == nil && home == "" {
		java, _ = filepath.EvalSymlinks(java)
		home = homeOf(java, "/usr/libexec/java_home")
	}
	return filepath.Join(home, "lib/security/cacerts")
}

// homeOf returns the JDK of a java program. A Mac's /usr/bin/java is a stub, which runs the one that locator names.
func homeOf(java, locator string) string {
	home := filepath.Join(java, "../..")
	if home != "/usr" {
		return home
	}
	out, _ := exec.Command(locator).Output()
	return cmp.Or(string(bytes.TrimSpace(out)), home)
}

// JavaRoots finds the certificates in a JKS or PKCS #12 store, unless it encrypts them. Both hold them as plain DER.
func JavaRoots(file string) (certificates [][]byte) {
	const sequence = "\x30\x82" // And then a length of two bytes.
	for data := read(file); ; data = data[1:] {
		start := bytes.Index(data, []byte(sequence))
		if start < 0 || len(data)-start < 6 {
			return certificates
		}
		data = data[start:]
		der := data[:min(len(data), 4+int(binary.BigEndian.Uint16(data[2:])))]
		if string(data[4:6]) == sequence && isCertificate(der) {
			certificates, data = append(certificates, der), data[len(der)-1:]
		}
	}
}

// isCertificate checks the outer shape alone, so that a root that Go would not parse is kept.
func isCertificate(der []byte) bool {
	var content, algorithm, signature asn1.RawValue
	rest := der[4:]
	for _, part := range []*asn1.RawValue{&content, &algorithm, &signature} {
		var err error
		if rest, err = asn1.Unmarshal(rest, part); err != nil {
			return false
		}
	}
	return len(rest) == 0 && algorithm.Tag == asn1.TagSequence && signature.Tag == asn1.TagBitString
}

// WriteJavaStore makes JavaStore in dir from the authority, the user's roots, the system's and those in
// a Java store. It keeps the last two in the file cache, since reading them takes milliseconds.
func (a *Authority) WriteJavaStore(dir string, userRoots []byte, store, cache string) error {
	all := entries(cached(cache, stampOf(systemBundle(), store), func() []byte {
		roots := slices.Concat(decode(read(systemBundle())), JavaRoots(store))
		slices.SortFunc(roots, bytes.Compare)
		return make(entries, 4).with(slices.CompactFunc(roots, bytes.Equal))
	}))
	// The session's own are kept apart, since to append them would copy all the others.
	own := slices.Clone(all[:4]).with(append(decode(userRoots), a.der))
	return writeStore(filepath.Join(dir, JavaStore), own[:4], all[4:], own[4:])
}

// entries is the body of a JKS file, which every Java reads: a count, then that many certificates.
type entries []byte

func (e entries) with(certificates [][]byte) entries {
	const trustedEntry = 2
	number, text := binary.BigEndian.AppendUint32, func(b []byte, s string) []byte {
		return append(binary.BigEndian.AppendUint16(b, uint16(len(s))), s...)
	}
	count := binary.BigEndian.Uint32(e)
	for _, der := range certificates {
		e = text(number(e, trustedEntry), strconv.Itoa(int(count)))
		e = text(binary.BigEndian.AppendUint64(e, 0), "X.509")
		e, count = append(number(e, uint32(len(der))), der...), count+1
	}
	binary.BigEndian.PutUint32(e, count)
	return e
}

// writeStore puts the format's header before the parts of a body, and its digest for JavaPassword after them.
func writeStore(path string, body ...[]byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o644)
	if err != nil {
		return err
	}
	digest := sha1.New()
	digest.Write([]byte("\x00c\x00h\x00a\x00n\x00g\x00e\x00i\x00t" + "Mighty Aphrodite"))
	parts := append(net.Buffers{[]byte("\xfe\xed\xfe\xed\x00\x00\x00\x02")}, body...)
	if _, err = parts.WriteTo(io.MultiWriter(file, digest)); err == nil {
		_, err = file.Write(digest.Sum(nil))
	}
	return errors.Join(err, file.Close())
}
