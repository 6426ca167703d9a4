package repo

import (
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"hash"
)

// ObjectHash starts the hash that names a git object. idSize, in bytes, tells SHA-1 from SHA-256.
func ObjectHash(kind string, size int64, idSize int) hash.Hash {
	h := sha1.New()
	if idSize == sha256.Size {
		h = sha256.New()
	}
	fmt.Fprintf(h, "%s %d\x00", kind, size)
	return h
}
