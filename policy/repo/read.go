package repo

import (
	"strings"

	"cplt/policy/safefile"
)

// ReadFile is safefile.Read.
func ReadFile(path string, limit int64) ([]byte, error) { return safefile.Read(path, limit) }

func readLine(path string) (string, error) {
	data, err := safefile.Read(path, 8<<10)
	return strings.TrimRight(string(data), "\r\n"), err
}
