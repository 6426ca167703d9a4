package spawn

import "os"

// Self is a path that runs this binary.
func Self() (string, error) { return os.Executable() }
