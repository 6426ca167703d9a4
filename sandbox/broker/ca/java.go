package ca

import (
	"bytes"
	"cmp"
	"crypto/sha1"
	"encoding"
	"encoding/asn1"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"io"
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

// WriteJavaStore makes JavaStore in dir from the system's roots, those in a Java store, the user's and the authority.
// It keeps the first two in the file cache, since reading them takes milliseconds.
func (a *Authority) WriteJavaStore(dir string, userRoots []byte, store, cache string) error {
	own := append(decode(userRoots), a.der)
	start := cached(cache, append(fmt.Appendln(nil, len(own)), stampOf(systemBundle(), store)...), func() []byte {
		roots := slices.Concat(decode(read(systemBundle())), JavaRoots(store))
		slices.SortFunc(roots, bytes.Compare)
		return startStore(slices.CompactFunc(roots, bytes.Equal), len(own))
	})
	defer start.Close()
	digest := sha1.New()
	state := stateOf(digest)
	_, err := io.ReadFull(start, state)
	if err = cmp.Or(err, digest.(encoding.BinaryUnmarshaler).UnmarshalBinary(state)); err != nil {
		return fmt.Errorf("%s is damaged, so remove it: %w", cache, err)
	}
	end := appendEntries(nil, "own", own)
	digest.Write(end)
	file, err := os.Create(filepath.Join(dir, JavaStore))
	if err != nil {
		return err
	}
	_, err = io.Copy(file, io.MultiReader(start, bytes.NewReader(digest.Sum(end))))
	return errors.Join(err, file.Close())
}

// startStore returns the start of a JKS file, which every Java reads, with room for more certificates.
// Before it stands the state of its digest for JavaPassword, which is to end the file.
func startStore(certificates [][]byte, more int) []byte {
	start := binary.BigEndian.AppendUint32([]byte("\xfe\xed\xfe\xed\x00\x00\x00\x02"), uint32(len(certificates)+more))
	start = appendEntries(start, "", certificates)
	digest := sha1.New()
	digest.Write([]byte("\x00c\x00h\x00a\x00n\x00g\x00e\x00i\x00t" + "Mighty Aphrodite"))
	digest.Write(start)
	return append(stateOf(digest), start...)
}

func stateOf(digest hash.Hash) []byte {
	state, _ := digest.(encoding.BinaryMarshaler).MarshalBinary()
	return state
}

// appendEntries names each certificate by a prefix and its number.
func appendEntries(out []byte, prefix string, certificates [][]byte) []byte {
	const trustedEntry = 2
	number, text := binary.BigEndian.AppendUint32, func(b []byte, s string) []byte {
		return append(binary.BigEndian.AppendUint16(b, uint16(len(s))), s...)
	}
	for i, der := range certificates {
		out = text(number(out, trustedEntry), prefix+strconv.Itoa(i))
		out = text(binary.BigEndian.AppendUint64(out, 0), "X.509")
		out = append(number(out, uint32(len(der))), der...)
	}
	return out
}
