package tree

import (
	"errors"
	"os"
)

// takeLease fails, since macOS keeps leases for its own file server.
func takeLease(*os.File) error { return errors.ErrUnsupported }

func endLease(*os.File) {}

func leaseIsWanted(*os.File) bool { return false }
