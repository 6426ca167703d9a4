package sandbox

import (
	"cplt/policy"
	"cplt/sandbox/backend"
	"cplt/sandbox/linux"
)

func earlyBackend() backend.Backend { return linux.New() }

func chooseBackend(_ *policy.Policy, early backend.Backend) backend.Backend { return early }
