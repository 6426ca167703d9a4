package repo

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"cplt/policy"
)

// largeIndex is the size past which a selection is quicker to look up than to make.
const largeIndex = 256 << 10

// RecallIndex is SelectIndex, kept for as long as the index is unchanged. criteria must hold all that keep depends on.
func RecallIndex(checkout policy.Checkout, criteria string, keep func(path []byte, mode uint32) bool) (Index, error) {
	var stat unix.Stat_t
	dir := cacheDir.Load()
	if dir == nil || unix.Lstat(checkout.GitDir+"/index", &stat) != nil ||
		stat.Size < largeIndex || !Settled(time.Unix(stat.Ctim.Unix()), time.Now()) {
		return SelectIndex(checkout, keep)
	}
	seal := func(body []byte) []byte {
		sum := sha256.Sum256(append(fmt.Appendln(nil, stat.Ino, stat.Size, stat.Ctim.Nano(), criteria), body...))
		return sum[:]
	}
	path := cachePath(*dir, checkout) + ".index"
	if kept, _ := os.ReadFile(path); len(kept) > sha256.Size && bytes.HasPrefix(kept, seal(kept[sha256.Size:])) {
		return Index{hashSize: int(kept[sha256.Size]), data: kept[sha256.Size+1:]}, nil
	}
	index, err := SelectIndex(checkout, keep)
	if body := slices.Concat([]byte{byte(index.hashSize)}, index.data); err == nil &&
		os.MkdirAll(filepath.Dir(path), 0o700) == nil {
		_ = os.WriteFile(path, append(seal(body), body...), 0o600) // One that is torn breaks its seal.
	}
	return index, err
}
