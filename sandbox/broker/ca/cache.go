package ca

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// cached returns what compute does, and keeps that in a file for as long as stamp stays the same.
func cached(file string, stamp []byte, compute func() []byte) []byte {
	if kept, found := bytes.CutPrefix(read(file), stamp); found {
		return kept
	}
	data := compute()
	_ = os.MkdirAll(filepath.Dir(file), 0o700)
	_ = renameio.WriteFile(file, append(stamp, data...), 0o600) // Without it, the next launch computes it again.
	return data
}

// stampOf changes when any of the files does.
func stampOf(files ...string) (stamp []byte) {
	for _, file := range files {
		if info, err := os.Stat(file); err == nil {
			stamp = fmt.Appendln(stamp, file, info.Size(), info.ModTime().UnixNano())
		}
	}
	return append(stamp, 0)
}
