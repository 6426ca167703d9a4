package trust

import (
	"bytes"
	"crypto/sha1"
	"crypto/x509"
	"encoding/binary"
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
		home = filepath.Join(java, "../..")
	}
	return filepath.Join(home, "lib/security/cacerts")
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
		if string(data[4:6]) != sequence {
			continue
		}
		der := data[:min(len(data), 4+int(binary.BigEndian.Uint16(data[2:])))]
		if _, err := x509.ParseCertificate(der); err == nil {
			certificates, data = append(certificates, der), data[len(der)-1:]
		}
	}
}

// WriteJavaStore makes JavaStore from the Bundle in dir and Java's own roots.
func WriteJavaStore(dir string, roots [][]byte) error {
	all := slices.Concat(decode(read(filepath.Join(dir, Bundle))), roots)
	slices.SortFunc(all, bytes.Compare)
	return os.WriteFile(filepath.Join(dir, JavaStore), keyStore(slices.CompactFunc(all, bytes.Equal)), 0o644)
}

// keyStore is the JKS format, which every Java reads, with JavaPassword.
func keyStore(certificates [][]byte) []byte {
	const magic, version, trustedEntry = 0xFEEDFEED, 2, 2
	const digestPrefix = "\x00c\x00h\x00a\x00n\x00g\x00e\x00i\x00t" + "Mighty Aphrodite"
	number, text := binary.BigEndian.AppendUint32, func(b []byte, s string) []byte {
		return append(binary.BigEndian.AppendUint16(b, uint16(len(s))), s...)
	}
	b := append(make([]byte, 0, 1400*len(certificates)), digestPrefix...)
	b = number(number(number(b, magic), version), uint32(len(certificates)))
	for i, der := range certificates {
		b = text(number(b, trustedEntry), strconv.Itoa(i))
		b = text(binary.BigEndian.AppendUint64(b, 0), "X.509")
		b = append(number(b, uint32(len(der))), der...)
	}
	digest := sha1.Sum(b)
	return append(bytes.TrimPrefix(b, []byte(digestPrefix)), digest[:]...)
}
