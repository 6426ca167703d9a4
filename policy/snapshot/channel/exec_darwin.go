package channel

import "os"

// ExecPath is the path that this program was run by, whatever its argv[0] says.
func ExecPath() string {
	path, _ := os.Executable() // Symlinks are not resolved on macOS.
	return path
}
