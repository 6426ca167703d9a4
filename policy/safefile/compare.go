package safefile

import (
	"bytes"
	"io"
)

// SameStart reports whether two readers agree in their first size bytes. One that ends sooner does not.
func SameStart(first, second io.Reader, size int64) bool {
	step := min(size, 256<<10)
	a, b := make([]byte, step), make([]byte, step)
	for left := size; left > 0; left -= step {
		n := min(left, step)
		_, firstErr := io.ReadFull(first, a[:n])
		_, secondErr := io.ReadFull(second, b[:n])
		if firstErr != nil || secondErr != nil || !bytes.Equal(a[:n], b[:n]) {
			return false
		}
	}
	return true
}
