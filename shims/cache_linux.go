package shims

import "errors"

// cloneTree fails, since Linux clones only single files. A copy does that where the file system can.
func cloneTree(_, _ string) error { return errors.ErrUnsupported }
