package ca

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"cplt/policy/safefile"
)

// cached opens what compute returns, and keeps that in a file for as long as stamp stays the same.
func cached(name string, stamp []byte, compute func() []byte) io.ReadCloser {
	if file, _, err := safefile.OpenWith(os.OpenFile, name, maxFile); err == nil {
		if safefile.SameStart(file, bytes.NewReader(stamp), int64(len(stamp))) {
			return file
		}
		file.Close()
	}
	data := compute()
	_ = os.MkdirAll(filepath.Dir(name), 0o700)
	_ = renameio.WriteFile(name, append(stamp, data...), 0o600) // Without it, the next launch computes it again.
	return io.NopCloser(bytes.NewReader(data))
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
