package repo

import (
	"strings"

	"cplt/policy/safefile"
)

func readLine(path string) (string, error) {
	data, err := safefile.Read(path, 8<<10)
	return strings.TrimRight(string(data), "\r\n"), err
}
